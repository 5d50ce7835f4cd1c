"""The files of an ONNX model. Local mode fetches the built-in embedder's ahead of time, to show progress."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError

from citewell.errors import Unavailable

BUILT_IN_EMBEDDER = "Xenova/all-MiniLM-L6-v2"

_REVISIONS = {
    BUILT_IN_EMBEDDER: "751bff37182d3f1213fa05d7196b954e230abad9"
}  # once cached, it needs no network
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


def onnx_files(source: str = BUILT_IN_EMBEDDER) -> tuple[Path, Path]:
    """The model and its tokenizer, from a folder's absolute path or a name on Hugging Face."""
    try:
        return _first(source, _MODEL_FILES), _first(source, ("tokenizer.json",))
    except (OSError, ValueError) as error:
        raise Unavailable(f"can't get the model {source}: {error}") from error


def _first(source: str, names: tuple[str, ...]) -> Path:
    for name in names:
        if not Path(source).is_absolute():
            with suppress(RemoteEntryNotFoundError):
                return Path(hf_hub_download(source, name, revision=_REVISIONS.get(source)))
        elif Path(source, name).is_file():
            return Path(source, name)
    raise FileNotFoundError(f"it has no {' or '.join(names)}")
