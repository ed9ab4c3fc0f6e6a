"""Reads the tensors that `threadsift dataset` writes."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal, Self

import torch
from safetensors import safe_open
from torch import Tensor

ABSENT = -1
OPENING, PARENT, WINDOW = 0, 1, 2
"""Where each kind of earlier post begins, along the second axis of `earlier` and `comparisons`."""

Kind = Literal["nested", "answers"]
"""As on Reddit, and as on Stack Exchange. A forum that is not nested is flat."""


@dataclass(frozen=True)
class Rows:
    """One row for each reply. `reply` and `earlier` hold passage numbers."""

    reply: Tensor
    earlier: Tensor
    features: Tensor
    comparisons: Tensor
    helpful: Tensor
    votes: Tensor
    topic: Tensor
    thread: Tensor
    post: Tensor
    thread_posts: Tensor
    swap: Tensor
    degraded: Tensor

    def __len__(self) -> int:
        return len(self.reply)

    def __getitem__(self, index: Tensor) -> Self:
        index = index.nonzero()[:, 0] if index.dtype == torch.bool else index
        chosen = {f.name: getattr(self, f.name).index_select(0, index) for f in fields(self)}
        return replace(self, **chosen)

    def is_real(self) -> Tensor:
        """Whether the text is the reply's own."""
        return self.swap == ABSENT

    def is_untouched(self) -> Tensor:
        return self.is_real() & (self.degraded == 0)


@dataclass(frozen=True)
class Names:
    """What the columns and the codes of the rows stand for."""

    features: list[str]
    comparisons: list[str]
    topics: list[str | None]
    swaps: list[str]


@dataclass(frozen=True)
class Dataset:
    rows: Rows
    names: Names
    tokens: Tensor
    """Passages by tokens, padded with 0. The last row is empty, so `ABSENT` finds no text."""

    @classmethod
    def read(cls, path: Path) -> Self:
        with safe_open(path, "pt") as file:
            names = json.loads(file.metadata()["threadsift"])
            rows = Rows(**{field.name: file.get_tensor(field.name) for field in fields(Rows)})
            counts, flat = file.get_tensor("token_counts"), file.get_tensor("tokens")
        tokens = torch.zeros(len(counts) + 1, names.pop("max_tokens"), dtype=torch.int32)
        tokens[:-1].masked_scatter_(torch.arange(tokens.shape[1]) < counts[:, None], flat)
        return cls(rows, Names(**names), tokens)

    @property
    def k(self) -> int:
        return self.rows.earlier.shape[1] - WINDOW

    def topic_sizes(self) -> Tensor:
        """The replies of each topic."""
        topics = self.rows.topic[self.rows.is_untouched()]
        return torch.bincount(topics, minlength=len(self.names.topics))

    def topics_of(self, kind: Kind) -> Tensor:
        """Whether each topic is of this kind, to judge by the parents of its replies."""
        untouched, sizes = self.rows.is_untouched(), self.topic_sizes()
        named, deep = (
            torch.bincount(self.rows.topic[untouched & holds], minlength=len(sizes)) / sizes
            for holds in (self.count("names_parent") > 0, self.count("depth") > 1)
        )
        return (named > 0.9) & (deep > 0.1 if kind == "nested" else deep <= 0.1)

    def originals(self) -> Tensor:
        """For each row, the row of the same reply with its own text and all its fields."""
        keys = self.rows.thread.long() << 32 | self.rows.post
        replies = keys.unique(return_inverse=True)[1]
        untouched = self.rows.is_untouched().nonzero()[:, 0]
        return torch.zeros_like(replies).index_put_((replies[untouched],), untouched)[replies]

    def count(self, feature: str) -> Tensor:
        """The feature of each row, with its logarithm undone."""
        return self.rows.features[:, self.names.features.index(feature)].expm1().round().long()

    def where(self, chosen: Tensor) -> Self:
        return replace(self, rows=self.rows[chosen])

    def at_most_per_topic(self, limit: int) -> Self:
        """An even spread of each topic's rows."""
        topics = [(self.rows.topic == topic).nonzero()[:, 0] for topic in self.rows.topic.unique()]
        spread = [t[torch.linspace(0, len(t) - 1, min(limit, len(t))).long()] for t in topics]
        return self.where(torch.cat(spread))

    def cut(self, k: int, max_tokens: int) -> Self:
        """With a shorter window and shorter texts. `features` still describe the longer ones."""
        earlier, comparisons = self.rows.earlier, self.rows.comparisons
        rows = replace(
            self.rows, earlier=earlier[:, : WINDOW + k], comparisons=comparisons[:, : WINDOW + k]
        )
        return replace(self, rows=rows, tokens=self.tokens[:, :max_tokens])

    def with_columns(self, features: list[str], comparisons: list[str]) -> Self:
        """Only these figures, as a model that is older than some of them takes."""
        rows = replace(
            self.rows,
            features=self.rows.features[:, [*map(self.names.features.index, features)]],
            comparisons=self.rows.comparisons[
                :, :, [*map(self.names.comparisons.index, comparisons)]
            ],
        )
        names = replace(self.names, features=features, comparisons=comparisons)
        return replace(self, rows=rows, names=names)
