"""Starts a system on Kafka topics of its own, feeds it, and reads what it has cost."""

import json
import os
import re
import resource
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from compare.posts import Post

ROOT = Path(__file__).parents[2]
BINARY = ROOT / "target/release/threadsift"
MODEL = ROOT / "models/helpfulness"
PARTITIONS = 6
PATIENCE = 1800

Command = Callable[["Site"], list[str]]


def threadsift(*settings: str) -> Command:
    def command(site: "Site") -> list[str]:
        names = ("posts", "alerts", "summaries", "dead_letters")
        common = [f"kafka.topics.{name}={site.group}.{name}" for name in names]
        common += [f"kafka.brokers={site.brokers}", f"kafka.group={site.group}"]
        common += [
            f"data_dir={site.directory / 'state'}",
            "http.listen=127.0.0.1:0",
            "alerts.max_age=100y",
        ]
        return [str(BINARY), "run", *(f"--set={setting}" for setting in (*common, *settings))]

    return command


def peer(program: list[str], threshold: float, mode: str) -> Command:
    return lambda site: [
        *program,
        *map(str, (site.brokers, site.group, MODEL, site.directory / "state", threshold, mode)),
    ]


JAVA_PEER = ROOT / "benches/peers/kafka-streams/target"
KAFKA_STREAMS = ["java", "-cp", f"{JAVA_PEER}/classes:{JAVA_PEER}/dependency/*", "Peer"]
QUIX_STREAMS = [sys.executable, str(ROOT / "benches/peers/quix_streams.py")]


def run_to_end(*arguments: object, cores: int = 1) -> tuple[float, float]:
    """The CPU seconds and the wall seconds of a threadsift command."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", allowed, str(BINARY), *map(str, arguments)]
    before, started = children_cpu_seconds(), time.monotonic()
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)
    return children_cpu_seconds() - before, time.monotonic() - started


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Api:
    """A daemon's HTTP interface, as its operator."""

    address: str
    token: str

    def request(self, path: str, events: str | None = None) -> str:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Cookie": f"threadsift={self.token}",
            "Content-Type": "application/x-ndjson",
        }
        request = Request(
            f"http://{self.address}{path}", events.encode() if events else None, headers
        )
        with build_opener(ProxyHandler({})).open(request) as response:
            return str(response.read().decode())

    def milliseconds(self, path: str, events: str | None = None) -> float:
        started = time.monotonic()
        self.request(path, events)
        return (time.monotonic() - started) * 1000

    def metric(self, name: str) -> float:
        return float(self.request("/metrics").split(f"\nthreadsift_{name} ")[1].split()[0])


@dataclass
class Running:
    process: psutil.Process
    log: Path

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return float(times.user + times.system)

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """For writing its input, so that every system meets the same backlog."""
        self.process.suspend()
        try:
            yield
        finally:
            self.process.resume()

    def api(self) -> Api:
        """Waits until threadsift is ready."""
        self.wait_until(lambda: "INFO ready" in self.log.read_text(), pause=0.01)
        address = re.findall(r"http=(\S+)", self.log.read_text())[0]
        return Api(address, (self.log.parent / "state/admin-token").read_text().strip())

    def wait_until(self, condition: Callable[[], bool], pause: float = 0.05) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.process.status() == psutil.STATUS_ZOMBIE or time.monotonic() > deadline:
                raise RuntimeError(
                    f"the system stopped or stalled:\n{self.log.read_text()[-4000:]}"
                )
            time.sleep(pause)


class Site:
    def __init__(self, brokers: str, directory: Path) -> None:
        self.brokers, self.directory = brokers, directory
        self.group = f"bench-{uuid.uuid4().hex[:8]}"
        config = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(config)
        topics = [NewTopic(f"{self.group}.{name}", PARTITIONS) for name in ("posts", "alerts")]
        for created in self.admin.create_topics(topics).values():
            created.result()
        self.producer = Producer(
            config
            | {
                "partitioner": "murmur2_random",
                "compression.type": "lz4",
                "enable.idempotence": True,
            }
        )
        self.consumer = Consumer(config | {"group.id": self.group, "enable.auto.commit": False})
        self.sent = 0

    def partitions(self, name: str) -> list[TopicPartition]:
        return [TopicPartition(f"{self.group}.{name}", number, 0) for number in range(PARTITIONS)]

    def send(self, posts: Iterable[Post]) -> None:
        for post in posts:
            self.producer.produce(f"{self.group}.posts", json.dumps(post), post["thread_id"])
            self.sent += 1
            if self.sent % 10_000 == 0:
                self.producer.flush()
        self.producer.flush()

    def changelog_bytes(self) -> tuple[int, int]:
        """What threadsift has written, and what that takes on the broker's disk."""
        (topic,) = (name for name in self.topics() if name.endswith("changelog"))
        self.consumer.assign([TopicPartition(topic, number, 0) for number in range(PARTITIONS)])
        written = 0
        while records := self.consumer.consume(10_000, 2):
            written += sum(len(record.key() or b"") + len(record) for record in records)
        segments = Path(os.environ["KAFKA_NODE"]).glob(f"data/{topic}-*/*.log")
        return written, sum(segment.stat().st_size for segment in segments)

    def topics(self) -> list[str]:
        return [name for name in self.admin.list_topics().topics if self.group in name]

    def caught_up(self) -> bool:
        committed = self.consumer.committed(self.partitions("posts"), PATIENCE)
        return sum(max(0, partition.offset) for partition in committed) >= self.sent

    @contextmanager
    def run(self, command: Command) -> Iterator[Running]:
        log = self.directory / "log"
        with (
            log.open("w") as output,
            subprocess.Popen(command(self), stdout=output, stderr=output) as process,
        ):
            try:
                yield Running(psutil.Process(process.pid), log)
            finally:
                process.terminate()


def send_backlog(site: Site, system: Running, posts: list[Post]) -> None:
    with system.frozen():
        site.send(posts)


@contextmanager
def new_site(brokers: str) -> Iterator[Site]:
    with TemporaryDirectory() as directory:
        site = Site(brokers, Path(directory))
        try:
            yield site
        finally:
            site.consumer.close()
            for deleted in site.admin.delete_topics(site.topics()).values():
                deleted.result()
