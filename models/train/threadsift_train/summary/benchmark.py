"""Compares the product's summaries with those of older systems, at the same length."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from threadsift_train.summary import baselines, data
from threadsift_train.summary.measure import measure, print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="summarised threads, or a history")
    parser.add_argument("--model", type=Path, action="append", default=[], help="a further model")
    parser.add_argument("--training", type=Path, help="a data set; adds the other four baselines")
    print_table(_rows(parser.parse_args()))


def _rows(arguments: argparse.Namespace) -> Iterator[tuple[str, dict[str, float]]]:
    rankers = {"First sentences": baselines.first_sentences, "LexRank": baselines.lex_rank}
    if arguments.training:
        training = data.read(arguments.training)
        rankers["SumBasic"] = baselines.sum_basic
        rankers["KL-Sum"] = baselines.kl_sum
        rankers["Centroid"] = baselines.centroid(training)
        rankers["Logistic regression"] = baselines.logistic_regression(training)
    for model in [*arguments.model, None]:
        threads = data.summarised_by(model, arguments.files)
        yield model.name if model else "Built in", measure((t, t.chosen) for t in threads)
    labelled = [thread for thread in threads if thread.references or thread.best_reply is not None]
    for name, rank in rankers.items():
        yield name, measure((t, baselines.within_budget(t, rank(t))) for t in labelled)


if __name__ == "__main__":
    main()
