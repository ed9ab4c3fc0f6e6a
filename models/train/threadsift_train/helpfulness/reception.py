"""How well a reply will be received."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .encoder import MEANING, MEANING_ONLY, STYLE, WIDTH
from .layers import dense


class Reading(NamedTuple):
    """What is read of the reply and of the posts around it."""

    style: Tensor
    opening: Tensor
    parent: Tensor
    subject: Tensor

    def without_style_around(self) -> "Reading":
        return self._replace(opening=self.opening * MEANING_ONLY, parent=self.parent * MEANING_ONLY)


class Reception(nn.Module):
    """The posts around the reply pass through `setting` values: with more, it learns threads by
    heart."""

    def __init__(self, figures: int, width: int, setting: int, outputs: int = 1) -> None:
        super().__init__()
        self.setting = nn.Linear(2 * WIDTH + MEANING, setting, bias=False) if setting else None
        self.judge = dense(figures + 2 * STYLE + setting, width, min(width // 2, 64), outputs)

    def forward(self, figures: Tensor, reading: Reading) -> Tensor:
        seen = [figures, reading.style]
        if self.setting:
            around = torch.cat([reading.opening, reading.parent, reading.subject], 1)
            seen.append(4 * self.setting(around))
        logits: Tensor = self.judge(torch.cat(seen, 1))
        return logits

    def shift(self, logits: Tensor) -> None:
        self.judge.get_parameter(f"{len(self.judge) - 1}.bias").add_(logits)
