"""Trains the default summariser and writes its model directory."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import torch

from threadsift_train.export import encoder_to_onnx, to_onnx, write_model_directory
from threadsift_train.summary import data, parity
from threadsift_train.summary.answer import fit_answer
from threadsift_train.summary.network import Head, WordingEncoder
from threadsift_train.summary.salience import fit_salience
from threadsift_train.word_vectors import cache_directory, tokenizer_file, word_vectors

MAX_TOKENS = 64
PRETRAINED_WIDTH = 128

# `src/summary/select` says what each weight does.
SELECTION = {
    "new_bigrams": 0.5,
    "balance": {
        "answer_words": 12,
        "opening_share": 0.7,
        "answer_bonus": 0.5,
        "question_bonus": 0.3,
        "repetition_penalty": 0.3,
        "dangling_penalty": 0.12,
        "brevity_penalty": 0.15,
        "aside_penalty": 0.1,
        "floor": -0.25,
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", type=Path, required=True, help="a data set with votes")
    parser.add_argument("--summaries", type=Path, required=True, help="a data set with summaries")
    parser.add_argument("--samples", type=Path, required=True, help="a data set for parity.json")
    parser.add_argument("output", type=Path, help="the model directory to write")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    names = data.feature_names(arguments.summaries)
    answer = fit_answer(data.read(arguments.history), names)
    threads, pretrained = data.read(arguments.summaries), word_vectors(PRETRAINED_WIDTH)
    encoder, context = fit_salience(threads, names, pretrained)
    head = Head(context, answer)
    export(encoder, head, names, arguments.output)
    parity.write(encoder, head, data.read(arguments.samples)[0], arguments.output / "parity.json")


def export(encoder: WordingEncoder, head: Head, names: Sequence[str], directory: Path) -> None:
    example = {"sentences": torch.ones(3, 1), "features": torch.ones(3, len(names))}
    write_model_directory(
        directory,
        task="summary",
        name="sift",
        manifest={"max_tokens": MAX_TOKENS, "selection": SELECTION, "features": names},
        tokenizer=_lowercasing_tokenizer(),
        encoder=encoder_to_onnx(encoder),
        head=to_onnx(head, example, ["salience", "answer"], {name: ["rows"] for name in example}),
    )


def _lowercasing_tokenizer() -> Path:
    """MiniLM's, but for its normaliser, which took half of the summariser's time.

    The text is clean already, so the only loss is that a word with an accent is unknown.
    """
    tokenizer = json.loads(tokenizer_file().read_bytes()) | {"normalizer": {"type": "Lowercase"}}
    path = cache_directory() / "lowercasing-tokenizer.json"
    path.write_text(json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":")), "utf-8")
    return path


if __name__ == "__main__":
    main()
