"""The default summariser's graphs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from threadsift_train.word_vectors import PADDING

PAIR_BUCKETS = 131_071
_PAIR_MULTIPLIER = 30_529


def with_pairs(tokens: Tensor, vocabulary: int) -> Tensor:
    """Each row's tokens, then an id past the vocabulary for each pair of adjacent ones."""
    first, second = tokens[:, :-1], tokens[:, 1:]
    pairs = vocabulary + (first * _PAIR_MULTIPLIER + second) % PAIR_BUCKETS
    return torch.cat([tokens, pairs * (second != PADDING)], 1)


def lengths(tokens: Tensor) -> Tensor:
    return (tokens != PADDING).float().sum(1, keepdim=True).clamp(min=1)


class WordingEncoder(nn.Module):
    """One figure for a sentence: the weights of its tokens and their pairs, over its length.

    It adds whole numbers, which floats do exactly in any order, so the figure is the same to the
    last bit whatever the sentence's padding and its neighbours in the batch.
    """

    weights: Tensor

    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        self.vocabulary = len(weights) - PAIR_BUCKETS
        self.step = float(weights.abs().max()) / 32_767
        self.register_buffer("weights", (weights / self.step).round().to(torch.int16))
        self.weights[PADDING] = 0

    def forward(self, tokens: Tensor) -> Tensor:
        total = self.weights[with_pairs(tokens, self.vocabulary)].float().sum(1, keepdim=True)
        return total / lengths(tokens) * self.step


class Standardise(nn.Module):
    """Picks some columns of the features, and gives them the mean 0 and the spread 1."""

    columns: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, features: Tensor, columns: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))
        self.register_buffer("mean", features[:, columns].mean(0))
        self.register_buffer("spread", features[:, columns].std(0).clamp(min=0.01))

    def forward(self, features: Tensor) -> Tensor:
        # Clamped, so that a thread far longer than any in training stays on known ground.
        return ((features.index_select(1, self.columns) - self.mean) / self.spread).clamp(-4, 4)


class Head(nn.Module):
    """Joins two networks that each make one column of the features."""

    def __init__(self, context: nn.Module, answer: nn.Module) -> None:
        super().__init__()
        self.context, self.answer_ranker = context, answer

    def forward(self, sentences: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        salience = sentences + self.context(features)
        return salience.squeeze(1), self.answer_ranker(features).squeeze(1)
