"""Reads the threads that `threadsift dataset` wrote for the summariser."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

SUFFIX = ".summary.safetensors"


@dataclass(frozen=True, eq=False)
class Thread:
    """The sentences that the summariser may choose from. Each list and tensor has a row for each."""

    topic: str | None
    budget: int
    references: list[str]
    best_reply: int | None
    texts: list[str]
    lengths: list[int]
    posts: list[int]
    """The position of each sentence's post, which is 0 for the opening post."""
    tokens: Tensor
    """Padded with 0."""
    features: Tensor


def files(directory: Path, pattern: str) -> list[Path]:
    """The data sets whose source files are named like `pattern`."""
    found = sorted(directory.glob(pattern + SUFFIX))
    if not found:
        raise SystemExit(
            f"{directory} has no {pattern}{SUFFIX}: write it with `threadsift dataset`"
        )
    return found


def feature_names(path: Path) -> list[str]:
    with safe_open(path, "pt") as tensors:
        return list(json.loads(tensors.metadata()["features"]))


def read(path: Path) -> list[Thread]:
    """The threads that have at least one sentence."""
    with safe_open(path, "pt") as tensors:
        features, tokens, counts = map(tensors.get_tensor, ("features", "tokens", "token_counts"))
    filled = torch.arange(int(counts.max())) < counts[:, None]
    padded = torch.zeros(filled.shape, dtype=tokens.dtype).masked_scatter_(filled, tokens)
    threads, start = [], 0
    with path.with_suffix(".jsonl").open(encoding="utf-8") as lines:
        for entry in map(json.loads, lines):
            sentences = entry.pop("sentences")
            rows = slice(start, start := start + len(sentences))
            if sentences:
                thread = Thread(
                    texts=[sentence["text"] for sentence in sentences],
                    lengths=[sentence["length"] for sentence in sentences],
                    posts=[sentence["post"] for sentence in sentences],
                    tokens=padded[rows],
                    features=features[rows],
                    **entry,
                )
                threads.append(thread)
    return threads


def read_all(directory: Path, pattern: str) -> list[Thread]:
    return [thread for path in files(directory, pattern) for thread in read(path)]
