"""The architecture of Halder, Kan and Sugiyama (NAACL 2019), its ablations and two baselines."""

from collections.abc import Callable
from copy import deepcopy
from operator import itemgetter

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ..word_vectors import PADDING
from .dataset import Dataset
from .network import Inputs, Network, Verdicts

WORD_WIDTH, WIDTH = 100, 128
MAX_TOKENS = 30
K = 11
DROPOUT = 0.7
BATCH = 512


class TextEncoder(nn.Module):
    def __init__(self, words: Tensor) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(words.clone(), freeze=False, padding_idx=PADDING)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, tokens: Tensor) -> Tensor:
        vector: Tensor = self.dropout(self.read(self.words(tokens), (tokens != PADDING).float()))
        return vector

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError


class GruEncoder(TextEncoder):
    def __init__(self, words: Tensor) -> None:
        super().__init__(words)
        self.gru = nn.GRU(WORD_WIDTH, WIDTH, batch_first=True)

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        return _last(self.gru(words)[0], mask)


class BiLstmEncoder(TextEncoder):
    """Two layers. Each direction is its own LSTM, so that the backward one can skip padding."""

    def __init__(self, words: Tensor) -> None:
        super().__init__(words)
        self.ahead, self.back = (
            nn.ModuleList(nn.LSTM(n, WIDTH // 2, batch_first=True) for n in (WORD_WIDTH, WIDTH))
            for _ in range(2)
        )

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        for ahead, back in zip(self.ahead, self.back, strict=True):
            forwards, backwards = ahead(words)[0], back(_reverse(words, mask))[0]
            words = torch.cat([forwards, _reverse(backwards, mask)], 2)
        return _last(torch.cat([forwards, backwards], 2), mask)


class CnnEncoder(TextEncoder):
    def __init__(self, words: Tensor) -> None:
        super().__init__(words)
        self.filters = nn.Conv1d(WORD_WIDTH, WIDTH, 3, padding=1)

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        found: Tensor = self.filters(words.transpose(1, 2)).relu()
        return (found * mask[:, None]).amax(2)


class WindowGru(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)

    def forward(self, window: Tensor, mask: Tensor) -> Tensor:
        return _last(self.gru(_reverse(window, mask))[0], mask)


def window_mean(window: Tensor, mask: Tensor) -> Tensor:
    return window.sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


class PublishedHead(nn.Module):
    """A dense layer over some of `reply`, `opening`, `relevance` and `novelty`."""

    def __init__(self, *parts: str, past: Callable[[Tensor, Tensor], Tensor] = window_mean) -> None:
        super().__init__()
        self.parts, self.past = parts, past
        self.dense = nn.Sequential(
            nn.Linear(len(parts) * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )

    def forward(self, *tensors: Tensor) -> Verdicts:
        inputs = Inputs(*tensors)
        reply, opening = inputs.reply, inputs.opening
        past = self.past(inputs.window, inputs.window_mask)
        parts = {
            "reply": reply,
            "opening": opening,
            "relevance": reply * opening,
            "novelty": reply * past,
        }
        score = self.dense(torch.cat([parts[name] for name in self.parts], 1))[:, 0].sigmoid()
        # The paper has no figure for either, so alerts carry plain cosines.
        cosine = functional.cosine_similarity
        return Verdicts(score, (1 + cosine(reply, opening)) / 2, (1 - cosine(reply, past)) / 2)


VARIANTS: dict[str, Callable[[Tensor], Network]] = {
    "full": lambda w: Network(
        GruEncoder(w), PublishedHead("relevance", "novelty", past=WindowGru())
    ),
    "relevance": lambda w: Network(GruEncoder(w), PublishedHead("relevance")),
    "novelty": lambda w: Network(GruEncoder(w), PublishedHead("novelty", past=WindowGru())),
    "mean": lambda w: Network(GruEncoder(w), PublishedHead("relevance", "novelty")),
    "bilstm": lambda w: Network(BiLstmEncoder(w), PublishedHead("reply")),
    "cnn": lambda w: Network(CnnEncoder(w), PublishedHead("reply", "opening", "relevance")),
}


def fit(network: Network, dataset: Dataset, epochs: int) -> None:
    """Keeps the epoch that does best on a tenth of the threads, which it does not learn from."""
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3, fused=True)
    threads = dataset.rows.thread
    aside = torch.isin(threads, threads.unique()[::10])
    training, validation = dataset.where(~aside), dataset.where(aside)
    trials = []
    for _ in tqdm(range(epochs), desc="Epochs", disable=None):
        _learn(network, training, optimiser)
        trials.append((_average_precision(network, validation), deepcopy(network.state_dict())))
    network.load_state_dict(max(trials, key=itemgetter(0))[1])


def _learn(network: Network, dataset: Dataset, optimiser: torch.optim.Optimizer) -> None:
    network.train()
    for batch in _batches(dataset.rows.thread):
        rows = dataset.rows[batch]
        posts, slots = torch.cat([rows.reply[:, None], rows.earlier], 1).unique(return_inverse=True)
        vectors = functional.embedding(slots, network.encoder(dataset.tokens[posts]))
        verdicts = network.head(*Inputs.gather(rows, vectors[:, 0], vectors[:, 1:]))
        optimiser.zero_grad()
        functional.binary_cross_entropy(verdicts.score, rows.helpful.float()).backward()
        optimiser.step()


def _average_precision(network: Network, dataset: Dataset) -> float:
    hits = dataset.rows.helpful[network.judge(dataset).score.argsort(descending=True)]
    precisions = hits.cumsum(0) / torch.arange(1, len(hits) + 1)
    return float((precisions * hits).sum() / hits.sum().clamp(min=1))


def _batches(threads: Tensor) -> list[Tensor]:
    """Shuffled runs of neighbouring replies, whose windows overlap and so are encoded once."""
    runs = threads.argsort(stable=True).split(16)
    return list(torch.cat([runs[index] for index in torch.randperm(len(runs))]).split(BATCH))


def _last(states: Tensor, mask: Tensor) -> Tensor:
    """Each row's state at its last real step, or zeros if it has none."""
    is_last = mask * (mask.cumsum(1) == mask.sum(1, keepdim=True))
    return (is_last[:, None] @ states).squeeze(1)


def _reverse(steps: Tensor, mask: Tensor) -> Tensor:
    """Turns each row's real steps around. They stay in front of the padding."""
    source = (mask.sum(1, keepdim=True) - mask.cumsum(1)).long()
    return steps.gather(1, source[:, :, None].expand_as(steps))
