"""Teaches each gate and gauge to tell real replies from its own kind of swap."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from .dataset import Dataset
from .head import Logits

SWAP_WEIGHT = 5
FULL_SENTENCE_WORDS = 8


class Swaps:
    def __init__(self, dataset: Dataset) -> None:
        rows = dataset.rows
        self.real = rows.is_real().float()
        genuine = dict.fromkeys(dataset.names.swaps, rows.helpful + 0.25)
        # Many a real reply is filler itself, and must not teach that gate to pass a few odd words.
        shown = sum(map(dataset.count, ["links", "images", "code_blocks", "inline_code"]))
        substance = (dataset.count("words") / FULL_SENTENCE_WORDS + shown).clamp(max=1)
        genuine["filler"] = (rows.helpful + 0.01) * substance**3
        self.weights = {
            swap: self.real * genuine[swap] + SWAP_WEIGHT * (rows.swap == code)
            for code, swap in enumerate(dataset.names.swaps)
        }

    def loss(self, logits: Logits, batch: Tensor) -> Tensor:
        real = self.real[batch]
        # Soft targets keep the gauges off their ends, where they would stop moving.
        soft = 0.05 + 0.9 * real
        lessons = [(swap, gate, real) for swap, gate in logits.gates.items()]
        lessons += [("unrelated", logits.relevance, soft), ("copy", logits.novelty, soft)]
        losses = [cross_entropy(x, y, self.weights[swap][batch]) for swap, x, y in lessons]
        return torch.stack(losses).sum()
