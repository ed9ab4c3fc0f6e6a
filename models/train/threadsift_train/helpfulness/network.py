"""What every helpfulness network is: an encoder for single posts, and a head over their vectors."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .dataset import ABSENT, OPENING, PARENT, WINDOW, Dataset, Rows

ALERT_RATE = 0.1
"""The share of replies that a model's own threshold aims at."""


class Inputs(NamedTuple):
    """The inputs of `head.onnx`. The window is newest first, and a missing post is all zeros."""

    reply: Tensor
    opening: Tensor
    parent: Tensor
    window: Tensor
    window_mask: Tensor
    features: Tensor
    comparisons: Tensor

    @classmethod
    def gather(cls, rows: Rows, reply: Tensor, earlier: Tensor) -> "Inputs":
        """`reply` and `earlier` are the vectors of the passages that `rows` names."""
        known = (rows.earlier != ABSENT).float()
        earlier = earlier * known[:, :, None]
        return cls(
            reply,
            earlier[:, OPENING],
            earlier[:, PARENT],
            earlier[:, WINDOW:],
            known[:, WINDOW:],
            rows.features,
            rows.comparisons,
        )


class Verdicts(NamedTuple):
    """The outputs of `head.onnx`, each from 0 to 1."""

    score: Tensor
    relevance: Tensor
    novelty: Tensor


class Network(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    @torch.no_grad()
    def judge(self, dataset: Dataset) -> Verdicts:
        """What the daemon would say of every row."""
        self.eval()
        vectors = self._encode_passages(dataset)
        parts = []
        for index in torch.arange(len(dataset.rows)).split(2048):
            rows = dataset.rows[index]
            inputs = Inputs.gather(rows, vectors[rows.reply], vectors[rows.earlier])
            parts.append(self.head(*inputs))
        return Verdicts(*map(torch.cat, zip(*parts, strict=True)))

    def _encode_passages(self, dataset: Dataset) -> Tensor:
        """Only those that the rows name. The others are left as zeros."""
        named = torch.cat([dataset.rows.reply, dataset.rows.earlier.flatten()]).unique()
        lengths = dataset.tokens[named].count_nonzero(1)
        vectors = torch.zeros(len(dataset.tokens), self.encoder(dataset.tokens[:1]).shape[1])
        for batch in lengths.argsort().split(128):
            longest = max(1, int(lengths[batch].max()))
            vectors[named[batch]] = self.encoder(dataset.tokens[named[batch], :longest])
        return vectors
