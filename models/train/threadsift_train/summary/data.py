"""Reads the threads that `threadsift dataset` wrote for the summariser."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from threadsift_train.binary import threadsift


@dataclass(frozen=True, eq=False)
class Thread:
    """The sentences that the summariser may choose from, with a row of each tensor for each."""

    topic: str | None
    words: int
    budget: int
    references: list[str]
    best_reply: int | None
    """The position of the accepted or top-voted reply."""
    texts: list[str]
    lengths: list[int]
    posts: list[int]
    """The position of each sentence's post, which is 0 for the opening post."""
    chosen: list[int]
    """The summary by the model that `threadsift dataset` ran with."""
    tokens: Tensor
    """Padded with 0."""
    features: Tensor


def feature_names(path: Path) -> list[str]:
    with safe_open(path, "pt") as tensors:
        return list(json.loads(tensors.metadata()["features"]))


def read(path: Path) -> list[Thread]:
    """The threads that have at least one sentence."""
    with safe_open(path, "pt") as tensors:
        if "threads" not in tensors.keys():  # noqa: SIM118 (it is not a dict)
            raise SystemExit(f"{path} is not for the summariser: use `dataset --summaries`")
        names = ("threads", "features", "tokens", "token_counts")
        lines, features, tokens, counts = map(tensors.get_tensor, names)
    filled = torch.arange(int(counts.max())) < counts[:, None]
    padded = torch.zeros(filled.shape, dtype=tokens.dtype).masked_scatter_(filled, tokens)
    threads, start = [], 0
    for entry in map(json.loads, lines.numpy().tobytes().splitlines()):
        rows = slice(start, start := start + len(entry["texts"]))
        if entry["texts"]:
            threads.append(Thread(tokens=padded[rows], features=features[rows], **entry))
    return threads


def summarised_by(model: Path | None, sources: Sequence[Path]) -> list[Thread]:
    """Runs the product on labelled threads, with `model` or else its built-in summariser."""
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory) / "threads.safetensors"
        setting = ["--set", f"model.summary={model}"] if model else []
        threadsift(*setting, "dataset", "--summaries", "--output", output, *sources)
        return read(output)
