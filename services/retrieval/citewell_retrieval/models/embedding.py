"""Turns texts and pictures into vectors of length 1."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citewell.v1.models_pb2 import PROVIDER_BEDROCK, PROVIDER_GOOGLE, PROVIDER_ONNX, PROVIDER_VERTEX, Model
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.models.onnx import run_onnx
from citewell_retrieval.models.remote import InputType, embed_with_sdk, post

Vectors = NDArray[np.float16]  # one a row

_REMOTE_BATCH = 32  # the most that Hugging Face's server takes by default
_LOCAL_BATCH = 256  # enough to keep all cores busy
_PROVIDERS_WITH_OWN_PROTOCOL = (PROVIDER_BEDROCK, PROVIDER_GOOGLE, PROVIDER_VERTEX)


def batch_size(model: Model) -> int:
    return _LOCAL_BATCH if model.provider == PROVIDER_ONNX else _REMOTE_BATCH


async def embed_queries(model: Model, queries: Sequence[str]) -> Vectors:
    return await _embed(model, [model.query_prefix + query for query in queries], "query", urgent=True)


async def embed_passages(model: Model, texts: Sequence[str]) -> Vectors:
    inputs = [model.document_prefix + text for text in texts]
    size = batch_size(model)
    batches = (inputs[start : start + size] for start in range(0, len(inputs), size))
    return np.concatenate([await _embed(model, batch, "document", urgent=False) for batch in batches])


async def embed_picture(model: Model, jpeg: bytes, *, urgent: bool) -> Vectors:
    return await _embed(model, [{"image": base64.b64encode(jpeg).decode()}], "document", urgent=urgent)


async def _embed(model: Model, inputs: list[Any], input_type: InputType, *, urgent: bool) -> Vectors:
    if model.provider == PROVIDER_ONNX:
        vectors = await run_onnx(model, inputs, urgent=urgent)
    elif model.provider in _PROVIDERS_WITH_OWN_PROTOCOL:
        vectors = np.array(await embed_with_sdk(model, inputs, input_type, urgent=urgent), np.float32)
    else:
        vectors = await post(model, "embeddings", {"input": inputs}, _vectors_in, urgent=urgent)
    if vectors.ndim != 2 or len(vectors) != len(inputs) or not np.isfinite(vectors).all():
        raise ModelFailure(model, "didn't give one vector of numbers for each input", retryable=False)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float16)


def _vectors_in(reply: Any) -> NDArray[np.float32]:
    items = sorted(reply["data"], key=lambda item: dict(item).get("index", 0))
    return np.array([item["embedding"] for item in items], np.float32)
