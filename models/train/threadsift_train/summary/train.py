"""Trains the default summariser and writes its model directory."""

import argparse
from pathlib import Path

import torch

from threadsift_train.export import encoder_to_onnx, to_onnx, write_model_directory
from threadsift_train.summary import data
from threadsift_train.summary.fit import WIDTH, fit_answer, fit_salience
from threadsift_train.summary.network import Head
from threadsift_train.word_vectors import tokenizer_file, word_vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="training input from `threadsift dataset`")
    parser.add_argument("output", type=Path, help="the model directory to write")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    names = data.feature_names(data.files(arguments.dataset, "*")[0])
    threads = data.read_all(arguments.dataset, "*")
    summarised = [thread for thread in threads if thread.references]
    encoder, salience = fit_salience(summarised, names, word_vectors(128))
    head = Head(salience, fit_answer(threads, names))
    example = {"sentences": torch.ones(3, WIDTH), "features": torch.ones(3, len(names))}
    selection = {"new_bigrams": 0.5, "answers": 3}
    write_model_directory(
        arguments.output,
        task="summary",
        name="sift",
        manifest={"max_tokens": 64, "selection": selection, "features": names},
        tokenizer=tokenizer_file(),
        encoder=encoder_to_onnx(encoder),
        head=to_onnx(head, example, ["salience", "answer"], {name: ["rows"] for name in example}),
    )


if __name__ == "__main__":
    main()
