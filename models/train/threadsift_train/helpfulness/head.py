"""The default head: how well a reply will be received, times the chance that it is no sham."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dataset import OPENING, WINDOW, Rows
from .encoder import MEANING, STYLE
from .layers import Gauge, Standardise, WindowPool, dense
from .network import Inputs, Verdicts
from .reception import Opinions, Reception

ON_TOPIC = 0.08
"""Votes also go to jokes and asides. Of two replies that would do as well, prefer the answer."""

GATES = {"copy": (2.0, 1.5), "filler": (-0.5, 0.3), "unrelated": (3.5, 1.5)}
"""The benefit of the doubt in logits, and the slope. A steep gate leaves the ranking of genuine
replies alone, but the filler gate is too sure of itself on wordings that it has not seen."""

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
    reception: Opinions
    gates: dict[str, Tensor]
    """By the swap that each one stops."""
    relevance: Tensor
    novelty: Tensor


class Head(nn.Module):
    def __init__(self, features: list[str], comparisons: list[str]) -> None:
        super().__init__()
        self.feature_names, self.comparison_names = features, comparisons
        self.features, self.comparisons = Standardise(len(features)), Standardise(len(comparisons))
        post, fit_post = len(comparisons) + 1, len(FIT_COMPARISONS) + 1
        self.window, self.fit_window = WindowPool(post, 32), WindowPool(fit_post, 32)
        self.reception = Reception(len(features) + 3 * post + 32 + 2)
        self.fit = dense(len(FIT_FEATURES) + 2 * fit_post + 32 + 2, 48, 24, 2)
        self.substance = dense(2 * STYLE + len(SUBSTANCE_FEATURES), 32, 1)
        self.relevance, self.repetition = Gauge(2), Gauge(3)

    def standardise_by(self, rows: Rows) -> None:
        self.features.fit(rows.features)
        self.comparisons.fit(rows.comparisons.flatten(0, 1))

    def forward(self, *inputs: Tensor) -> Verdicts:
        return self.verdicts(self.logits(Inputs(*inputs)))

    def verdicts(self, logits: Logits) -> Verdicts:
        score = (logits.reception.levelled() + ON_TOPIC * logits.relevance.clamp(max=5)).sigmoid()
        for swap, gate in logits.gates.items():
            doubt, slope = GATES[swap]
            score = score * (slope * (gate + doubt)).sigmoid()
        return Verdicts(score, logits.relevance.sigmoid(), logits.novelty.sigmoid())

    def logits(self, inputs: Inputs) -> Logits:
        """Only the reply's vector needs its style."""
        reply, style = inputs.reply.split([MEANING, 2 * STYLE], 1)
        opening, parent = inputs.opening[:, :MEANING], inputs.parent[:, :MEANING]
        window, mask = inputs.window[:, :, :MEANING], inputs.window_mask
        thread = functional.normalize((mask[:, None] @ window).squeeze(1) + 2 * opening)
        to_window = (reply[:, None] @ window.transpose(1, 2)).squeeze(1)
        cosines = torch.cat([_dot(reply, opening), _dot(reply, parent), to_window], 1)
        in_thread = _dot(reply, thread)
        overall = 3 * torch.cat([in_thread, _dot(opening, parent)], 1)

        features = self.features(inputs.features)
        posts = torch.cat([self.comparisons(inputs.comparisons), 3 * cosines[:, :, None]], 2)
        nearest, rest = posts[:, : WINDOW + 1].flatten(1), self.window(posts[:, WINDOW:], mask)
        figures = torch.cat([features, nearest, rest, overall], 1)
        reception = self.reception(figures, style, opening, parent)

        alike = posts[:, :, [*self._columns(FIT_COMPARISONS), len(self.comparison_names)]]
        nearest, rest = alike[:, :WINDOW].flatten(1), self.fit_window(alike[:, WINDOW:], mask)
        fit = self.fit(torch.cat([self._pick(features, FIT_FEATURES), nearest, rest, overall], 1))
        substance = self.substance(torch.cat([style, self._pick(features, SUBSTANCE_FEATURES)], 1))
        gates = {"copy": fit[:, 0], "filler": substance[:, 0], "unrelated": fit[:, 1]}
        return Logits(reception, gates, *self._gauges(inputs, cosines, in_thread))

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


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)
