"""Writes a model directory: two ONNX graphs, a tokenizer and a manifest."""

import io
import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

FORMAT = 1
OPSET = 18


class ByteEmbedding(nn.Module):
    """A table of vectors stored at one byte a value. Rows come out as 32-bit floats."""

    values: Tensor
    scales: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        scales = table.detach().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        self.register_buffer("values", (table.detach() / scales).round().to(torch.int8))
        self.register_buffer("scales", scales)

    def forward(self, tokens: Tensor) -> Tensor:
        lookup = nn.functional.embedding
        return lookup(tokens, self.values).float() * lookup(tokens, self.scales)

    def total(self, tokens: Tensor) -> Tensor:
        """The sum of each row's vectors. One product both scales and adds them."""
        lookup = nn.functional.embedding
        scales = lookup(tokens, self.scales).transpose(1, 2)
        return (scales @ lookup(tokens, self.values).float()).squeeze(1)

    def table(self) -> Tensor:
        return self.values.float() * self.scales


def to_onnx(
    network: nn.Module,
    example: Mapping[str, Tensor],
    outputs: Sequence[str],
    free_axes: Mapping[str, Sequence[str]],
    *,
    keep_names: bool = False,
) -> bytes:
    """Traces `network` on `example`, whose tensors are its positional arguments by input name.

    `free_axes` names the leading axes of each input whose length varies. With `keep_names`, the
    graph holds the weights as the network names them, so that they can be read back.
    """
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but only it keeps a recurrent layer's length free.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes={name: dict(enumerate(axes)) for name, axes in free_axes.items()},
            opset_version=OPSET,
            do_constant_folding=not keep_names,
            dynamo=False,
        )
    return graph.getvalue()


def encoder_to_onnx(encoder: nn.Module, *, keep_names: bool = False) -> bytes:
    """For a network from `tokens` (rows by length, padded with 0) to one `vector` a row."""
    example = {"tokens": torch.tensor([[5, 6, 7], [8, 9, 0]])}
    return to_onnx(
        encoder, example, ["vector"], {"tokens": ["rows", "length"]}, keep_names=keep_names
    )


def write_model_directory(
    directory: Path,
    *,
    task: str,
    name: str,
    manifest: Mapping[str, object],
    tokenizer: Path,
    encoder: bytes,
    head: bytes,
) -> None:
    """`manifest` holds the fields that are particular to `task`."""
    directory.mkdir(parents=True, exist_ok=True)
    fields = {"format": FORMAT, "task": task, "name": name, **manifest}
    (directory / "manifest.json").write_text(json.dumps(fields, indent=2) + "\n")
    (directory / "tokenizer.json").write_bytes(tokenizer.read_bytes())
    (directory / "encoder.onnx").write_bytes(encoder)
    (directory / "head.onnx").write_bytes(head)
