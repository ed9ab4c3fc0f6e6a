"""The default head: how well a reply will be received, times the chance that it is no sham."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .encoder import MEANING, STYLE
from .facts import VIEWS, Facts, facts_of, figure_names
from .layers import Gauge, Standardise, dense
from .network import Inputs, Verdicts
from .reception import Reading, Reception

SLOPE = 3
"""Steep gates leave the ranking of genuine replies alone."""


class Gate(NamedTuple):
    """Turns the logit that a text is genuine into a factor of the score."""

    doubt: float
    """The benefit of the doubt, in logits."""
    floor: float
    """What a closed gate leaves of the score."""

    def factor(self, logit: Tensor) -> Tensor:
        return self.floor + (1 - self.floor) * (SLOPE * (logit + self.doubt)).sigmoid()


# Many a well-received quip looks like filler, and should still rank above replies that nobody
# cared for. So that floor is high, though too low to alert at the default threshold.
GATES = {"copy": Gate(1.2, 0), "filler": Gate(-3, 0.45), "unrelated": Gate(1, 0.45)}

# The gates see neither time nor authors, so no timing can make up for the text.
LIKENESS = ["shared_words", "shared_terms", "shared_pairs", "echoed_terms", "cosine"]
BELONGING_FIGURES = [
    *["words", "terms", "seen_words", "seen_terms", "seen_pairs", "position", "depth"],
    *["names_parent", "links", "images", "code_blocks", "inline_code", "quotes", "mean_words"],
    *["thread.cosine", "parent_to_opening.cosine"],
    *[f"{view}.{name}" for view in VIEWS for name in ["has_text", "words", *LIKENESS]],
]
SUBSTANCE_FIGURES = [
    *["words", "terms", "links", "images", "code_blocks", "inline_code", "list_items"],
    *["questions", "word_length", "digit_share", "distinct_word_share"],
]


class Logits(NamedTuple):
    reception: Tensor
    gates: dict[str, Tensor]
    """By the swap that each one stops."""
    relevance: Tensor
    novelty: Tensor


class Head(nn.Module):
    def __init__(self, features: list[str], comparisons: list[str]) -> None:
        super().__init__()
        self.feature_names, self.comparison_names = features, comparisons
        names = figure_names(features, comparisons)
        self.belonging_sees, self.substance_sees = (
            torch.zeros(len(names)).index_fill(0, torch.tensor([*map(names.index, seen)]), 1)
            for seen in (BELONGING_FIGURES, SUBSTANCE_FIGURES)
        )
        self.standardise = Standardise(len(names))
        self.reception = Reception(len(names), width=256, setting=32)
        self.belonging = dense(len(names), 64, 24, 2)
        self.substance = dense(2 * STYLE + len(names), 32, 1)
        self.relevance, self.repetition = Gauge(2), Gauge(3)

    def forward(self, *tensors: Tensor) -> Verdicts:
        inputs = Inputs(*tensors)
        facts = facts_of(inputs, self.comparison_names)
        reading = Reading(inputs.reply[:, MEANING:], inputs.opening, inputs.parent, facts.subject)
        return self.verdicts(self.logits(facts, reading))

    def logits(self, facts: Facts, reading: Reading) -> Logits:
        figures = self.standardise(facts.figures)
        belonging = self.belonging(figures * self.belonging_sees)
        substance = self.substance(torch.cat([reading.style, figures * self.substance_sees], 1))
        return Logits(
            self.reception(figures, reading)[:, 0],
            {"copy": belonging[:, 0], "filler": substance[:, 0], "unrelated": belonging[:, 1]},
            self.relevance(facts.to_opening),
            -self.repetition(facts.to_each).amax(1),
        )

    def verdicts(self, logits: Logits) -> Verdicts:
        score = logits.reception.sigmoid()
        for swap, logit in logits.gates.items():
            score = score * GATES[swap].factor(logit)
        return Verdicts(score, logits.relevance.sigmoid(), logits.novelty.sigmoid())
