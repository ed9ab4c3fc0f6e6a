"""Fits salience: how much more ROUGE a sentence's words earn than its thread's average."""

from collections.abc import Sequence
from functools import cache

import torch
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from torch import Tensor, nn

from threadsift_train.summary import rouge
from threadsift_train.summary.data import Thread
from threadsift_train.summary.network import (
    PAIR_BUCKETS,
    Standardise,
    WordingEncoder,
    lengths,
    with_pairs,
)
from threadsift_train.word_vectors import PADDING

# Chosen by cross-validation. A larger scale lets a group of weights grow more freely.
PENALTY = 3000.0
VECTOR_SCALE, TOKEN_SCALE, PAIR_SCALE = 2.0, 10.0, 18.0
UNIGRAM_WEIGHT, BIGRAM_WEIGHT = 0.6, 2.6

# Summarised threads have no times, parents or code, and salience must not lean on a scorer.
_UNUSABLE = {
    "post_delay",
    "post_depth",
    "post_responses",
    "post_responses_rank",
    "post_code_blocks",
    "post_helpfulness_rank",
    "has_code",
}


def fit_salience(
    threads: Sequence[Thread], names: Sequence[str], vectors: Tensor
) -> tuple[WordingEncoder, nn.Module]:
    """The part that comes from a sentence's wording, and the part from its features."""
    target = torch.cat([_target(thread) for thread in threads])
    weights = torch.tensor([length for thread in threads for length in thread.lengths]).float()
    features = torch.cat([thread.features for thread in threads])
    tokens = torch.cat([thread.tokens for thread in threads]).long()

    # Pretrained vectors come first, so that a word which training never saw gets a weight too.
    usable = [column for column, name in enumerate(names) if name not in _UNUSABLE]
    standardise, vectors = Standardise(features, usable), VECTOR_SCALE * vectors
    means = nn.functional.embedding_bag(tokens, vectors, padding_idx=PADDING)
    inputs = torch.cat([standardise(features), means], 1).numpy()
    broad = Ridge(PENALTY).fit(inputs, target, weights)
    of_features, of_vectors = torch.from_numpy(broad.coef_).split([len(usable), vectors.shape[1]])

    residual = target - torch.from_numpy(broad.predict(inputs))
    wording = _fit_each_token(tokens, len(vectors), residual, weights)
    wording[: len(vectors)] += vectors @ of_vectors
    context = nn.Linear(len(usable), 1)
    bias = torch.tensor([float(broad.intercept_)])
    context.load_state_dict({"weight": of_features[None], "bias": bias})
    return WordingEncoder(wording), nn.Sequential(standardise, context)


def _fit_each_token(tokens: Tensor, vocabulary: int, target: Tensor, weights: Tensor) -> Tensor:
    """A weight for every token, and then for every bucket of pairs."""
    scales = torch.tensor([TOKEN_SCALE] * vocabulary + [PAIR_SCALE] * PAIR_BUCKETS)
    ids = with_pairs(tokens, vocabulary)
    rows, places = ids.nonzero(as_tuple=True)
    columns = ids[rows, places]
    values = scales[columns] / lengths(tokens)[rows, 0]
    counts = csr_array((values, (rows, columns)), shape=(len(tokens), len(scales)))
    ridge = Ridge(PENALTY, fit_intercept=False, tol=1e-3).fit(counts, target, weights)
    return torch.from_numpy(ridge.coef_).float() * scales


@cache
def _target(thread: Thread) -> Tensor:
    unigrams, bigrams = (torch.tensor(rouge.credit(thread, n, share=0.4)) for n in (1, 2))
    credit = UNIGRAM_WEIGHT * unigrams + BIGRAM_WEIGHT * bigrams
    words = torch.tensor(thread.lengths)
    return credit - (credit * words).sum() / words.sum()
