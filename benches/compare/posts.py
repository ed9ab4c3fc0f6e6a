"""The input that every system gets."""

import json
from collections.abc import Iterable, Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import zstandard

Post = dict[str, Any]


def read(files: list[Path]) -> list[Post]:
    """The posts of plain or zstd event files, interleaved by time."""
    posts: list[Post] = []
    for file in files:
        with zstandard.open(file) if file.suffix == ".zst" else file.open("rb") as stream:
            posts += (json.loads(line) for line in stream.read().splitlines() if line.strip())
    posts = [post for post in posts if post.get("type", "post") == "post"]
    return sorted(posts, key=lambda post: str(post.get("created_at")))


def lines(posts: Iterable[Post]) -> str:
    return "".join(f"{json.dumps(post)}\n" for post in posts)


def rounds(posts: list[Post]) -> Iterator[Post]:
    """The posts again and again, each time in new threads."""
    for number in count():
        for post in posts:
            original = post.get("original", post["post_id"] == post["thread_id"])
            ids = {"thread_id": f"{number}/{post['thread_id']}", "post_id": str(post["post_id"])}
            yield post | ids | {"original": bool(original)}


def shapes(posts: list[Post], size: int) -> Iterator[tuple[str, list[Post]]]:
    """`size` posts of each of the kinds that strain a different part."""
    by_length = sorted(posts, key=lambda post: len(post["body"]))
    short, long = by_length[: len(posts) // 2], by_length[-max(1, len(posts) // 50) :]
    for name, bodies in (("short posts", short), ("long posts", long)):
        texts = ({"body": post["body"], "format": post.get("format")} for post in cycle(bodies))
        yield (
            name,
            [post | text for post, text in islice(zip(rounds(posts), texts, strict=False), size)],
        )
    yield "one thread", list(islice(one_thread(posts), size))
    yield "cold threads", list(short_threads(posts, size // 3))


def one_thread(posts: list[Post]) -> Iterator[Post]:
    """Every reply keeps its parent."""
    for number, post in enumerate(rounds(posts)):
        own, parent = (f"{post['thread_id']}/{post.get(key)}" for key in ("post_id", "parent_id"))
        ids = {"post_id": own, "parent_id": parent if post.get("parent_id") else None}
        yield post | ids | {"thread_id": "0", "original": number == 0}


def short_threads(posts: list[Post], threads: int) -> Iterator[Post]:
    """Threads of three posts, whose last reply comes only when all of them have been opened."""
    source = rounds(posts)
    for numbers in ((0, 1), (2,)):
        for thread in range(threads):
            for number, post in zip(numbers, islice(source, len(numbers)), strict=True):
                ids = {"thread_id": str(thread), "post_id": str(number), "parent_id": None}
                yield post | ids | {"original": number == 0}
