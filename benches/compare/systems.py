"""Starts a system on Kafka topics of its own, feeds it, and reads what it has cost."""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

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


@contextmanager
def new_site(brokers: str) -> Iterator[Site]:
    with TemporaryDirectory() as directory:
        site = Site(brokers, Path(directory))
        try:
            yield site
        finally:
            site.consumer.close()
            own = [name for name in site.admin.list_topics().topics if site.group in name]
            for deleted in site.admin.delete_topics(own).values():
                deleted.result()
