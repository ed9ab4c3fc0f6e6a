"""The default head: how well a reply will be received, times the chance that it is no sham."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dataset import OPENING, WINDOW, Rows
from .encoder import MEANING, STYLE
from .network import Inputs, Verdicts

HIDDEN = 128
DROPOUT = 0.1

DOUBT = 2.5
"""The benefit of the doubt, in logits, that a reply gets at each gate."""

# The gates see neither time nor authors, so no timing can make up for the text.
FIT_FEATURES = [
    *["words", "terms", "seen_words", "seen_terms", "seen_pairs", "position", "depth"],
    *["names_parent", "links", "images", "code_blocks", "inline_code", "quotes"],
]
FIT_COMPARISONS = [
    "has_text",
    "shared_words",
    "shared_terms",
    "shared_pairs",
    "echoed_terms",
    "words",
]
SUBSTANCE_FEATURES = [
    *["words", "terms", "links", "images", "code_blocks", "inline_code", "list_items"],
    *["questions", "word_length", "digit_share", "distinct_word_share"],
]


class Logits(NamedTuple):
    reception: Tensor
    gates: dict[str, Tensor]
    """By the swap that each one stops."""
    relevance: Tensor
    novelty: Tensor


def _layers(*widths: int, dropout: float = 0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.SiLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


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


class WindowPool(nn.Module):
    """Looks at each post of the window alike, so it takes a window of any length."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.look = nn.Linear(inputs, outputs // 2)

    def forward(self, posts: Tensor, mask: Tensor) -> Tensor:
        seen = self.look(posts).relu() * mask[:, :, None]
        return torch.cat([seen.amax(1), seen.sum(1) / mask.sum(1, keepdim=True).clamp(min=1)], 1)


class Gauge(nn.Module):
    """A logit that can only rise with each of its inputs, so that its name stays true."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.log_weight = nn.Parameter(torch.randn(inputs) / 10 + 1)
        self.bias = nn.Parameter(torch.randn(1) / 10 - 1)

    def forward(self, likeness: Tensor) -> Tensor:
        return (likeness * self.log_weight.exp()).sum(-1) + self.bias


class Head(nn.Module):
    def __init__(self, features: list[str], comparisons: list[str]) -> None:
        super().__init__()
        self.feature_names, self.comparison_names = features, comparisons
        self.features, self.comparisons = Standardise(len(features)), Standardise(len(comparisons))
        post, fit_post = len(comparisons) + 1, len(FIT_COMPARISONS) + 1
        self.window, self.fit_window = WindowPool(post, 48), WindowPool(fit_post, 32)
        self.setting = nn.Linear(4 * STYLE, 16)
        inputs = len(features) + 3 * post + 48 + 2 + 2 * STYLE + 16
        self.reception = _layers(inputs, HIDDEN, HIDDEN // 2, 1, dropout=DROPOUT)
        self.fit = _layers(len(FIT_FEATURES) + 2 * fit_post + 32 + 2, 48, 24, 2)
        self.substance = _layers(2 * STYLE + len(SUBSTANCE_FEATURES), 32, 1)
        self.relevance, self.repetition = Gauge(2), Gauge(3)

    def standardise_by(self, rows: Rows) -> None:
        self.features.fit(rows.features)
        self.comparisons.fit(rows.comparisons.flatten(0, 1))

    def forward(self, *inputs: Tensor) -> Verdicts:
        return self.verdicts(self.logits(Inputs(*inputs)))

    def verdicts(self, logits: Logits) -> Verdicts:
        score = logits.reception.sigmoid()
        for gate in logits.gates.values():
            score = score * (gate + DOUBT).sigmoid()
        return Verdicts(score, logits.relevance.sigmoid(), logits.novelty.sigmoid())

    def logits(self, inputs: Inputs) -> Logits:
        """The window's vectors may lack their style, which is not read."""
        (reply, style), (opening, opening_style), (parent, parent_style) = (
            vector.split([MEANING, 2 * STYLE], 1) for vector in inputs[:3]
        )
        window, mask = inputs.window[:, :, :MEANING], inputs.window_mask
        thread = functional.normalize((mask[:, None] @ window).squeeze(1) + 2 * opening)
        to_window = (window @ reply[:, :, None]).squeeze(2)
        cosines = torch.cat([_dot(reply, opening), _dot(reply, parent), to_window], 1)
        in_thread = _dot(reply, thread)
        overall = 3 * torch.cat([in_thread, _dot(opening, parent)], 1)

        features = self.features(inputs.features)
        posts = torch.cat([self.comparisons(inputs.comparisons), 3 * cosines[:, :, None]], 2)
        setting = self.setting(self._drop(torch.cat([opening_style, parent_style], 1)))
        nearest, rest = posts[:, : WINDOW + 1].flatten(1), self.window(posts[:, WINDOW:], mask)
        reception = self.reception(
            torch.cat([features, nearest, rest, overall, self._drop(style), setting], 1)
        )

        alike = posts[:, :, [*self._columns(FIT_COMPARISONS), len(self.comparison_names)]]
        nearest, rest = alike[:, :WINDOW].flatten(1), self.fit_window(alike[:, WINDOW:], mask)
        fit = self.fit(torch.cat([self._pick(features, FIT_FEATURES), nearest, rest, overall], 1))
        substance = self.substance(torch.cat([style, self._pick(features, SUBSTANCE_FEATURES)], 1))
        gates = {"copy": fit[:, 0], "filler": substance[:, 0], "unrelated": fit[:, 1]}
        return Logits(reception[:, 0], gates, *self._gauges(inputs, cosines, in_thread))

    def _gauges(self, inputs: Inputs, cosines: Tensor, in_thread: Tensor) -> tuple[Tensor, Tensor]:
        """Relevance to the opening post, or failing that to the window; novelty against both."""
        columns = self._columns(["has_text", "shared_terms", "shared_pairs"])
        has_text, terms, pairs = inputs.comparisons[:, :, columns].unbind(2)
        subject = cosines[:, OPENING] + (1 - has_text[:, OPENING]) * in_thread[:, 0]
        relevance = self.relevance(torch.stack([subject, terms[:, OPENING]], 1))
        # Blank slots have zeros, which no real post can undercut.
        repetition = self.repetition(torch.stack([cosines.relu(), terms, pairs], 2))
        return relevance, -repetition.amax(1)

    def _columns(self, names: list[str]) -> list[int]:
        return [self.comparison_names.index(name) for name in names]

    def _pick(self, features: Tensor, names: list[str]) -> Tensor:
        return features[:, [self.feature_names.index(name) for name in names]]

    def _drop(self, values: Tensor) -> Tensor:
        return functional.dropout(values, DROPOUT, self.training)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)
