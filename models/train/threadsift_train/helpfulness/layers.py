"""The small parts that the default head is made of."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def dense(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


class Standardise(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, values: Tensor) -> None:
        self.mean, self.scale = values.mean(0), 1 / (values.std(0) + 0.05)

    def forward(self, values: Tensor) -> Tensor:
        # Clamped, so that a ten-year gap or a huge thread counts as merely extreme.
        return ((values - self.mean) * self.scale).clamp(-6, 6)


class Gauge(nn.Module):
    """A logit that can only rise with each of its inputs, so that its name stays true."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.log_weight = nn.Parameter(torch.randn(inputs) / 10 + 1)
        self.bias = nn.Parameter(torch.randn(1) / 10 - 1)

    def forward(self, likeness: Tensor) -> Tensor:
        return (likeness * self.log_weight.exp()).sum(-1) + self.bias
