"""Records what PyTorch makes of one thread, for the Rust test that must get the same."""

import json
from pathlib import Path

import torch

from threadsift_train.summary.data import Thread
from threadsift_train.summary.network import Head, WordingEncoder


@torch.no_grad()
def write(encoder: WordingEncoder, head: Head, thread: Thread, path: Path) -> None:
    """The features are recorded too, so that the test outlives a change of helpfulness model."""
    features = thread.features.double().round(decimals=3)
    salience, answer = head.eval()(encoder(thread.tokens), features.float())
    columns = {
        "text": thread.texts,
        "salience": salience.tolist(),
        "answer": answer.tolist(),
        "features": features.tolist(),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    path.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
