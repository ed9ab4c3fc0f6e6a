"""Trains the default helpfulness model and writes its model directory."""

import argparse
from pathlib import Path

import torch

from ..word_vectors import quick_tokenizer_file
from . import directory, fit
from .history import History

TRAINING_ALERT_RATE = 0.13
"""In the forums that it learns from. Others score lower, and must still get alerts."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path, nargs="+", help="events with votes")
    parser.add_argument("--output", type=Path, required=True, help="the model directory to write")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    dataset = History(arguments.history).labelled_dataset("--augment")
    network = fit.train(dataset)
    directory.save(
        network,
        dataset,
        arguments.output,
        "helpfulness",
        quick_tokenizer_file(),
        TRAINING_ALERT_RATE,
    )


if __name__ == "__main__":
    main()
