"""Trains the default network, from nothing or from an earlier model."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import tqdm

from .dataset import ABSENT, WINDOW, Dataset, Rows
from .encoder import STYLE, Encoder, StyleLearner, total
from .head import Head, Logits
from .meaning import learn_meaning
from .network import Inputs, Network

REAL_ROWS, SWAPPED_ROWS = 640, 160
GRADES = torch.tensor([0.4, 0.6, 0.9, 0.96])
"""Percentiles of a topic's votes. Passing each is a target too, which tells more than one label."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float = 3e-3


def chances(rows: Rows) -> Tensor:
    """How often to draw each row. A large topic counts for more, but not in proportion."""
    sizes = torch.bincount(rows.topic[rows.is_untouched()], minlength=int(rows.topic.max()) + 1)
    return sizes.clamp(min=8000)[rows.topic] ** -0.4 * (1 - 0.4 * rows.degraded)


def train(dataset: Dataset, steps: int) -> Network:
    meaning = learn_meaning(dataset, chances(dataset.rows), min(steps, 500))
    head = Head(dataset.names.features, dataset.names.comparisons)
    head.standardise_by(dataset.at_most_per_topic(5000).rows)
    return fit(Encoder(meaning, torch.zeros(len(meaning), STYLE)), head, dataset, Schedule(steps))


def fit(encoder: Encoder, head: Head, dataset: Dataset, schedule: Schedule) -> Network:
    """Changes the head in place. The meaning of words stays as it is."""
    rows, style = dataset.rows, StyleLearner(encoder, word_dropout=0.1)
    meanings = torch.cat([total(style.meaning, part) for part in dataset.tokens.split(20_000)])
    meanings = functional.normalize(meanings)
    grades = _grades(rows)
    grade_offsets = nn.Parameter(torch.zeros(len(dataset.names.topics), len(GRADES)))
    optimiser = torch.optim.AdamW(
        [
            {"params": [*head.parameters(), *style.parameters()], "weight_decay": 0.05},
            {"params": [grade_offsets], "lr": 0.03, "weight_decay": 0},
        ],
        lr=schedule.rate,
        fused=True,
    )
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 50, 1.02 - step / schedule.steps)
    )
    head.train()
    for batch in tqdm(_batches(rows, schedule.steps), desc="Training", disable=None):
        drawn = rows[batch]
        logits = head.logits(_inputs(drawn, dataset.tokens, meanings, style))
        reception, real = logits.reception[:REAL_ROWS], batch[:REAL_ROWS]
        loss = cross_entropy(reception, rows.helpful[real].float())
        loss += cross_entropy(reception[:, None] + grade_offsets[rows.topic[real]], grades[real])
        loss += _swap_loss(logits, drawn, dataset.names.swaps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        rates.step()
    return Network(style.encoder(), head)


def _batches(rows: Rows, steps: int) -> Tensor:
    """Row numbers, a step to a line: first the real replies, then the swapped ones."""
    weights = chances(rows) * (rows.helpful != ABSENT)
    kinds = [(rows.is_real(), REAL_ROWS), (~rows.is_real(), SWAPPED_ROWS)]
    draws = [torch.multinomial(weights * kind, steps * n, replacement=True) for kind, n in kinds]
    return torch.cat([draw.view(steps, -1) for draw in draws], 1)


def _inputs(rows: Rows, tokens: Tensor, meanings: Tensor, style: StyleLearner) -> Inputs:
    near = torch.cat([rows.reply, rows.earlier[:, :WINDOW].T.flatten()])
    reply, opening, parent = torch.cat([meanings[near], style(tokens[near])], 1).chunk(3)
    window = rows.earlier[:, WINDOW:]
    vectors, mask = functional.embedding(window % len(meanings), meanings), window != ABSENT
    return Inputs(reply, opening, parent, vectors, mask.float(), rows.features, rows.comparisons)


def _grades(rows: Rows) -> Tensor:
    """For each row, the percentiles that its votes pass. Without votes, its label stands in."""
    votes = torch.where(rows.votes.isnan(), rows.helpful, rows.votes)
    grades = torch.zeros(len(rows), len(GRADES))
    for topic in rows.topic[rows.is_untouched()].unique():
        inside = rows.topic == topic
        bars = votes[inside & rows.is_untouched()].quantile(GRADES, interpolation="lower")
        grades[inside] = (votes[inside][:, None] > bars).float()
    return grades


def _swap_loss(logits: Logits, rows: Rows, swaps: list[str]) -> Tensor:
    """Each gate and gauge tells real replies from its own kind of swap."""
    real = rows.is_real().float()

    def against(swap: str, logit: Tensor, target: Tensor, swap_weight: float) -> Tensor:
        # Unhelpful real replies count little, since many are filler themselves.
        weight = real * (0.25 + rows.helpful) + swap_weight * (rows.swap == swaps.index(swap))
        return cross_entropy(logit, target, weight)

    gates = [against(swap, gate, real, 4) for swap, gate in logits.gates.items()]
    # Soft targets keep the gauges off their ends, where they would stop moving.
    soft = 0.05 + 0.9 * real
    gauges = against("unrelated", logits.relevance, soft, 5) + against(
        "copy", logits.novelty, soft, 5
    )
    return torch.stack(gates).mean() * 2 + gauges
