"""Throughput and latency on Kafka, beside the peers."""

import json
import threading
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from compare.posts import Post, rounds
from compare.report import Figures
from compare.systems import KAFKA_STREAMS, QUIX_STREAMS, Command, Site, new_site, peer, threadsift

RATE = 1000
LATENCY_SECONDS = 12

# Summaries fall due during the run, and the last of them is waited for.
SUMMARY_SECONDS = 2


def throughput(brokers: str, posts: list[Post], threshold: float) -> Iterator[tuple[str, Figures]]:
    for name, command, linger in (
        ("threadsift", threadsift("summary.enabled=false"), 0),
        (
            "threadsift with summaries",
            threadsift(f"summary.interval={SUMMARY_SECONDS}s"),
            SUMMARY_SECONDS + 1,
        ),
        ("Kafka Streams", peer(KAFKA_STREAMS, threshold, "tuned"), 0),
        ("Quix Streams", peer(QUIX_STREAMS, threshold, "tuned"), 0),
    ):
        # Java needs this long, and threadsift gets the same so that their peaks compare.
        warm_up = len(posts) // 10 if name == "Quix Streams" else 2 * len(posts)
        yield name, consume(brokers, command, posts, warm_up, linger)


def consume(
    brokers: str, command: Command, posts: list[Post], warm_up: int, linger: float
) -> Figures:
    source = rounds(posts)
    with new_site(brokers) as site, site.run(command) as system:
        site.send(islice(source, warm_up))
        system.wait_until(site.caught_up)
        time.sleep(linger)
        with system.frozen():
            site.send(islice(source, len(posts)))
            cpu, started = system.cpu_seconds(), time.monotonic()
        system.wait_until(site.caught_up)
        wall = time.monotonic() - started
        time.sleep(linger)
        return {
            "posts per CPU second": len(posts) / (system.cpu_seconds() - cpu),
            "wall seconds": wall,
            "peak MiB": system.peak_mib(),
        }


def latency(brokers: str, posts: list[Post]) -> Iterator[tuple[str, Figures]]:
    """Every reply alerts, so that every reply is timed."""
    for name, command in (
        ("threadsift", threadsift("alerts.threshold=0")),
        ("Kafka Streams", peer(KAFKA_STREAMS, 0, "default")),
        ("Quix Streams", peer(QUIX_STREAMS, 0, "default")),
    ):
        source = rounds(posts)
        with new_site(brokers) as site, site.run(command) as system:
            site.send(islice(source, 30_000 if name == "Kafka Streams" else 3000))
            system.wait_until(site.caught_up)
            delays = time_alerts(site, list(islice(source, RATE * LATENCY_SECONDS)))
        yield (
            name,
            {f"p{share} ms": float(np.percentile(delays, share)) * 1000 for share in (50, 99)},
        )


def time_alerts(site: Site, posts: list[Post]) -> list[float]:
    """Seconds from each reply's sending until a `read_committed` consumer has its alert."""
    sent: dict[tuple[str, str], float] = {}

    def send_steadily() -> None:
        started = time.monotonic()
        for number, post in enumerate(posts):
            time.sleep(max(0, started + number / RATE - time.monotonic()))
            sent[post["thread_id"], post["post_id"]] = time.monotonic()
            site.producer.produce(f"{site.group}.posts", json.dumps(post), post["thread_id"])
        site.producer.flush()

    site.consumer.assign(site.partitions("alerts"))
    while site.consumer.consume(10_000, 2):
        pass
    sender = threading.Thread(target=send_steadily)
    sender.start()
    delays: list[float] = []
    replies = sum(not post["original"] for post in posts)
    while len(delays) < replies:
        message = site.consumer.poll(60)
        if message is None or message.error():
            raise RuntimeError(f"only {len(delays)} of {replies} alerts came")
        alert = json.loads(message.value() or b"")
        delays.append(time.monotonic() - sent[alert["thread_id"], alert["post_id"]])
    sender.join()
    return delays
