"""Trains the default network, from nothing or from an earlier model."""

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from .dataset import ABSENT, OPENING, PARENT, WINDOW, Dataset, Rows
from .encoder import STYLE, Encoder, StyleLearner, total
from .head import Head
from .meaning import learn_meaning
from .network import Inputs, Network
from .objective import Objective, topic_favour

STEPS = 3000
REAL_ROWS, SWAPPED_ROWS = 640, 128


def train(dataset: Dataset, steps: int) -> Network:
    meaning = learn_meaning(dataset, _chances(dataset), min(steps, 500))
    head = Head(dataset.names.features, dataset.names.comparisons)
    head.standardise_by(dataset.at_most_per_topic(2000).rows)
    return fit(Encoder(meaning, torch.zeros(len(meaning), STYLE)), head, dataset, steps, 4e-3)


def fit(encoder: Encoder, head: Head, dataset: Dataset, steps: int, rate: float) -> Network:
    """Changes the head in place. The meaning of words stays as it is."""
    style, objective, chances = StyleLearner(encoder), Objective(dataset), _chances(dataset)
    meanings = torch.cat([total(style.meaning, part) for part in dataset.tokens.split(20_000)])
    meanings = functional.normalize(meanings)
    optimiser = torch.optim.AdamW(
        [
            {"params": [*head.parameters(), *style.parameters()], "weight_decay": 0.05},
            {"params": objective.parameters(), "lr": 0.02, "weight_decay": 0},
        ],
        lr=rate,
        fused=True,
    )
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(50 * (step + 1) / steps, 1.02 - step / steps)
    )
    head.train()
    for batch in tqdm(_batches(dataset.rows, chances, steps), desc="Training", disable=None):
        rows = dataset.rows[batch]
        logits = head.logits(_inputs(rows, meanings, style(dataset.tokens[rows.reply])))
        optimiser.zero_grad()
        objective(logits, rows).backward()
        optimiser.step()
        rates.step()
    return Network(style.encoder(), head)


def _chances(dataset: Dataset) -> Tensor:
    """How often to draw each row. No thread counts for more than a thousand posts."""
    rows = dataset.rows
    crowding = (rows.thread_posts / 1000).clamp(min=1)
    chances: Tensor = topic_favour(dataset)[rows.topic] * (1 - 0.5 * rows.degraded) / crowding
    return chances


def _batches(rows: Rows, chances: Tensor, steps: int) -> Tensor:
    """Row numbers, a step to a line. Each kind of row is drawn evenly, then shuffled."""
    draws = []
    for kind, count in [(rows.is_real(), REAL_ROWS), (~rows.is_real(), SWAPPED_ROWS)]:
        if kind.any():
            cumulative = (chances.double() * kind).cumsum(0)
            points = (torch.randperm(steps * count).double() + 0.5) / (steps * count)
            draws.append(torch.searchsorted(cumulative, points * cumulative[-1]).view(steps, count))
    return torch.cat(draws, 1)


def _inputs(rows: Rows, meanings: Tensor, style: Tensor) -> Inputs:
    earlier = functional.embedding(rows.earlier % len(meanings), meanings)
    return Inputs(
        torch.cat([meanings[rows.reply], style], 1),
        earlier[:, OPENING],
        earlier[:, PARENT],
        earlier[:, WINDOW:],
        (rows.earlier[:, WINDOW:] != ABSENT).float(),
        rows.features,
        rows.comparisons,
    )
