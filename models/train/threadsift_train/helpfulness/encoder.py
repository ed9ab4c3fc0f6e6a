"""The default encoder: sums of word vectors, one for what a post is about and one for its tone."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..export import ByteEmbedding
from ..word_vectors import PADDING

MEANING = 128
STYLE = 24
LEAD_TOKENS = 6
"""A post's first words say most about its kind, so they get a style vector of their own."""

OWN_PACE = 0.2
"""How fast a single word learns. At full pace, a small forum's threads are learnt by heart."""


def total(table: Tensor, tokens: Tensor, weights: Tensor | None = None) -> Tensor:
    """The sum of each row's vectors, at no cost for padding. `weights` is by token id."""
    present = tokens != PADDING
    counts, flat = present.sum(1), tokens.masked_select(present)
    starts = (counts.cumsum(0) - counts).to(flat.dtype)
    scales = None if weights is None else weights[flat]
    return functional.embedding_bag(flat, table, starts, mode="sum", per_sample_weights=scales)


def _pool_style(sum_of: Callable[[Tensor], Tensor], tokens: Tensor) -> Tensor:
    # Between a mean and a sum: a long post may weigh more, but not without bound.
    length = (tokens != PADDING).float().sum(1, keepdim=True)
    whole = sum_of(tokens) * 1.4 / (length + 4) ** 0.75
    return torch.cat([whole, sum_of(tokens[:, :LEAD_TOKENS]) / 3], 1)


class Encoder(nn.Module):
    """A unit vector of meaning, then the style. The padding row of both tables is zero."""

    def __init__(self, meaning: Tensor, style: Tensor) -> None:
        super().__init__()
        self.meaning, self.style = ByteEmbedding(meaning), ByteEmbedding(style)

    def forward(self, tokens: Tensor) -> Tensor:
        meaning = functional.normalize(self.meaning.total(tokens))
        return torch.cat([meaning, _pool_style(self.style.total, tokens)], 1)


class StyleLearner(nn.Module):
    """The style half of an encoder, in a form that can be trained.

    A word's style changes partly as a function of its meaning, which carries over to words that
    training never saw.
    """

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.meaning, self.start = encoder.meaning.table(), encoder.style.table()
        self.directions = functional.normalize(self.meaning) * MEANING**0.5
        self.from_meaning = nn.Linear(MEANING, STYLE, bias=False)
        self.own = nn.Parameter(torch.zeros_like(self.start))
        nn.init.zeros_(self.from_meaning.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        # Only the words in the batch get a row. Padding keeps its number.
        used = torch.bincount(tokens.flatten(), minlength=len(self.own)) > 0
        used[PADDING] = True
        table = self._rows(used.nonzero()[:, 0])
        renumbered = (used.cumsum(0) - 1).int().index_select(0, tokens.flatten()).view_as(tokens)
        return _pool_style(lambda part: total(table, part), renumbered)

    def _rows(self, words: Tensor) -> Tensor:
        shared: Tensor = self.from_meaning(self.directions.index_select(0, words))
        own = OWN_PACE * self.own.index_select(0, words)
        return self.start.index_select(0, words) + shared + own

    @torch.no_grad()
    def encoder(self) -> Encoder:
        return Encoder(self.meaning, self._rows(torch.arange(len(self.own))))
