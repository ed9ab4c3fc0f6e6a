"""How well a reply will be received, for a forum of its kind."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .encoder import MEANING, STYLE
from .layers import dense

READERS = 4
SETTING = 10
"""What each reader makes of the subjects of the opening post and the parent."""

NOISE = 0.25
"""Added to the figures in training for the expert that has nothing else, against overfitting."""

LEVELLING = 0.85
"""How much of the difference between forums to take out, so that one threshold suits them all."""

# The say of each expert, in the order of `Opinions.experts`. Text overfits a small forum.
SAY_IN_LARGE_FORUMS = (0.24, 0.24, 0.18, 0.18, 0.16)
SAY_IN_SMALL_FORUMS = (0.1, 0.1, 0.2, 0.2, 0.4)


class Opinions(NamedTuple):
    """Logits, one row for each reply."""

    experts: Tensor
    """Four read the text: two learn from every reply alike, and two favour small forums. The
    last has only the figures."""
    large: Tensor
    """That the forum is one of those that gave much training data."""
    bar: Tensor
    """What a tenth of the replies reach in a forum like this one."""

    def blend(self) -> Tensor:
        large, small = torch.tensor(SAY_IN_LARGE_FORUMS), torch.tensor(SAY_IN_SMALL_FORUMS)
        weighted = self.experts * (small + self.large.sigmoid()[:, None] * (large - small))
        # ONNX Runtime's own sum rounds a short row by where it lies in the batch.
        return reduce(torch.add, weighted.unbind(1))

    def levelled(self) -> Tensor:
        return self.blend() - LEVELLING * self.bar


class Reception(nn.Module):
    def __init__(self, figures: int) -> None:
        super().__init__()
        self.settings = nn.Linear(2 * MEANING, READERS * SETTING, bias=False)
        everything = figures + 2 * STYLE + SETTING
        self.readers = nn.ModuleList(dense(everything, 96, 32, 1) for _ in range(READERS))
        self.counter = dense(figures, 64, 32, 1)
        self.forum = dense(everything, 32, 2)

    def forward(self, figures: Tensor, style: Tensor, opening: Tensor, parent: Tensor) -> Opinions:
        settings = self.settings(4 * torch.cat([opening, parent], 1)).split(SETTING, 1)
        views = [torch.cat([figures, style, setting], 1) for setting in settings]
        if self.training:
            figures = figures + NOISE * torch.randn_like(figures)
        readings = [reader(view) for reader, view in zip(self.readers, views, strict=True)]
        experts = torch.cat([*readings, self.counter(figures)], 1)
        return Opinions(experts, *self.forum(views[0].detach()).unbind(1))
