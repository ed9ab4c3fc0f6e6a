"""`replay` beside bare inference."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
from onnx import numpy_helper, parser

from compare.model import Floats, Model, session
from compare.posts import Post, lines, rounds
from compare.report import Figures
from compare.systems import MODEL, ROOT, run_to_end

T = TypeVar("T")
RATE = "posts per CPU second"
SAMPLES = ROOT / "samples/made-up-threads.jsonl"
BATCH_SIZES = (16, 32, 64, 128, 256)

# Roughly what threadsift's cleaner takes out, so that both sides read the same tokens.
NOT_PROSE = re.compile(r"(?sm)<(pre|blockquote|aside)\b.*?</\1>|<[^>]+>|https?://\S+|^>[^\n]*")

# The published model's encoder, for one reply, its opening post and the 11 posts before it.
PUBLISHED = """<ir_version: 8, opset_import: ["": 14]>
published (int64[30, N] tokens) => (float[1, N, 128] state) {
    words = Gather(vectors, tokens)
    all, state = GRU<hidden_size = 128>(words, w, r)
}"""


def replays(posts: list[Post]) -> Iterator[tuple[str, Figures]]:
    count = 2 * len(posts)
    with TemporaryDirectory() as directory:
        file = Path(directory) / "events.jsonl"
        file.write_text(lines(islice(rounds(posts), count)))
        for name, emit, cores in (
            ("replay, alerts only, one core", "alerts", 1),
            ("replay, one core", "alerts,summaries", 1),
            ("replay, two cores", "alerts,summaries", 2),
        ):
            cpu, wall = run_to_end("replay", "--emit", emit, file, cores=cores)
            # The rivals are timed with their models loaded, too.
            start = run_to_end("replay", "--emit", emit, SAMPLES, cores=cores)[0]
            yield name, {RATE: count / (cpu - start), "wall seconds": wall}
    yield (
        "replay of the samples",
        {"wall seconds": run_to_end("replay", SAMPLES, cores=2)[1]},
    )
    yield "tokenising and inference alone", {RATE: 1 / inference_seconds(posts)}
    yield "the published model's encoder alone", {RATE: 1 / published_seconds()}


def seconds(work: Callable[[T], object], batches: Sequence[T]) -> float:
    started = time.process_time()
    for batch in batches:
        work(batch)
    return time.process_time() - started


def inference_seconds(posts: list[Post]) -> float:
    """For one post. Batch sizes are chosen on other posts, or a lucky run would be the result."""
    model, step = Model(MODEL), max(2, len(posts) // 8000)
    trials, stages = (inference_stages(model, posts[start::step]) for start in (0, 1))
    return sum(
        stage(min(BATCH_SIZES, key=trial)) for trial, stage in zip(trials, stages, strict=True)
    )


def inference_stages(model: Model, posts: list[Post]) -> list[Callable[[int], float]]:
    """Each gives a post's seconds at a batch size. Little but the libraries is timed."""
    texts = [NOT_PROSE.sub("", post["body"])[: 8 * model.max_tokens] for post in posts]
    tokens = sorted(model.tokenise(texts), key=len)
    vectors = model.encode(model.pad(tokens[-max(BATCH_SIZES) :]))

    def stage(work: Callable[[T], object], batch: Callable[[int, int], T], size: int) -> float:
        return seconds(work, [batch(at, size) for at in range(0, len(texts), size)]) / len(texts)

    def head_inputs(_: int, size: int) -> dict[str, Floats]:
        return model.head_inputs(vectors[:size], vectors[: 1 + model.k])

    tokenise = partial(model.tokenizer.encode_batch, add_special_tokens=False)
    return [
        partial(stage, tokenise, lambda at, size: texts[at : at + size]),
        partial(stage, model.encode, lambda at, size: model.pad(tokens[at : at + size])),
        partial(stage, model.score, head_inputs),
    ]


def published_seconds() -> float:
    """For one reply. Only the speed matters, so the weights are random."""
    random = np.random.default_rng(0)
    graph = parser.parse_model(PUBLISHED)
    for name, shape in (("vectors", (30_000, 100)), ("w", (1, 384, 100)), ("r", (1, 384, 128))):
        weights = random.normal(0, 0.1, shape).astype(np.float32)
        graph.graph.initializer.append(numpy_helper.from_array(weights, name))
    run = partial(session(graph.SerializeToString()).run, ["state"])

    def a_reply(size: int, replies: int = 256) -> float:
        batch = {"tokens": random.integers(30_000, size=(30, 13 * size))}
        return seconds(run, [batch] * (replies // size)) / replies

    return a_reply(min((1, 4, 16, 64), key=a_reply), replies=1024)
