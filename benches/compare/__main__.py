import argparse
import json
from pathlib import Path

from compare import breadth, offline, posts, state, streaming
from compare.offline import RATE
from compare.report import ratio, table
from compare.systems import MODEL

PARTS = ("throughput", "latency", "replay", "breadth", "idle", "changelog", "state")
PEERS = ("Kafka Streams", "Quix Streams")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="benches/run", description="Measures threadsift beside its peers."
    )
    parser.add_argument("files", nargs="+", type=Path, help="events, plain or zstd")
    parser.add_argument("--brokers", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1_000_000, help="for the state part")
    args = parser.parse_args()
    brokers, parts, source = args.brokers, args.only or PARTS, posts.read(args.files)

    if "throughput" in parts:
        threshold = json.loads((MODEL / "manifest.json").read_text())["threshold"]
        rows = table(
            "Through Kafka", args.runs, lambda: streaming.throughput(brokers, source, threshold)
        )
        for name in ("threadsift", "threadsift with summaries"):
            ratio(
                f"{name}, against the faster peer",
                rows[name][RATE] / max(rows[peer][RATE] for peer in PEERS),
            )
        ratio(
            "peak memory against Kafka Streams",
            rows["threadsift with summaries"]["peak MiB"] / rows[PEERS[0]]["peak MiB"],
        )
    if "latency" in parts:
        rows = table(
            "Post to committed alert", args.runs, lambda: streaming.latency(brokers, source)
        )
        ratio(
            "p99 against the better peer",
            rows["threadsift"]["p99 ms"] / min(rows[peer]["p99 ms"] for peer in PEERS),
        )
    if "replay" in parts:
        rows = table("Without Kafka", args.runs, lambda: offline.replays(source))
        alerts, one, two, _, inference, published = rows.values()
        ratio("replay against the published model", one[RATE] / published[RATE])
        ratio("alerts only, against tokenising and inference", alerts[RATE] / inference[RATE])
        ratio("two cores against one", one["wall seconds"] / two["wall seconds"])
    if "breadth" in parts:
        table("Shape and interface", 1, lambda: breadth.interfaces(brokers, source))
    if "changelog" in parts:
        table("Changelog", 1, lambda: state.changelog(brokers, source))
    if "idle" in parts:
        table("Idle", 1, lambda: state.idle(brokers))
    if "state" in parts:
        few, many = table(
            "State", 1, lambda: state.many_threads(brokers, source, args.threads)
        ).values()
        ratio(
            "cost per post with ten times the threads",
            many["CPU µs per post"] / few["CPU µs per post"],
        )


main()
