"""Prints the medians of alternating runs as Markdown tables."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import median

Figures = dict[str, float]


def table(
    title: str, runs: int, measure: Callable[[], Iterable[tuple[str, Figures]]]
) -> dict[str, Figures]:
    samples: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(runs):
        for name, figures in measure():
            print(f"{title}: {name}: {figures}", file=sys.stderr)
            samples[name].append(figures)
    rows = {
        name: {key: median(run[key] for run in runs) for key in runs[0]}
        for name, runs in samples.items()
    }
    columns = list(dict.fromkeys(key for row in rows.values() for key in row))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    for name, row in rows.items():
        print(
            f"| {name} | {' | '.join(rounded(row[key]) if key in row else '' for key in columns)} |"
        )
    return rows


def ratio(name: str, value: float) -> None:
    print(f"- {name}: {value:.2f}")


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
