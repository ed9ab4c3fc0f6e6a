"""An ensemble that learns from votes, and gives the default head one target for each reply."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from .descent import chances, descend, draw
from .encoder import StyleLearner
from .layers import Standardise
from .material import Material
from .network import ALERT_RATE
from .reception import Reception
from .votes import Votes

BATCH = 768

THREAD_LEVELLING = 0.5
"""How much of a flat thread's own level to take out. It marks the kind of forum more than the
reply, and left in, it gives an unknown forum far too many alerts or too few."""


@dataclass(frozen=True)
class Recipe:
    steps: int
    width: int
    setting: int
    text_decay: float
    noise: float = 0
    """Added to the figures, against overfitting."""
    by_era: bool = True
    own_words: bool = False
    reads: Literal["its own kind", "all forums", "mostly answers"] = "its own kind"
    has_many_threads: bool = False
    """Only then can it learn from the style around a reply, and how long its thread will grow."""


_nested = partial(Recipe, steps=1500, width=128, setting=24, has_many_threads=True)
FOR_NESTED = 2 * [
    _nested(text_decay=6),
    _nested(text_decay=1),
    _nested(text_decay=3, width=64, setting=8),
    _nested(text_decay=3, steps=2000, own_words=True),
]

# Chosen by leaving out whole forums of the training set. Unlike teachers helped most.
FOR_FLAT = 2 * [
    *2 * [Recipe(steps=1000, width=128, setting=10, text_decay=1, reads="all forums")],
    Recipe(steps=500, width=128, setting=0, text_decay=2, noise=0.3, by_era=False),
    Recipe(steps=500, width=128, setting=0, text_decay=2, noise=0.6, by_era=False),
    Recipe(steps=500, width=16, setting=0, text_decay=2),
    *2 * [Recipe(steps=200, width=16, setting=0, text_decay=2, noise=0.3, reads="mostly answers")],
]


class Teachers:
    def __init__(self, material: Material, standardise: Standardise) -> None:
        self.material, self.standardise, self.rows = material, standardise, material.rows

    def targets(self) -> Tensor:
        """A logit for every row, above 0 for a tenth of each topic. A row with a swap or a
        missing field gets that of the reply as it really was."""
        rows, dataset = self.rows, self.material.dataset
        nested = dataset.topics_of("nested")[rows.topic]
        targets = torch.zeros(len(rows))
        if (own := rows.is_untouched() & nested).any():
            logits = self._ensemble(FOR_NESTED, own)
            targets[own] = _level_topics(logits, rows.topic[own])
        if (own := rows.is_untouched() & ~nested).any():
            logits = self._ensemble(FOR_FLAT, own)
            logits = _level_threads(logits, rows.topic[own], rows.thread[own])
            targets[own] = _level_topics(logits, rows.topic[own])
        return targets[dataset.originals()]

    def _ensemble(self, recipes: list[Recipe], own: Tensor) -> Tensor:
        return torch.stack([self._opinion(recipe, own) for recipe in recipes]).mean(0)

    def _opinion(self, recipe: Recipe, own: Tensor) -> Tensor:
        """One teacher's logits for the rows in `own`."""
        material, dataset = self.material, self.material.dataset
        style = StyleLearner(material.passages, own_words=recipe.own_words)
        votes = Votes(dataset, by_era=recipe.by_era)
        reception = Reception(len(self.standardise.mean), recipe.width, recipe.setting, outputs=2)

        def outputs(batch: Tensor, noise: float) -> Tensor:
            facts = material.facts(batch)
            figures = self.standardise(facts.figures)
            figures = figures + noise * torch.randn_like(figures) if noise else figures
            reading = material.reading(batch, facts, style)
            return reception.forward(
                figures, reading if recipe.has_many_threads else reading.without_style_around()
            )

        def loss(batch: Tensor) -> Tensor:
            logits, size = outputs(batch, recipe.noise).unbind(1)
            growth = functional.mse_loss(size, self.rows.thread_posts[batch].log() - 3)
            return votes.forward(logits, batch).mean() + 0.3 * recipe.has_many_threads * growth

        text = [*style.parameters(), *(reception.setting.parameters() if reception.setting else [])]
        descend(
            loss,
            draw(self._chances(recipe, own), recipe.steps, BATCH),
            rate=4e-3,
            decaying=[(reception.judge.parameters(), 0.05), (text, recipe.text_decay)],
            offsets=votes.parameters(),
        )
        with torch.no_grad():
            return torch.cat([outputs(batch, 0)[:, 0] for batch in own.nonzero()[:, 0].split(2048)])

    def _chances(self, recipe: Recipe, own: Tensor) -> Tensor:
        dataset = self.material.dataset
        if recipe.reads == "all forums":
            return chances(dataset) * self.rows.is_untouched()
        if recipe.reads == "mostly answers":
            own = own * (dataset.topics_of("answers")[self.rows.topic] + 0.03)
        return chances(dataset, balance=0) * own


def _level_threads(logits: Tensor, topics: Tensor, threads: Tensor) -> Tensor:
    logits = logits - (torch.bincount(topics, logits) / torch.bincount(topics))[topics]
    levels = torch.bincount(threads, logits) / (torch.bincount(threads) + 1)
    return logits - THREAD_LEVELLING * levels[threads]


def _level_topics(logits: Tensor, topics: Tensor) -> Tensor:
    """Makes the same share of each topic pass 0."""
    levels = torch.zeros(int(topics.max()) + 1)
    for topic in topics.unique():
        levels[topic] = logits[topics == topic].quantile(1 - ALERT_RATE)
    return logits - levels[topics]
