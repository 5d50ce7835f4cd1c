"""Completes a Model with the pooling, window and prompts that its own files state."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from citewell.v1.models_pb2 import (
    POOLING_CLS,
    POOLING_MEAN,
    POOLING_UNSPECIFIED,
    PROVIDER_ONNX,
    Model,
    Pooling,
)
from citewell_common.models.failures import ModelFailure
from citewell_common.onnx_files import BUILT_IN_EMBEDDER
from citewell_retrieval.models.local.files import (
    UnusableModel,
    fetch_settings,
    find_fetched_settings,
    read_json,
)
from citewell_retrieval.models.local.modules import find_modules

_MIN_WINDOW_TOKENS = 128  # the least that a Model may state
_MAX_WINDOW_TOKENS = 8192  # a tokenizer that knows no limit states an enormous one
# By their names in sentence-transformers, then and now. Vectors are scaled to length 1, so the means agree.
_POOLINGS = {
    "cls": POOLING_CLS,
    "cls_token": POOLING_CLS,
    "mean": POOLING_MEAN,
    "mean_tokens": POOLING_MEAN,
    "mean_sqrt_len_tokens": POOLING_MEAN,
}
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


async def with_own_settings(model: Model, *, download: bool = True) -> Model:
    """Return the model with its unset fields filled in. Raises `ModelFailure`."""
    if model.provider != PROVIDER_ONNX or model.model == BUILT_IN_EMBEDDER:
        return model
    try:
        return await asyncio.to_thread(
            _complete, model, fetch_settings if download else find_fetched_settings
        )
    except UnusableModel as error:
        raise ModelFailure(model, f"can't be run ({str(error)[:300]})", retryable=False) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelFailure(model, f"has settings that can't be read ({error!r})", retryable=False) from error


def _complete(model: Model, find_folder: Callable[[str], Path | None]) -> Model:
    folder = find_folder(model.model)
    if folder is None:
        return model
    query_prefix, document_prefix = _read_prompts(folder)
    completed = Model(
        pooling=model.pooling or _read_pooling(folder),
        max_input_tokens=_read_window(folder),
        query_prefix=query_prefix,
        document_prefix=document_prefix,
    )
    completed.MergeFrom(model)
    return completed


def _read_pooling(folder: Path) -> "Pooling.ValueType":
    module = next((each for each in find_modules(folder) if each.kind == "Pooling"), None)
    if module is None:
        return POOLING_UNSPECIFIED
    config = read_json(module.folder / "config.json", if_missing={})
    flagged = [key.removeprefix("pooling_mode_") for key in config if key.startswith("pooling_mode_")]
    modes = config.get("pooling_mode") or [each for each in flagged if config[f"pooling_mode_{each}"]]
    mode = modes if isinstance(modes, str) else " and ".join(modes or ["mean"])
    if not config.get("include_prompt", True):
        mode += " without the prompt"
    if mode not in _POOLINGS:
        raise UnusableModel(f"its pooling, {mode}, is not supported; only mean and cls are")
    return _POOLINGS[mode]


def _read_window(folder: Path) -> int | None:
    trained = read_json(folder / "sentence_bert_config.json", if_missing={}).get("max_seq_length")
    tokens = trained or read_json(folder / "tokenizer_config.json", if_missing={}).get("model_max_length")
    if not tokens or tokens > _MAX_WINDOW_TOKENS:
        return None
    return max(int(tokens), _MIN_WINDOW_TOKENS)


def _read_prompts(folder: Path) -> tuple[str, str]:
    """Return what goes before a query, and what goes before a passage."""
    config = read_json(folder / "config_sentence_transformers.json", if_missing={})
    prompts = config.get("prompts") or {}
    default = prompts.get(config.get("default_prompt_name")) or ""
    for_documents = (prompts[name] for name in _DOCUMENT_PROMPTS if prompts.get(name))
    return prompts.get("query") or default, next(for_documents, default)
