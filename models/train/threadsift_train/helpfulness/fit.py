"""Trains the default network, from nothing or from an earlier model."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from .dataset import Dataset
from .descent import Parameters, chances, descend, draw
from .encoder import STYLE, Encoder, StyleLearner
from .head import Head
from .material import Material
from .meaning import learn_meaning
from .network import ALERT_RATE, Network
from .swaps import Swaps
from .teachers import Teachers
from .votes import Votes

STEPS = 10_000
REAL_ROWS, SWAPPED_ROWS = 640, 128

Lesson = Callable[[Tensor, Tensor], Tensor]
"""From the logits of reception and their row numbers, to a loss for each row."""


def train(dataset: Dataset) -> Network:
    """The head imitates an ensemble, which would be too slow to run."""
    meaning = learn_meaning(dataset, chances(dataset))
    material = Material(dataset, Encoder(meaning, torch.zeros(len(meaning), STYLE)))
    head = Head(dataset.names.features, dataset.names.comparisons)
    sample = draw(chances(dataset) * dataset.rows.is_untouched(), 1, 50_000)[0]
    head.standardise.fit(material.facts(sample).figures)
    targets = Teachers(material, head.standardise).targets().sigmoid()

    def imitate(logits: Tensor, batch: Tensor) -> Tensor:
        return cross_entropy(logits, targets[batch], reduction="none")

    return Network(_fit(material, head, imitate, STEPS, rate=4e-3), head)


def adapt(encoder: Encoder, head: Head, dataset: Dataset, steps: int) -> Encoder:
    """Changes the head in place. The meaning of words stays as it is."""
    votes = Votes(dataset, by_era=False)
    if not (dataset.rows.swap == dataset.names.swaps.index("unrelated")).any():
        # One topic has no unrelated text, and these would learn to pass everything.
        head.belonging.requires_grad_(False)
        head.relevance.requires_grad_(False)
    return _fit(Material(dataset, encoder), head, votes, steps, 1e-3, votes.parameters())


@torch.no_grad()
def centre(encoder: Encoder, head: Head, dataset: Dataset) -> None:
    """Shifts reception until alerts begin at a half, which the floors of the gates rely on."""
    material, batch = Material(dataset, encoder), torch.arange(len(dataset.rows))
    facts, style = material.facts(batch), StyleLearner(material.passages, own_words=False)
    logits = head.logits(facts, material.reading(batch, facts, style))
    head.reception.shift(-logits.reception.quantile(1 - ALERT_RATE))


def _fit(
    material: Material,
    head: Head,
    lesson: Lesson,
    steps: int,
    rate: float,
    offsets: Parameters = (),
) -> Encoder:
    dataset, style = material.dataset, StyleLearner(material.passages, own_words=True)
    swaps = Swaps(dataset)

    def loss(batch: Tensor) -> Tensor:
        facts = material.facts(batch)
        logits = head.logits(facts, material.reading(batch, facts, style))
        reception = lesson(logits.reception[:REAL_ROWS], batch[:REAL_ROWS]).mean()
        return 8 * reception + swaps.loss(logits, batch)

    weights, real = chances(dataset) * (1 - 0.5 * dataset.rows.degraded), dataset.rows.is_real()
    kinds = [(real, REAL_ROWS), (~real, SWAPPED_ROWS)]
    batches = torch.cat([draw(weights * kind, steps, n) for kind, n in kinds if kind.any()], 1)
    weights_to_fit = [*head.parameters(), *style.parameters()]
    descend(loss, batches, rate, decaying=[(weights_to_fit, 0.05)], offsets=offsets)
    return style.encoder()
