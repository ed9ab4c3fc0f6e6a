"""Static word vectors distilled from MiniLM, and the tokenizer whose ids index them."""

import json
import os
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
PADDING = 0


def cache_directory() -> Path:
    """Where slow, reproducible results are kept."""
    directory = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "threadsift"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def tokenizer_file() -> Path:
    """MiniLM's `tokenizer.json`."""
    return Path(hf_hub_download(TEACHER, "tokenizer.json"))


def quick_tokenizer_file() -> Path:
    """The same, at half the cost. It leaves accents on, and control characters to the cleaner."""
    tokenizer = json.loads(tokenizer_file().read_text(encoding="utf-8"))
    tokenizer["normalizer"] |= {"clean_text": False, "strip_accents": False}
    path = cache_directory() / "quick-tokenizer.json"
    path.write_text(json.dumps(tokenizer, separators=(",", ":")))
    return path


def word_vectors(dimension: int) -> Tensor:
    """One row for each token id: its first principal components, with a mean square of 1."""
    vectors = _teacher_vectors()
    if not 0 < dimension <= vectors.shape[1]:
        raise ValueError(f"word vectors have 1 to {vectors.shape[1]} dimensions, not {dimension}")
    vectors = vectors - vectors.mean(0)
    _, axes = torch.linalg.eigh(vectors.T @ vectors)
    reduced: Tensor = vectors @ axes.flip(1)[:, :dimension]
    reduced[PADDING] = 0
    return reduced / reduced.square().mean().sqrt()


def _teacher_vectors() -> Tensor:
    path = cache_directory() / "minilm-word-vectors.safetensors"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        save_file({"vectors": _embed_each_token()}, partial)
        partial.replace(path)
    return load_file(path)["vectors"]


@torch.no_grad()
def _embed_each_token() -> Tensor:
    """MiniLM's sentence embedding of every token on its own."""
    from transformers import AutoModel, AutoTokenizer  # Slow to import, and rarely needed.

    tokenizer, model = AutoTokenizer.from_pretrained(TEACHER), AutoModel.from_pretrained(TEACHER)
    sentences = torch.tensor(
        [[tokenizer.cls_token_id, token, tokenizer.sep_token_id] for token in range(len(tokenizer))]
    )
    batches = tqdm(sentences.split(512), desc="Distilling word vectors", disable=None)
    return torch.cat([model(input_ids=batch).last_hidden_state.mean(1) for batch in batches])
