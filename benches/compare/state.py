"""The cost of many threads, of restoring them, and of doing nothing."""

import shutil
import time
from collections.abc import Iterator

from compare.posts import Post, lines, short_threads
from compare.report import Figures
from compare.systems import Running, Site, new_site, send_backlog, threadsift

IDLE_SECONDS = 15
TRICKLED_POSTS = 500


def many_threads(brokers: str, posts: list[Post], threads: int) -> Iterator[tuple[str, Figures]]:
    for count in (threads // 10, threads):
        with new_site(brokers) as site:
            site.send(short_threads(posts, count))
            with site.run(threadsift()) as system:
                system.wait_until(site.caught_up, pause=0.5)
                system.wait_until(lambda: is_quiet(site), pause=0)
                figures = {
                    "CPU µs per post": system.cpu_seconds() / site.sent * 1e6,
                    "peak MiB": system.peak_mib(),
                }
            state = site.directory / "state"
            figures["disk MiB"] = sum(file.stat().st_size for file in state.rglob("*")) / 2**20
            figures["seconds to restart"] = seconds_to_ready(site)
            shutil.rmtree(state)
            figures["seconds to restore"] = seconds_to_ready(site)
        yield f"{count:,} threads", figures


def is_quiet(site: Site) -> bool:
    """Whether a whole summary interval passes without a summary."""

    def ends() -> list[int]:
        return [
            site.consumer.get_watermark_offsets(part)[1] for part in site.partitions("summaries")
        ]

    before = ends()
    for _ in range(12):
        time.sleep(5)
        if ends() != before:
            return False
    return True


def seconds_to_ready(site: Site) -> float:
    started = time.monotonic()
    with site.run(threadsift()) as system:
        system.api()
        return time.monotonic() - started


def changelog(brokers: str, posts: list[Post]) -> Iterator[tuple[str, Figures]]:
    """A backlog's batches merge the changes of a thread, and compress better."""
    for name, sent, feed in (
        ("a backlog", posts, send_backlog),
        ("one post at a time", posts[:TRICKLED_POSTS], send_one_at_a_time),
    ):
        with new_site(brokers) as site, site.run(threadsift("summary.interval=2s")) as system:
            system.api()
            feed(site, system, sent)
            system.wait_until(site.caught_up)
            written, stored = site.changelog_bytes()
        totals = {
            "bytes an event": len(lines(sent).encode()),
            "changelog bytes": written,
            "on the broker": stored,
        }
        yield name, {column: total / len(sent) for column, total in totals.items()}


def send_one_at_a_time(site: Site, system: Running, posts: list[Post]) -> None:
    for post in posts:
        site.send([post])
        system.wait_until(site.caught_up, pause=0.005)


def idle(brokers: str) -> Iterator[tuple[str, Figures]]:
    for name, command in (("Kafka", threadsift()), ("embedded log", threadsift("kafka.brokers="))):
        with new_site(brokers) as site, site.run(command) as system:
            time.sleep(5)
            before = system.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            share = (system.cpu_seconds() - before) / IDLE_SECONDS
            yield name, {"% of a core": 100 * share, "peak MiB": system.peak_mib()}
