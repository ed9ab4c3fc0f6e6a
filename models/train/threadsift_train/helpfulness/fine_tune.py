"""Adapts a helpfulness model to one forum's history, and measures it before and after."""

import argparse
from pathlib import Path
from typing import Any

import torch

from . import directory, fit
from .history import History, using
from .network import Network

BUILT_IN = Path(__file__).parents[3] / "helpfulness"
TRAINING_PART, HELD_OUT_PART = "0..80", "80..100"
EPOCHS = 6
LEAST_REPLIES, LEAST_THREADS = 2000, 50
LEAST_GAIN = 1.05
"""In AP. A smaller one is within the noise of a fifth of a history."""

MEASURES = {
    "F1": "f1",
    "AP": "average_precision",
    "P@5": "precision_at_5_percent",
    "thread AUC": "within_thread_auc",
    "alert rate": "alert_rate",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path, nargs="+", help="events with `votes`")
    parser.add_argument("--output", type=Path, required=True, help="the model directory to write")
    parser.add_argument("--start", type=Path, default=BUILT_IN, help="default: the built-in model")
    arguments = parser.parse_args()
    start, output = arguments.start, arguments.output

    if output.is_file() or output.resolve() == start.resolve():
        parser.error("--output must be a directory, and not the model to start from")
    rows = History(arguments.history).labelled_dataset().rows
    if len(rows) < LEAST_REPLIES or len(rows.thread.unique()) < LEAST_THREADS:
        raise SystemExit(
            f"fine-tuning needs {LEAST_REPLIES} replies with votes, in {LEAST_THREADS} threads "
            "or more; try `calibrate`"
        )
    held_out = History(arguments.history, HELD_OUT_PART)
    before = held_out.measure(start)
    fine_tune(start, History(arguments.history, TRAINING_PART), held_out, output)
    _compare(before, held_out.measure(output), output)


def fine_tune(start: Path, history: History, held_out: History, output: Path) -> None:
    """The threshold is set on `held_out`, since scores spread wider where they were learnt."""
    torch.manual_seed(0)
    encoder, head = directory.load(start)
    dataset = history.labelled_dataset("--augment", *using(start))
    dataset = dataset.with_columns(head.feature_names, head.comparison_names)
    steps = EPOCHS * int(dataset.rows.is_untouched().sum()) // fit.REAL_ROWS
    encoder = fit.adapt(encoder, head, dataset, min(max(steps, 50), fit.STEPS))
    fresh = held_out.dataset(*using(start)).with_columns(head.feature_names, head.comparison_names)
    fit.centre(encoder, head, fresh)
    directory.save(Network(encoder, head), fresh, output, "fine-tuned", start / "tokenizer.json")


def _compare(before: dict[str, Any], after: dict[str, Any], output: Path) -> None:
    print(f"On {before['all']['replies']} held-out replies\n{'':22}{'before':>8}{'after':>8}")
    old, new = _figures(before), _figures(after)
    for name in old:
        cells = ("-" if value is None else f"{value:.3f}" for value in (old[name], new[name]))
        print(f"{name:22}" + "".join(f"{cell:>8}" for cell in cells))
    if is_better(before["all"], after["all"]):
        print(f"To use it, set model.helpfulness to {output.resolve()}")
    else:
        print("It is not clearly better. Keep the earlier model, and try with more history.")


def is_better(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Alerts come from the top of the ranking, so that must not get worse."""
    least_gains = {MEASURES["AP"]: LEAST_GAIN, MEASURES["P@5"]: 1}
    return all(after.get(m, 0) >= gain * before.get(m, 1) for m, gain in least_gains.items())


def _figures(report: dict[str, Any]) -> dict[str, float | None]:
    figures = {name: report["all"].get(key) for name, key in MEASURES.items()}
    for swap, counts in report["swaps"].items():
        share = counts["still_alert"] / counts["swapped"] if counts["swapped"] else None
        figures[f"{swap} still alerts"] = share
    return figures


if __name__ == "__main__":
    main()
