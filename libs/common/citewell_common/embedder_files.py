"""The files of the built-in embedder. Local mode fetches them ahead of time, to show progress."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from citewell.errors import Unavailable

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # with a commit given, cached files need no network


def embedder_files() -> tuple[Path, Path]:
    """The ONNX model and its tokenizer."""
    try:
        model, tokenizer = (
            Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION))
            for name in ("onnx/model_quantized.onnx", "tokenizer.json")
        )
    except OSError as error:
        raise Unavailable(f"can't download the embedder {_REPOSITORY}: {error}") from error
    return model, tokenizer
