"""A forum's history, as training input or as a test."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..binary import threadsift
from .dataset import ABSENT, Dataset


@dataclass(frozen=True)
class History:
    files: Sequence[Path]
    part: str = "0..100"
    """Hundredths of the threads."""

    def dataset(self, *options: object) -> Dataset:
        with TemporaryDirectory() as scratch:
            path = Path(scratch) / "dataset.safetensors"
            threadsift("dataset", *self.files, "--part", self.part, "--output", path, *options)
            return Dataset.read(path)

    def labelled_dataset(self, *options: object) -> Dataset:
        dataset = self.dataset(*options)
        known = dataset.rows.helpful != ABSENT
        if not {0, 1} <= set(dataset.rows.helpful.unique().tolist()):
            raise SystemExit(
                "training needs `votes` on replies, and some above their topic's 80th percentile; "
                "or else `helpful`, true on some and false on others"
            )
        return dataset if known.all() else dataset.where(known)

    def measure(self, model: Path, *options: object) -> dict[str, Any]:
        """The report of `threadsift eval`."""
        arguments = [*self.files, "--part", self.part, *using(model), *options]
        report: dict[str, Any] = json.loads(threadsift("eval", "--json", *arguments))
        return report


def using(model: Path) -> list[str]:
    return ["--set", f"model.helpfulness={model}"]
