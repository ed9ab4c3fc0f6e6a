"""Fits the network that says which reply of a thread is its best."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from threadsift_train.summary.data import Thread
from threadsift_train.summary.network import Standardise

HIDDEN, THREADS_PER_BATCH, EPOCHS = 48, 64, 10


def fit_answer(threads: Sequence[Thread], names: Sequence[str]) -> nn.Module:
    """By a softmax over each thread's replies, against the accepted or top-voted one."""
    replies, best = [], []
    for thread in threads:
        rows = {post: row for row, post in enumerate(thread.posts) if post > 0}
        if thread.best_reply in rows:
            replies.append(thread.features[list(rows.values())])
            best.append(list(rows).index(thread.best_reply))
    if not replies:
        raise SystemExit("no thread of the history has an accepted or a top-voted reply")
    columns = [column for column, name in enumerate(names) if name.startswith(("post_", "thread_"))]
    network = nn.Sequential(
        Standardise(torch.cat(replies), columns),
        nn.Linear(len(columns), HIDDEN),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(HIDDEN, 1, bias=False),
    )
    orders = [torch.randperm(len(replies)) for _ in range(EPOCHS)]
    batches = [batch.tolist() for order in orders for batch in order.split(THREADS_PER_BATCH)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=len(batches))
    for batch in batches:
        features = [replies[index] for index in batch]
        logits = network(torch.cat(features)).squeeze(1).split(list(map(len, features)))
        padded = pad_sequence(list(logits), batch_first=True, padding_value=-torch.inf)
        optimiser.zero_grad()
        nn.functional.cross_entropy(padded, torch.tensor([best[i] for i in batch])).backward()
        optimiser.step()
        schedule.step()
    return network.eval()
