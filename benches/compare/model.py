"""The helpfulness model's files run from Python, with zeros for the thread features."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

Floats = NDArray[np.float32]


def session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


class Model:
    def __init__(self, directory: Path) -> None:
        manifest = json.loads((directory / "manifest.json").read_text())
        self.k: int = manifest["k"]
        self.max_tokens: int = manifest["max_tokens"]
        tokenizer = Tokenizer.from_file(directory / "tokenizer.json")
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        self.encoder = session(directory / "encoder.onnx")
        self.head = session(directory / "head.onnx")
        self.shapes = {
            given.name: [
                size if isinstance(size, int) else self.k + 2 * (given.name == "comparisons")
                for size in given.shape[1:]
            ]
            for given in self.head.get_inputs()
        }

    def tokenise(self, texts: list[str]) -> list[list[int]]:
        cut = [text[: 8 * self.max_tokens] for text in texts]
        encodings = self.tokenizer.encode_batch(cut, add_special_tokens=False)
        return [encoding.ids[: self.max_tokens] for encoding in encodings]

    @staticmethod
    def pad(texts: list[list[int]]) -> NDArray[np.int64]:
        tokens = np.zeros((len(texts), max(1, *map(len, texts))), np.int64)
        for row, text in zip(tokens, texts, strict=True):
            row[: len(text)] = text
        return tokens

    def encode(self, tokens: NDArray[np.int64]) -> Floats:
        vectors: Floats = self.encoder.run(None, {"tokens": tokens})[0]
        return vectors

    def head_inputs(self, replies: Floats, thread: Floats) -> dict[str, Floats]:
        """For replies that all follow `thread`: its opening post's vector, then its window's."""
        inputs = {
            name: np.zeros((len(replies), *shape), np.float32)
            for name, shape in self.shapes.items()
        }
        inputs["reply"][:] = replies
        inputs["opening"][:] = thread[0]
        inputs["window"][:, : len(thread) - 1] = thread[1:]
        inputs["window_mask"][:, : len(thread) - 1] = 1
        return inputs

    def score(self, inputs: dict[str, Floats]) -> Floats:
        scores: Floats = self.head.run(["score"], inputs)[0]
        return scores
