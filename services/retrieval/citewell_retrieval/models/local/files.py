"""Finds a model's files, given a folder's absolute path or a name on Hugging Face."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from citewell.errors import Unavailable
from citewell_common.onnx_files import (
    BUILT_IN_EMBEDDER,
    BUILT_IN_ENTAILMENT_MODEL,
    entailment_files,
    onnx_files,
)

_SETTINGS = ("*config*.json", "modules.json")
_TOKENIZER = "tokenizer.json"
_MODULE_WEIGHTS = "*_Dense/model.safetensors"
# In the order of preference. A hub may hold many forms of one model, and only one is downloaded.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
    "model.safetensors",
)

disable_progress_bars()  # they would break the log's lines of JSON


class UnusableModel(Exception):
    """Its message tells an administrator what is wrong with the model's files."""


def describe_failure(error: Exception) -> str:
    """Say briefly why a model couldn't be loaded or run."""
    is_plain = isinstance(error, Unavailable | UnusableModel)
    cause = str(error) if is_plain else f"{type(error).__name__}: {error}"
    return cause[:300]


def find_model(source: str) -> tuple[Path, Path]:
    """Return the model's weights, and its tokenizer, which is in the folder that holds its settings."""
    if source == BUILT_IN_EMBEDDER:
        return onnx_files()
    if source == BUILT_IN_ENTAILMENT_MODEL:
        return entailment_files()
    for name in _WEIGHTS:
        # ONNX keeps weights of over 2 GB in a second file.
        folder = _fetch(source, [name, f"{name}_data", _TOKENIZER, _MODULE_WEIGHTS, *_SETTINGS])
        if not (folder / name).is_file():
            continue
        if not (folder / _TOKENIZER).is_file():
            raise UnusableModel(f"can't get the model {source}: it has no {_TOKENIZER}")
        return folder / name, folder / _TOKENIZER
    raise UnusableModel(f"can't get the model {source}: it has no {' or '.join(_WEIGHTS)}")


@cache
def fetch_settings(source: str) -> Path:
    """Return a folder with the model's settings, without downloading its weights."""
    return _fetch(source, _SETTINGS)


def find_fetched_settings(source: str) -> Path | None:
    """Return that folder if it is on this machine already."""
    if Path(source).is_absolute():
        return Path(source)
    try:
        return Path(snapshot_download(source, allow_patterns=list(_SETTINGS), local_files_only=True))
    except (LocalEntryNotFoundError, ValueError):
        return None


def read_json(path: Path, *, if_missing: Any) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else if_missing
    except (OSError, ValueError) as error:
        raise UnusableModel(f"its {path.name} can't be read: {error}") from error


def _fetch(source: str, patterns: Sequence[str]) -> Path:
    if Path(source).is_absolute():
        return Path(source)
    try:
        return Path(snapshot_download(source, allow_patterns=list(patterns)))
    except (OSError, ValueError) as error:
        raise UnusableModel(f"can't get the model {source}: {error}") from error
