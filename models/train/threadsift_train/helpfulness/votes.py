"""Learns from votes, while setting aside what they owe to the forum and not to the reply."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from .dataset import Dataset

GRADES = torch.tensor([0.4, 0.6, 0.9, 0.96])
"""Percentiles of a topic's votes. Passing each is a target too, which says more than one label."""

ERAS = 24
READ_THREAD_POSTS = 10
"""Where replies nest, a shorter thread was hardly read, and its lack of votes says little."""


class Votes(nn.Module):
    """A loss for each row. Its parameters are thrown away: the model knows no topic and no date."""

    def __init__(self, dataset: Dataset, *, by_era: bool) -> None:
        super().__init__()
        rows, sizes = dataset.rows, dataset.topic_sizes()
        self.topic, self.helpful = rows.topic, rows.helpful.float()
        # Where a reply has only a label, it stands in.
        votes = torch.where(rows.votes.isnan(), rows.helpful, rows.votes)
        self.passed = torch.zeros(len(rows), len(GRADES))
        self.is_reached = torch.zeros(len(sizes), len(GRADES))
        self.circumstance = torch.zeros(len(rows), dtype=torch.long)
        nested, untouched = dataset.topics_of("nested"), rows.is_untouched()
        for topic in sizes.nonzero()[:, 0]:
            own = rows.topic == topic
            grades = votes[own & untouched].quantile(GRADES, interpolation="lower")
            self.passed[own] = (votes[own, None] > grades).float()
            self.is_reached[topic] = self.passed[own].amax(0)
            if nested[topic]:
                unread = rows.thread_posts[own] < READ_THREAD_POSTS
                self.circumstance[own] = unread * (1 + topic * ERAS)
            else:
                eras = _eras(rows.thread[own], sizes[topic]) if by_era else 0
                self.circumstance[own] = 1 + topic * ERAS + eras
        self.grade_offsets = nn.Parameter(torch.zeros(len(sizes), len(GRADES)))
        self.offsets = nn.Parameter(torch.zeros(1 + len(sizes) * ERAS))

    def forward(self, logits: Tensor, batch: Tensor) -> Tensor:
        logits = logits + self.offsets[self.circumstance[batch]]
        graded = logits[:, None] + self.grade_offsets[self.topic[batch]]
        loss = cross_entropy(logits, self.helpful[batch], reduction="none")
        # A grade that no reply passes, as where votes are few, has nothing to teach.
        weights = self.is_reached[self.topic[batch]]
        return loss + cross_entropy(graded, self.passed[batch], weights, reduction="none").mean(1)


def _eras(threads: Tensor, replies: Tensor) -> Tensor:
    """Equal stretches of a forum's life, over which its habit of liking posts changes."""
    count = (replies.sqrt() / 8).clamp(1, ERAS).long()
    return torch.searchsorted(threads.sort().values, threads) * count // len(threads)
