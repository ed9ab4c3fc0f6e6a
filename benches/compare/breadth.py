"""Every way in, on inputs of different shapes, and on ten times as much of each."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import quote

from compare.posts import Post, lines, shapes
from compare.report import Figures
from compare.systems import Api, Running, Site, new_site, run_to_end, send_backlog, threadsift

SIZES = (6_000, 60_000)
POSTS_PER_REQUEST = 200

# A busy thread is summarised again and again, and the last summaries are waited for.
DAEMON = ("summary.interval=1s", "delivery.hold=0s")
LINGER_SECONDS = 1.5


def interfaces(brokers: str, posts: list[Post]) -> Iterator[tuple[str, Figures]]:
    """CPU time for a post, without the start."""
    ways: dict[str, Callable[[list[Post]], Figures]] = {
        "replay": partial(command, "replay"),
        "import": partial(command, "import"),
        "eval": partial(command, "eval"),
        "Kafka": partial(daemon, brokers, through_kafka, ()),
        "HTTP": partial(daemon, brokers, through_http, ("kafka.brokers=",)),
    }
    posts = [{"votes": 0} | post for post in posts]  # `eval` needs some.
    for inputs in zip(*(shapes(posts, size) for size in SIZES), strict=True):
        for way, measure in ways.items():
            (shape, few), (_, many) = inputs
            small, large = measure(few), measure(many)
            per_post = large.pop("CPU seconds") / len(many)
            growth = per_post * len(many) / small["CPU seconds"]
            figures = {"CPU µs per post": per_post * 1e6, "cost of ten times the posts": growth}
            yield f"{shape}, {way}", figures | large


def command(verb: str, posts: list[Post]) -> Figures:
    def cpu_seconds(posts: list[Post]) -> float:
        with TemporaryDirectory() as directory:
            file = Path(directory) / "events.jsonl"
            file.write_text(lines(posts))
            return run_to_end(verb, file)[0]

    return {"CPU seconds": cpu_seconds(posts) - cpu_seconds(posts[:30])}


Feed = Callable[[Site, Running, Api, list[Post]], Figures]


def daemon(brokers: str, feed: Feed, settings: tuple[str, ...], posts: list[Post]) -> Figures:
    with new_site(brokers) as site, site.run(threadsift(*DAEMON, *settings)) as system:
        api = system.api()
        before = system.cpu_seconds()
        figures = feed(site, system, api, posts)
        system.wait_until(lambda: api.metric("events_total") >= len(posts), pause=0.2)
        time.sleep(LINGER_SECONDS)
        figures |= {"CPU seconds": system.cpu_seconds() - before, "peak MiB": system.peak_mib()}
        return figures | {"slowest page ms": slowest_page(api, posts[0])}


def through_kafka(site: Site, system: Running, _: Api, posts: list[Post]) -> Figures:
    send_backlog(site, system, posts)
    return {}


def through_http(_: Site, __: Running, api: Api, posts: list[Post]) -> Figures:
    bodies = [
        lines(posts[at : at + POSTS_PER_REQUEST]) for at in range(0, len(posts), POSTS_PER_REQUEST)
    ]
    return {"slowest request ms": max(api.milliseconds("/v1/events", body) for body in bodies)}


def slowest_page(api: Api, post: Post) -> float:
    pages = ["/", "/status", f"/threads/{quote(post['thread_id'], safe='')}", "/v1/alerts"]
    return max(median(api.milliseconds(page) for _ in range(5)) for page in pages)
