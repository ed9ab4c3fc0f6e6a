"""Draws batches of rows, and descends a loss on them."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from tqdm import tqdm

from .dataset import Dataset

Parameters = Iterable[nn.Parameter]


def chances(dataset: Dataset, balance: float = 0.35) -> Tensor:
    """How often to draw each row. With `balance`, a large topic counts for more, but not in
    proportion. No thread counts for more than a thousand posts."""
    rows = dataset.rows
    favour: Tensor = dataset.topic_sizes().clamp(min=8000) ** -balance
    return favour[rows.topic] / (rows.thread_posts / 1000).clamp(min=1)


def draw(chances: Tensor, steps: int, rows: int) -> Tensor:
    """Row numbers, a step to a line. They are drawn evenly, then shuffled."""
    cumulative = chances.double().cumsum(0)
    points = (torch.randperm(steps * rows).double() + 0.5) / (steps * rows)
    return torch.searchsorted(cumulative, points * cumulative[-1]).view(steps, rows)


def descend(
    loss: Callable[[Tensor], Tensor],
    batches: Tensor,
    rate: float,
    *,
    decaying: Iterable[tuple[Parameters, float]],
    offsets: Parameters = (),
) -> None:
    """`decaying` pairs weights with their weight decay. `offsets` learn fast, and do not decay."""
    groups = [{"params": [*weights], "weight_decay": decay} for weights, decay in decaying]
    groups.append({"params": [*offsets], "lr": 0.02, "weight_decay": 0})
    optimiser, steps = torch.optim.AdamW(groups, lr=rate, fused=True), len(batches)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(50 * (step + 1) / steps, 1.02 - step / steps)
    )
    for batch in tqdm(batches, desc="Training", disable=None, leave=False):
        optimiser.zero_grad()
        torch.autograd.backward(loss(batch))
        optimiser.step()
        rates.step()
