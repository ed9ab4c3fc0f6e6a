"""What the default head works out from its inputs before any weight is applied."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .dataset import OPENING, WINDOW
from .encoder import MEANING, MEANING_ONLY
from .network import Inputs

VIEWS = ["opening", "parent", "last", "most", "mean"]
"""The reply is compared with three posts, and with the window as a whole in two ways."""


class Facts(NamedTuple):
    """None of them depends on a post's style, so training works them out once."""

    figures: Tensor
    subject: Tensor
    """The mean meaning of the window."""
    to_opening: Tensor
    """Likeness in subject and in terms. Without an opening post, the window stands in."""
    to_each: Tensor
    """Likeness to each earlier post in subject, terms and pairs of words."""


def figure_names(features: list[str], comparisons: list[str]) -> list[str]:
    compared = [f"{view}.{name}" for view in VIEWS for name in [*comparisons, "cosine"]]
    return [*features, *compared, "thread.cosine", "parent_to_opening.cosine"]


def facts_of(inputs: Inputs, comparisons: list[str]) -> Facts:
    # Zeros for the style cost less than a copy of every vector without it.
    reply, opening = inputs.reply * MEANING_ONLY, inputs.opening * MEANING_ONLY
    to_window = (reply[:, None] @ inputs.window.transpose(1, 2)).squeeze(1)
    cosines = torch.cat([_dot(reply, opening), _dot(reply, inputs.parent), to_window], 1)
    posts = torch.cat([inputs.comparisons, cosines[:, :, None]], 2)

    mask = inputs.window_mask
    shares = (mask / mask.sum(1, keepdim=True).clamp(min=1))[:, None]
    subject = (shares @ inputs.window).squeeze(1) * MEANING_ONLY
    in_thread = _dot(reply, functional.normalize(3 * subject + opening))
    window = posts[:, WINDOW:]
    views = [posts[:, : WINDOW + 1].flatten(1), window.amax(1), (shares @ window).squeeze(1)]
    figures = torch.cat([inputs.features, *views, in_thread, _dot(opening, inputs.parent)], 1)

    has_text, terms, pairs = (
        inputs.comparisons[:, :, comparisons.index(name)]
        for name in ["has_text", "shared_terms", "shared_pairs"]
    )
    on_subject = cosines[:, OPENING] + (1 - has_text[:, OPENING]) * in_thread[:, 0]
    return Facts(
        figures,
        subject[:, :MEANING],
        torch.stack([on_subject, terms[:, OPENING]], 1),
        # Blank slots have zeros, which no real post can undercut.
        torch.stack([cosines.relu(), terms, pairs], 2),
    )


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)
