"""The scoring job in Quix Streams, which hands over one record at a time.

Arguments: brokers, group, model directory, state directory, threshold, "tuned" or "default".
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
from quixstreams import Application, State
from quixstreams.state.rocksdb import RocksDBOptions

from compare.model import Floats, Model


def main(
    brokers: str, group: str, directory: str, state_dir: str, threshold: str, mode: str
) -> None:
    model = Model(Path(directory))

    def score(post: dict[str, Any], state: "State[str, Floats]") -> list[dict[str, Any]]:
        text = f"{post['title']}\n{post['body']}" if post.get("title") else post["body"]
        vector = model.encode(model.pad(model.tokenise([text])))
        if post.get("original"):
            state.set("thread", vector)
            return []
        # The opening post's vector, then the last k replies'.
        thread = state.get("thread", np.zeros_like(vector))
        state.set(
            "thread", np.concatenate([thread[:1], np.concatenate([thread[1:], vector])[-model.k :]])
        )
        value = float(model.score(model.head_inputs(vector, thread))[0])
        alert = {"post_id": post["post_id"], "thread_id": post["thread_id"], "score": value}
        return [alert | {"excerpt": text[:300]}] if value >= float(threshold) else []

    app = Application(
        broker_address=brokers,
        consumer_group=group,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        state_dir=state_dir,
        rocksdb_options=RocksDBOptions(dumps=pickle.dumps, loads=pickle.loads),
        producer_extra_config={"compression.type": "lz4"} if mode == "tuned" else {},
        loglevel="WARNING",
    )
    posts = app.dataframe(app.topic(f"{group}.posts"))
    posts.apply(score, stateful=True, expand=True).to_topic(app.topic(f"{group}.alerts"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
