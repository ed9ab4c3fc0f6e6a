"""Trains the published architecture and its rivals, and measures each with `threadsift eval`."""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

from ..word_vectors import quick_tokenizer_file, word_vectors
from . import directory, published
from .history import History

WINDOWS = [1, 3, 7, published.K]
WINDOWLESS = ["relevance", "bilstm", "cnn"]
ROWS = {name: (name, 1 if name in WINDOWLESS else published.K) for name in published.VARIANTS} | {
    f"full-k{k}": ("full", k) for k in WINDOWS if k != published.K
}
"""The variant and the window of each row of the comparison."""

MEASURES = ["f1", "average_precision", "precision_at_5_percent"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path, nargs="+", help="events with votes, to train on")
    parser.add_argument("--test", type=Path, nargs="+", required=True, help="events to measure on")
    parser.add_argument("--output", type=Path, required=True, help="gets a directory for each row")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="default: all")
    parser.add_argument("--part", default="0..100", help="hundredths of the threads to train on")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--min-posts", type=int, default=10, help="shorter threads are left out")
    arguments = parser.parse_args()
    if arguments.epochs < 1:
        parser.error("--epochs must be 1 or more")

    whole = History(arguments.history, arguments.part).labelled_dataset(
        f"--set=window.k={max(WINDOWS)}"
    )
    whole = whole.where(whole.rows.thread_posts >= arguments.min_posts)
    if len(whole.rows.thread.unique()) < 2:
        parser.error("--part and --min-posts leave too few threads to train on")
    print(f"Training on {len(whole.rows)} replies")
    # On the scale of GloVe, which the paper starts from.
    words = word_vectors(published.WORD_WIDTH) / 2
    for row in arguments.rows:
        torch.manual_seed(0)
        (variant, k), model = ROWS[row], arguments.output / row
        network, dataset = published.VARIANTS[variant](words), whole.cut(k, published.MAX_TOKENS)
        published.fit(network, dataset, arguments.epochs)
        directory.save(network, dataset, model, f"published-{row}", quick_tokenizer_file())
        report = History(arguments.test).measure(model, "--min-posts", arguments.min_posts)
        (model / "eval.json").write_text(json.dumps(report))
    _compare(arguments.output)


def _compare(output: Path) -> None:
    """Covers the rows of earlier runs too."""
    reports = {row: output / row / "eval.json" for row in ROWS}
    results: dict[str, Any] = {
        row: json.loads(path.read_text())["all"] for row, path in reports.items() if path.exists()
    }
    print(f"{'':10}{'F1':>7}{'AP':>7}{'P@5':>7}")
    for row, result in results.items():
        print(f"{row:10}" + "".join(f"{result[measure]:7.3f}" for measure in MEASURES))

    curve = sorted((ROWS[row][1], r["f1"]) for row, r in results.items() if ROWS[row][0] == "full")
    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot([k for k, _ in curve], [f1 for _, f1 in curve], marker="o")
    axes.set(xlabel="k, the posts in the window", ylabel="F1", xticks=WINDOWS)
    figure.savefig(output / "f1-against-k.png", dpi=100)


if __name__ == "__main__":
    main()
