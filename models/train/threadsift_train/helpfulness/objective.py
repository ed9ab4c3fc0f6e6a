"""What the default head is trained to get right."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from .dataset import Dataset, Rows
from .head import Logits
from .network import ALERT_RATE
from .reception import Opinions

GRADES = torch.tensor([0.4, 0.6, 0.9, 0.96])
"""Percentiles of a topic's votes. Passing each is a target too, which says more than one label."""

LARGE_TOPIC, SMALL_TOPIC = 50_000, 2_000


def topic_favour(dataset: Dataset) -> Tensor:
    """How often a row of each topic is drawn. A large topic counts for more, not in proportion."""
    favour: Tensor = dataset.topic_sizes().clamp(min=8000) ** -0.35
    return favour


class Objective(nn.Module):
    """Its parameters belong to topics, and are thrown away: the model never knows the topic."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        self.swaps, self.sizes = dataset.names.swaps, dataset.topic_sizes()
        self.favour = topic_favour(dataset)
        real = dataset.rows.is_untouched()
        votes, topics = _votes(dataset.rows)[real], dataset.rows.topic[real]
        self.grade_votes = torch.zeros(len(self.sizes), len(GRADES))
        for topic in topics.unique():
            self.grade_votes[topic] = votes[topics == topic].quantile(GRADES, interpolation="lower")
        self.grade_offsets = nn.Parameter(torch.zeros_like(self.grade_votes))
        self.bars = nn.Parameter(torch.full([len(self.sizes)], -0.7))

    def forward(self, logits: Logits, rows: Rows) -> Tensor:
        real = rows.is_real().float()
        reception = self._experts(logits.reception, rows, real / self.favour[rows.topic], real)
        return reception + self._forum(logits.reception, rows, real) + self._swaps(logits, rows)

    def _experts(self, opinions: Opinions, rows: Rows, alike: Tensor, drawn: Tensor) -> Tensor:
        weights = torch.stack(2 * [alike / alike.mean()] + 3 * [drawn], 1)
        helpful = rows.helpful.float()[:, None].expand_as(opinions.experts)
        graded = opinions.experts[:, :, None] + self.grade_offsets[rows.topic][:, None]
        passed = (_votes(rows)[:, None] > self.grade_votes[rows.topic]).float()
        loss = cross_entropy(opinions.experts, helpful, weights)
        loss += cross_entropy(graded, passed[:, None].expand_as(graded), weights[:, :, None])
        return 4 * loss

    def _forum(self, opinions: Opinions, rows: Rows, real: Tensor) -> Tensor:
        """Tracks each topic's bar by quantile regression, and teaches the head to guess it."""
        excess = opinions.blend().detach() - self.bars[rows.topic]
        tracking = torch.maximum((1 - ALERT_RATE) * excess, -ALERT_RATE * excess)
        # A small topic's own bar is mostly noise, so it leans on the usual one.
        trust = self.sizes / (self.sizes + SMALL_TOPIC)
        bars = torch.lerp(self.bars[self.sizes > 0].mean(), self.bars, trust).detach()
        guessing = functional.smooth_l1_loss(
            opinions.bar, bars[rows.topic], reduction="none", beta=0.3
        )
        large = (self.sizes[rows.topic] >= LARGE_TOPIC).float()
        return ((tracking + guessing) * real).mean() + cross_entropy(opinions.large, large, real)

    def _swaps(self, logits: Logits, rows: Rows) -> Tensor:
        """Each gate and gauge tells real replies from its own kind of swap."""
        real = rows.is_real().float()

        def against(swap: str, logit: Tensor, target: Tensor) -> Tensor:
            # Many an unhelpful reply is filler itself, and must not teach that gate to pass it.
            genuine = rows.helpful + (0.01 if swap == "filler" else 0.25)
            weight = real * genuine + 5 * (rows.swap == self.swaps.index(swap))
            return cross_entropy(logit, target, weight)

        gates = torch.stack([against(swap, gate, real) for swap, gate in logits.gates.items()])
        # Soft targets keep the gauges off their ends, where they would stop moving.
        soft = 0.05 + 0.9 * real
        gauges = against("unrelated", logits.relevance, soft) + against(
            "copy", logits.novelty, soft
        )
        return gates.sum() + gauges


def _votes(rows: Rows) -> Tensor:
    """Where a reply has only a label, it stands in."""
    return torch.where(rows.votes.isnan(), rows.helpful, rows.votes)
