"""Fits the default summariser's two rankers: of sentences, and of replies."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from threadsift_train.summary import rouge
from threadsift_train.summary.data import Thread
from threadsift_train.summary.network import Lexicon, MeanEncoder, Ranker

WIDTH = 16

# Summarised threads have no times, parents or code blocks, and salience must not lean on a scorer.
_ANSWER_ONLY = {
    "post_delay",
    "post_depth",
    "post_responses",
    "post_responses_rank",
    "post_code_blocks",
    "post_helpfulness_rank",
    "has_code",
}


def fit_salience(
    threads: Sequence[Thread], names: Sequence[str], pretrained: Tensor
) -> tuple[MeanEncoder, Ranker]:
    """Regresses on how much more ROUGE a sentence's words earn than its thread's average."""
    columns = [column for column, name in enumerate(names) if name not in _ANSWER_ONLY]
    lexicon = Lexicon(pretrained, WIDTH)
    ranker = Ranker(torch.cat([thread.features for thread in threads]), columns, WIDTH)

    def loss(indices: Tensor) -> Tensor:
        batch = [threads[index] for index in indices]
        vectors = lexicon(torch.cat([thread.tokens for thread in batch]))
        predicted = ranker(torch.cat([thread.features for thread in batch]), vectors)
        target, weight = map(torch.cat, zip(*map(_salience_target, batch), strict=True))
        error: Tensor = (weight * (predicted - target).square()).sum() / weight.sum()
        return error

    _descend([lexicon, ranker], loss, examples=len(threads), batch_size=16, epochs=10)
    return MeanEncoder(lexicon.table()), ranker


@cache
def _salience_target(thread: Thread) -> tuple[Tensor, Tensor]:
    """Each sentence's target and its weight."""
    unigrams, bigrams = (torch.tensor(rouge.credit(thread, n, share=0.4)) for n in (1, 2))
    credit, weight = unigrams + 2 * bigrams, torch.tensor(thread.lengths).float()
    # Some collections summarise only the replies, which says nothing against the question.
    if thread.topic == "stackoverflow":
        weight *= 0.1 * torch.tensor(thread.posts).bool()
    return credit - (credit * weight).sum() / weight.sum().clamp(min=1e-6), weight


def fit_answer(threads: Sequence[Thread], names: Sequence[str]) -> Ranker:
    """Learns which reply is the best one, by a softmax over each thread's replies."""
    replies, best = [], []
    for thread in threads:
        rows = {post: row for row, post in enumerate(thread.posts) if post > 0}
        if thread.best_reply in rows:
            replies.append(thread.features[list(rows.values())])
            best.append(list(rows).index(thread.best_reply))
    columns = [column for column, name in enumerate(names) if name.startswith(("post_", "thread_"))]
    ranker = Ranker(torch.cat(replies), columns, width=0)

    def loss(indices: Tensor) -> Tensor:
        batch = [replies[index] for index in indices]
        scores = ranker(torch.cat(batch)).split([len(thread) for thread in batch])
        padded = pad_sequence(list(scores), batch_first=True, padding_value=-torch.inf)
        return nn.functional.cross_entropy(padded, torch.tensor([best[i] for i in indices]))

    _descend([ranker], loss, examples=len(replies), batch_size=64, epochs=10)
    return ranker


def _descend(
    modules: Iterable[nn.Module],
    loss: Callable[[Tensor], Tensor],
    *,
    examples: int,
    batch_size: int,
    epochs: int,
) -> None:
    network = nn.ModuleList(modules).train()
    batches = [b for _ in range(epochs) for b in torch.randperm(examples).split(batch_size)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=len(batches))
    for batch in batches:
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()
        schedule.step()
    network.eval()
