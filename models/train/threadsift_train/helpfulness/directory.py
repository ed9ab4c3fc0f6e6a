"""Writes a helpfulness network as a model directory, and reads the default kind back."""

import json
from pathlib import Path

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor

from ..export import encoder_to_onnx, to_onnx, write_model_directory
from .dataset import Dataset
from .encoder import Encoder
from .head import Head
from .network import ALERT_RATE, Inputs, Network, Verdicts


def choose_threshold(network: Network, dataset: Dataset, alert_rate: float) -> float:
    """The score that this share of the replies reach, in a sample where no topic dominates."""
    sample = dataset.where(dataset.rows.is_untouched()).at_most_per_topic(3000)
    return round(float(network.judge(sample).score.quantile(1 - alert_rate)), 3)


def save(
    network: Network,
    dataset: Dataset,
    directory: Path,
    name: str,
    tokenizer: Path,
    alert_rate: float = ALERT_RATE,
) -> None:
    """The threshold is set on `dataset`."""
    rows = dataset.rows[torch.arange(2)]
    vectors = network.eval().encoder(dataset.tokens[:2]).detach()
    example = Inputs.gather(rows, vectors, vectors[:, None].expand(-1, rows.earlier.shape[1], -1))
    axes = {name: ["rows"] for name in Inputs._fields}
    axes |= {
        "window": ["rows", "k"],
        "window_mask": ["rows", "k"],
        "comparisons": ["rows", "posts"],
    }
    reads_figures = isinstance(network.head, Head)
    write_model_directory(
        directory,
        task="helpfulness",
        name=name,
        manifest={
            "k": dataset.k,
            "threshold": choose_threshold(network, dataset, alert_rate),
            "max_tokens": dataset.tokens.shape[1],
            "features": dataset.names.features if reads_figures else [],
            "comparisons": dataset.names.comparisons if reads_figures else [],
        },
        tokenizer=tokenizer,
        encoder=encoder_to_onnx(network.encoder, keep_names=True),
        head=to_onnx(network.head, example._asdict(), Verdicts._fields, axes, keep_names=True),
    )


def load(directory: Path) -> tuple[Encoder, Head]:
    """The ONNX files hold every weight by name, so no checkpoint is kept beside them."""
    manifest = json.loads((directory / "manifest.json").read_text())
    tables = _weights(directory / "encoder.onnx")
    if "style.values" not in tables:
        raise SystemExit(f"{directory} does not have the default model's architecture")
    encoder = Encoder(tables["meaning.values"].float(), tables["style.values"].float())
    encoder.load_state_dict(tables)
    head = Head(manifest["features"], manifest["comparisons"])
    head.load_state_dict(_weights(directory / "head.onnx"))
    return encoder, head


def _weights(graph: Path) -> dict[str, Tensor]:
    return {w.name: torch.tensor(to_array(w)) for w in onnx.load(graph).graph.initializer}
