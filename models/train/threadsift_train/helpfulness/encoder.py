"""The default encoder: sums of word vectors, one for what a post is about and one for its tone."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..export import ByteEmbedding
from ..word_vectors import PADDING

MEANING = 128
STYLE = 24
WIDTH = MEANING + 2 * STYLE
MEANING_ONLY = (torch.arange(WIDTH) < MEANING).float()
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


class Passages:
    """What an encoder makes of every passage, and what a change of style is computed from."""

    def __init__(self, encoder: Encoder, tokens: Tensor) -> None:
        self.tokens = tokens
        self.meaning, self.style = encoder.meaning.table(), encoder.style.table()
        self.word_directions = functional.normalize(self.meaning) * MEANING**0.5
        parts = tokens.split(20_000)
        meanings = torch.cat([functional.normalize(total(self.meaning, part)) for part in parts])
        styles, self.directions = (
            torch.cat([_pool_style(partial(total, table), part) for part in parts])
            for table in (self.style, self.word_directions)
        )
        self.vectors = torch.cat([meanings, styles], 1)


class StyleLearner(nn.Module):
    """Gives the vectors of passages by number, with a style that can be trained.

    A word's style changes as a function of its meaning, which carries over to words that training
    never saw. With `own_words` it also changes by itself.
    """

    def __init__(self, passages: Passages, *, own_words: bool) -> None:
        super().__init__()
        self.passages = passages
        self.from_meaning = nn.Linear(MEANING, STYLE, bias=False)
        self.own = nn.Parameter(torch.zeros_like(passages.style), requires_grad=own_words)
        nn.init.zeros_(self.from_meaning.weight)

    def forward(self, numbers: Tensor) -> Tensor:
        passages, numbers = self.passages, numbers % len(self.passages.tokens)
        directions = passages.directions.index_select(0, numbers).unflatten(1, (2, MEANING))
        change = self.from_meaning(directions).flatten(1)
        if self.own.requires_grad:
            tokens = passages.tokens.index_select(0, numbers)
            change = change + OWN_PACE * _pool_style(partial(total, self.own), tokens)
        return passages.vectors.index_select(0, numbers) + functional.pad(change, (MEANING, 0))

    @torch.no_grad()
    def encoder(self) -> Encoder:
        change = self.from_meaning(self.passages.word_directions) + OWN_PACE * self.own
        return Encoder(self.passages.meaning, self.passages.style + change)
