"""Older summarisers. Each ranks the same sentences that the product chooses from."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.nlp.stemmers import Stemmer
from sumy.summarizers.kl import KLSummarizer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.sum_basic import SumBasicSummarizer
from sumy.utils import get_stop_words

from threadsift_train.summary import rouge
from threadsift_train.summary.data import Thread

Ranker = Callable[[Thread], Sequence[int]]
"""Gives a thread's sentences, best first."""

# MEAD's defaults.
_MEAD_MIN_WORDS, _MEAD_MAX_COSINE = 9, 0.7


def within_budget(thread: Thread, ranking: Sequence[int]) -> list[int]:
    """Goes down the ranking, and takes each sentence that still fits."""
    chosen, room = [], thread.budget
    for index in ranking:
        if thread.lengths[index] <= room:
            chosen.append(index)
            room -= thread.lengths[index]
    return sorted(chosen)


def first_sentences(thread: Thread) -> Sequence[int]:
    return range(len(thread.texts))


class _Words:
    """Stands in for sumy's tokenizer, which would need NLTK's data for a split already made."""

    @staticmethod
    def to_words(sentence: str) -> list[str]:
        return re.findall(r"\w+", sentence)


def _from_sumy(kind: type) -> Ranker:
    summariser = kind(Stemmer("english"))
    summariser.stop_words = get_stop_words("english")

    def rank(thread: Thread) -> list[int]:
        ranking: list[int] = []

        def note_order(rated: Sequence[Any]) -> Sequence[Any]:
            ranking.extend(sentence.order for sentence in rated)
            return rated

        paragraph = Paragraph(Sentence(text, _Words) for text in thread.texts)
        summariser(ObjectDocumentModel([paragraph]), note_order)
        return ranking

    return rank


lex_rank = _from_sumy(LexRankSummarizer)
sum_basic = _from_sumy(SumBasicSummarizer)
kl_sum = _from_sumy(KLSummarizer)


def centroid(training: Sequence[Thread]) -> Ranker:
    """In MEAD's manner: centroid weight plus position, without short or near-equal sentences."""
    weights = TfidfVectorizer(analyzer=rouge.tokenize, norm=None)
    weights.fit(" ".join(thread.texts) for thread in training)

    def rank(thread: Thread) -> list[int]:
        vectors = weights.transform(thread.texts).toarray()
        central = (vectors > 0) @ vectors.mean(0)
        scores = central / max(central.max(), 1e-9) + np.arange(1, len(vectors) + 1) ** -0.5
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
        cosines, ranking = units @ units.T, list[int]()
        for index in np.argsort(-scores).tolist():
            is_new = (cosines[index, ranking] <= _MEAD_MAX_COSINE).all()
            if is_new and thread.lengths[index] >= _MEAD_MIN_WORDS:
                ranking.append(index)
        return ranking

    return rank


def logistic_regression(training: Sequence[Thread]) -> Ranker:
    """From the product's features to the paper's greedy labels."""
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    labels = [label for thread in training for label in rouge.greedy_labels(thread)]
    model.fit(np.concatenate([thread.features.numpy() for thread in training]), labels)
    return lambda thread: np.argsort(-model.decision_function(thread.features.numpy())).tolist()
