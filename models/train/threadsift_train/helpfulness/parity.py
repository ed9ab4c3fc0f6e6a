"""Prints PyTorch's verdict on each reply as JSON, for the test that the daemon's is the same."""

import argparse
import json
from pathlib import Path

from . import directory
from .history import History, using
from .network import Network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model directory of the default architecture")
    parser.add_argument("events", type=Path, nargs="+")
    arguments = parser.parse_args()

    encoder, head = directory.load(arguments.model)
    dataset = History(arguments.events).dataset(*using(arguments.model))
    dataset = dataset.with_columns(head.feature_names, head.comparison_names)
    verdicts = Network(encoder, head).judge(dataset)
    for row in zip(*verdicts, strict=True):
        figures = (round(float(value), 6) for value in row)
        print(json.dumps(dict(zip(verdicts._fields, figures, strict=True))))


if __name__ == "__main__":
    main()
