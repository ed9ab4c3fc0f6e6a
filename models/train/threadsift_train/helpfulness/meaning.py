"""Word vectors whose sum says what a post is about."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ..word_vectors import PADDING, word_vectors
from .dataset import ABSENT, OPENING, PARENT, Dataset
from .encoder import MEANING, total

STEPS, PAIRS = 500, 512
COMMON = 3e-4
"""A word of this frequency starts at half the weight of a rare one."""


def learn_meaning(dataset: Dataset, chances: Tensor) -> Tensor:
    """Starts from MiniLM, and draws each reply towards its own opening post or parent.

    The rate is low on purpose: a higher one fits the known forums better, and others worse.
    """
    rows = dataset.rows
    chances = chances * rows.is_untouched() * (rows.earlier[:, OPENING] != ABSENT)
    start = word_vectors(MEANING)
    sample = dataset.tokens[rows.reply[torch.multinomial(chances, 200_000, replacement=True)]]
    counts = torch.bincount(sample[sample != PADDING], minlength=len(start))
    frequency = counts / counts.sum()
    weight = COMMON / (COMMON + frequency)

    # Without the direction that all posts share, unrelated ones have a cosine near zero.
    start = functional.normalize(start / start.std(0))
    vectors = nn.Parameter(start - (weight * frequency) @ start / (weight * frequency).sum())
    log_weight, mix = nn.Parameter(weight.log()), nn.Parameter(torch.eye(MEANING))
    rates = [(vectors, 5e-4), (mix, 1e-3), (log_weight, 1e-2)]
    optimiser = torch.optim.Adam([{"params": [p], "lr": rate} for p, rate in rates], fused=True)

    batches = torch.multinomial(chances, STEPS * PAIRS, replacement=True).split(PAIRS)
    for batch in tqdm(batches, desc="Meaning", disable=None):
        opening, parent = rows.earlier[batch, OPENING], rows.earlier[batch, PARENT]
        partner = torch.where((torch.rand(PAIRS) < 0.3) & (parent != ABSENT), parent, opening)
        tokens = dataset.tokens[torch.cat([rows.reply[batch], partner])]
        replies, partners = functional.normalize(
            total(vectors, tokens, log_weight.exp()) @ mix
        ).split(PAIRS)
        optimiser.zero_grad()
        functional.cross_entropy(10 * replies @ partners.T, torch.arange(PAIRS)).backward()
        optimiser.step()

    table = (vectors @ mix * log_weight.exp()[:, None]).detach()
    table[PADDING] = 0
    return table
