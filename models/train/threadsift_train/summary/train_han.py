"""Trains the published summariser, or pretrains its encoders on the categories of threads."""

import argparse
import copy
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from threadsift_train.export import ByteEmbedding, encoder_to_onnx, to_onnx, write_model_directory
from threadsift_train.summary import data, han, rouge
from threadsift_train.summary.data import Thread
from threadsift_train.word_vectors import tokenizer_file, word_vectors

THREADS_PER_BATCH = 4
THREADS_PER_CATEGORY = 50

Loss = Callable[[Thread, Tensor], Tensor]
"""From a thread and its sentence vectors."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["categories", "summaries"])
    parser.add_argument("dataset", type=Path, help="from `threadsift dataset --summaries`")
    parser.add_argument("output", type=Path, help="a file of weights, or a model directory")
    parser.add_argument("--pretrained", type=Path, help="the weights that `categories` wrote")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    random.seed(0)
    network = han.Han(ByteEmbedding(word_vectors(han.WORD_WIDTH)))
    if arguments.pretrained:
        network.load_state_dict(load_file(arguments.pretrained))
    threads = data.read(arguments.dataset)
    if arguments.task == "categories":
        learn_categories(network, threads, arguments.epochs)
        save_file(network.state_dict(), arguments.output)
    else:
        learn_summaries(network, threads, arguments.epochs)
        export(network, arguments.output)


def learn_categories(network: han.Han, threads: Sequence[Thread], epochs: int) -> None:
    by_topic = defaultdict(list)
    for thread in random.sample(threads, len(threads)):
        by_topic[thread.topic].append(thread)
    topics = list(by_topic)
    print(f"{len(topics)} categories")
    output = nn.Linear(han.THREAD_WIDTH, len(topics))

    def loss(thread: Thread, sentences: Tensor) -> Tensor:
        logits = output(network.head.thread_vector(sentences))
        return nn.functional.cross_entropy(logits, torch.tensor([topics.index(thread.topic)]))

    sample = [thread for alike in by_topic.values() for thread in alike[:THREADS_PER_CATEGORY]]
    _fit(network, [*network.parameters(), *output.parameters()], loss, sample, epochs)


def learn_summaries(network: han.Han, threads: Sequence[Thread], epochs: int) -> None:
    labels = {thread: torch.tensor(rouge.greedy_labels(thread)).float() for thread in threads}

    def loss(thread: Thread, sentences: Tensor) -> Tensor:
        wanted = labels[thread][: len(sentences)]
        return nn.functional.binary_cross_entropy_with_logits(network.head(sentences), wanted)

    _fit(network, list(network.parameters()), loss, threads, epochs)


def export(network: han.Han, directory: Path) -> None:
    example = {"sentences": torch.ones(3, han.SENTENCE_WIDTH)}
    write_model_directory(
        directory,
        task="summary",
        name="han",
        manifest={"max_tokens": han.MAX_TOKENS, "selection": {"new_bigrams": 0.5}, "features": []},
        tokenizer=tokenizer_file(),
        encoder=encoder_to_onnx(network.encoder),
        head=to_onnx(network.head, example, ["salience"], {"sentences": ["rows"]}),
    )


def _fit(
    network: han.Han,
    parameters: list[nn.Parameter],
    loss: Loss,
    threads: Sequence[Thread],
    epochs: int,
) -> None:
    """Ends on the epoch that does best on a held-out tenth of the threads."""

    def mean_loss(batch: Sequence[Thread]) -> Tensor:
        vectors = network.encode([thread.tokens for thread in batch])
        return torch.stack(list(map(loss, batch, vectors))).mean()

    shuffled = random.sample(threads, len(threads))
    held_out, training = shuffled[: len(threads) // 10], shuffled[len(threads) // 10 :]
    optimiser = torch.optim.RMSprop(parameters, lr=1e-3, alpha=0.9)
    history = []
    for epoch in range(1, epochs + 1):
        network.train()
        random.shuffle(training)
        for start in range(0, len(training), THREADS_PER_BATCH):
            optimiser.zero_grad()
            mean_loss(training[start : start + THREADS_PER_BATCH]).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            history.append((float(mean_loss(held_out)), copy.deepcopy(network.state_dict())))
        print(f"epoch {epoch}: held-out loss {history[-1][0]:.4f}", flush=True)
    network.load_state_dict(min(history, key=lambda entry: entry[0])[1])


if __name__ == "__main__":
    main()
