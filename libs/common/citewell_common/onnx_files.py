"""The files of the built-in models. Local mode fetches them ahead of time, to show progress."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from citewell.errors import Unavailable

BUILT_IN_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
BUILT_IN_ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

# Once it is cached, a fixed revision needs no network.
_REVISIONS = {
    BUILT_IN_EMBEDDER: "751bff37182d3f1213fa05d7196b954e230abad9",
    BUILT_IN_ENTAILMENT_MODEL: "a150876415327c80daeff35ca6f68f5ed8cf5c24",
}


def onnx_files() -> tuple[Path, Path]:
    """Return the embedder's weights and its tokenizer."""
    return _fetch(BUILT_IN_EMBEDDER, "onnx/model_quantized.onnx"), _fetch(BUILT_IN_EMBEDDER, "tokenizer.json")


def entailment_files() -> tuple[Path, Path]:
    """Return the entailment model's weights and its tokenizer. Its config.json is beside them."""
    model = BUILT_IN_ENTAILMENT_MODEL
    _fetch(model, "config.json")
    return _fetch(model, "model.safetensors"), _fetch(model, "tokenizer.json")


def _fetch(model: str, name: str) -> Path:
    try:
        return Path(hf_hub_download(model, name, revision=_REVISIONS[model]))
    except (OSError, ValueError) as error:
        raise Unavailable(f"can't get the model {model}: {error}") from error
