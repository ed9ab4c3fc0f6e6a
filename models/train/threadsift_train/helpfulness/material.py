"""A dataset with everything worked out that training does not change."""

import torch
from torch import Tensor

from .dataset import OPENING, PARENT, Dataset
from .encoder import MEANING, Encoder, Passages, StyleLearner
from .facts import Facts, facts_of
from .network import Inputs
from .reception import Reading


class Material:
    def __init__(self, dataset: Dataset, encoder: Encoder) -> None:
        self.dataset, self.rows = dataset, dataset.rows
        self.passages = Passages(encoder, dataset.tokens)
        parts = map(self._facts_of, torch.arange(len(self.rows)).split(1024))
        self._facts = Facts(*map(torch.cat, zip(*parts, strict=True)))

    def _facts_of(self, batch: Tensor) -> Facts:
        rows, vectors = self.rows[batch], self.passages.vectors
        inputs = Inputs.gather(rows, vectors[rows.reply], vectors[rows.earlier])
        return facts_of(inputs, self.dataset.names.comparisons)

    def facts(self, batch: Tensor) -> Facts:
        return Facts(*(fact.index_select(0, batch) for fact in self._facts))

    def reading(self, batch: Tensor, facts: Facts, style: StyleLearner) -> Reading:
        earlier = self.rows.earlier[batch]
        posts = torch.cat([self.rows.reply[batch], earlier[:, OPENING], earlier[:, PARENT]])
        reply, opening, parent = style(posts).split(len(batch))
        return Reading(reply[:, MEANING:], opening, parent, facts.subject)
