"""The hierarchical attention network of Tarnpradab, Liu and Hua (2017)."""

import torch
from torch import Tensor, nn

from threadsift_train.word_vectors import PADDING

WORD_WIDTH, SENTENCE_WIDTH, THREAD_WIDTH = 300, 200, 100
MAX_TOKENS, MAX_SENTENCES = 40, 144


class AttentiveBiLstm(nn.Module):
    """Pools each row of vectors into one. The padding at a row's end has no effect."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(inputs, outputs // 2, batch_first=True)
        self.backward = nn.LSTM(inputs, outputs // 2, batch_first=True)
        self.attention = nn.Sequential(
            nn.Linear(outputs, outputs), nn.Tanh(), nn.Linear(outputs, 1, bias=False)
        )

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        steps = torch.arange(present.shape[1])
        mirror = torch.where(present, present.sum(1, keepdim=True) - 1 - steps, steps)

        def reverse(rows: Tensor) -> Tensor:
            return rows.gather(1, mirror[:, :, None].expand(-1, -1, rows.shape[2]))

        states = torch.cat(
            [self.onward(vectors)[0], reverse(self.backward(reverse(vectors))[0])], 2
        )
        weights = self.attention(states).masked_fill(~present[:, :, None], -1e9).softmax(1)
        pooled: Tensor = (weights * states).sum(1)
        return pooled


class SentenceEncoder(nn.Module):
    def __init__(self, words: nn.Module) -> None:
        super().__init__()
        self.words = nn.Sequential(words, nn.Dropout(0.2))
        self.pool = AttentiveBiLstm(WORD_WIDTH, SENTENCE_WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        vectors: Tensor = self.pool(self.words(tokens), tokens != PADDING)
        return vectors


class SentenceClassifier(nn.Module):
    """From a thread's sentence vectors to the logit of each belonging in the summary."""

    def __init__(self) -> None:
        super().__init__()
        self.pool = AttentiveBiLstm(SENTENCE_WIDTH, THREAD_WIDTH)
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(SENTENCE_WIDTH + THREAD_WIDTH, 1))

    def thread_vector(self, sentences: Tensor) -> Tensor:
        row = sentences[None, :MAX_SENTENCES]
        vector: Tensor = self.pool(row, torch.ones_like(row[:, :, 0], dtype=torch.bool))
        return vector

    def forward(self, sentences: Tensor) -> Tensor:
        thread = self.thread_vector(sentences).expand(sentences.shape[0], -1)
        logits: Tensor = self.output(torch.cat([sentences, thread], 1))
        return logits.squeeze(1)


class Han(nn.Module):
    def __init__(self, words: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = SentenceEncoder(words), SentenceClassifier()

    def encode(self, threads: list[Tensor]) -> list[Tensor]:
        """From each thread's tokens to its sentence vectors."""
        threads = [tokens[:MAX_SENTENCES, :MAX_TOKENS] for tokens in threads]
        tokens = torch.cat(threads)
        # Sentences of like length run together, which halves the work spent on padding.
        lengths, order = (tokens != PADDING).sum(1).clamp(min=1).sort()
        groups = zip(tokens[order].chunk(4), lengths.chunk(4), strict=True)
        vectors = torch.cat([self.encoder(group[:, : sizes[-1]]) for group, sizes in groups])
        return list(vectors[order.argsort()].split([len(thread) for thread in threads]))
