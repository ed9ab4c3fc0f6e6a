"""Measures summaries, with ROUGE by Google's `rouge-score`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import fmean
from types import SimpleNamespace

from rouge_score.rouge_scorer import RougeScorer

from threadsift_train.summary import rouge
from threadsift_train.summary.data import Thread

_SCORER = RougeScorer(["rouge1", "rouge2"], tokenizer=SimpleNamespace(tokenize=rouge.tokenize))
_greedy_labels = cache(rouge.greedy_labels)


def measure(summaries: Iterable[tuple[Thread, Sequence[int]]]) -> dict[str, float]:
    """Percentages, each a mean over the threads that have the label it needs."""
    figures = defaultdict(list)
    for thread, chosen in summaries:
        if thread.best_reply is not None:
            quoted = thread.best_reply in (thread.posts[index] for index in chosen)
            figures["Quotes the best reply"].append(float(quoted))
        if thread.references:
            text = " ".join(thread.texts[index] for index in chosen)
            scores = [_SCORER.score(reference, text) for reference in thread.references]
            for n in (1, 2):
                figures[f"ROUGE-{n}"].append(fmean(s[f"rouge{n}"].fmeasure for s in scores))
            labels = _greedy_labels(thread)
            agreed = sum(labels[index] for index in chosen)
            figures["Sentence F"].append(2 * agreed / max(1, len(chosen) + sum(labels)))
            figures["Length"].append(len(text.split()) / thread.words)
    return {name: 100 * fmean(values) for name, values in figures.items()}


def print_table(rows: Iterable[tuple[str, dict[str, float]]]) -> None:
    """As Markdown, a row at a time."""
    for number, (name, figures) in enumerate(rows):
        if number == 0:
            print(f"| System | {' | '.join(figures)} |\n{'|---' * (len(figures) + 1)}|")
        print(
            f"| {name} | {' | '.join(f'{value:.2f}' for value in figures.values())} |", flush=True
        )
