"""The files of the built-in embedder. Local mode fetches them ahead of time, to show progress."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from citewell.errors import Unavailable

BUILT_IN_EMBEDDER = "Xenova/all-MiniLM-L6-v2"

_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # once cached, a fixed revision needs no network


def onnx_files() -> tuple[Path, Path]:
    """Return the model and its tokenizer."""
    return _fetch("onnx/model_quantized.onnx"), _fetch("tokenizer.json")


def _fetch(name: str) -> Path:
    try:
        return Path(hf_hub_download(BUILT_IN_EMBEDDER, name, revision=_REVISION))
    except (OSError, ValueError) as error:
        raise Unavailable(f"can't get the model {BUILT_IN_EMBEDDER}: {error}") from error
