"""The default summariser: the mean of small token vectors, and a head over that and features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from threadsift_train.word_vectors import PADDING


class Lexicon(nn.Module):
    """Learns each token's small vector from its pretrained one, so unseen tokens get one too."""

    pretrained: Tensor

    def __init__(self, pretrained: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("pretrained", pretrained)
        self.project = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(pretrained.shape[1], 64), nn.ReLU(), nn.Linear(64, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """The mean vector of each row of `tokens`."""
        present = tokens != PADDING
        used, indices = tokens[present].unique(return_inverse=True)
        counts = present.sum(1)
        table = self.project(self.pretrained[used])
        return nn.functional.embedding_bag(indices, table, counts.cumsum(0) - counts)

    @torch.no_grad()
    def table(self) -> Tensor:
        table: Tensor = self.eval().project(self.pretrained)
        table[PADDING] = 0
        return table


class MeanEncoder(nn.Module):
    """A trained lexicon at one byte a value.

    It adds whole numbers, which floats do exactly in any order, so a sentence's vector is the same
    to the last bit whatever its padding and its neighbours in the batch.
    """

    values: Tensor
    steps: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.register_buffer("steps", table.abs().amax(0).clamp(min=1e-12) / 127)
        self.register_buffer("values", (table / self.steps).round().to(torch.int8))

    def forward(self, tokens: Tensor) -> Tensor:
        counts = (tokens != PADDING).float().sum(1, keepdim=True).clamp(min=1)
        return nn.functional.embedding(tokens, self.values).float().sum(1) / counts * self.steps


class Ranker(nn.Module):
    """One figure from some of a sentence's features, and from its vector if `width` is not 0."""

    columns: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, features: Tensor, columns: Sequence[int], width: int) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))
        self.register_buffer("mean", features[:, columns].mean(0))
        self.register_buffer("spread", features[:, columns].std(0).clamp(min=0.01))
        inputs = len(columns) + width
        self.direct = nn.Linear(inputs, 1, bias=False)
        self.deep = nn.Sequential(
            nn.Linear(inputs, 48), nn.ReLU(), nn.Dropout(0.3), nn.Linear(48, 1)
        )

    def forward(self, features: Tensor, *vectors: Tensor) -> Tensor:
        # Clamped, so that a thread far longer than any in training stays on known ground.
        standard = ((features.index_select(1, self.columns) - self.mean) / self.spread).clamp(-4, 4)
        inputs = torch.cat([standard, *vectors], 1)
        figure: Tensor = self.direct(inputs) + self.deep(inputs)
        return figure.squeeze(1)


class Head(nn.Module):
    def __init__(self, salience: Ranker, answer: Ranker) -> None:
        super().__init__()
        self.salience_ranker, self.answer_ranker = salience, answer

    def forward(self, sentences: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.salience_ranker(features, sentences), self.answer_ranker(features)
