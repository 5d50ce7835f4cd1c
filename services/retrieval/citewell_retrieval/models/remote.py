"""Calls to a server's embedder or reranker."""

import asyncio
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Literal, TypeVar

from citewell.v1.models_pb2 import Model
from citewell_common.models.failures import ModelFailure
from citewell_common.models.http import timeout_seconds
from citewell_common.models.json_requests import post_json
from citewell_common.models.providers import embedding_client
from citewell_retrieval.models.timeouts import query_seconds

T = TypeVar("T")

InputType = Literal["query", "document"]


async def post(model: Model, path: str, body: dict[str, Any], read: Callable[[Any], T], *, urgent: bool) -> T:
    reply = await post_json(model, path, {"model": model.model, **body}, _seconds(model, urgent))
    try:
        return read(reply)
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise ModelFailure(model, f"sent a reply that can't be read ({error!r})", retryable=False) from error


async def embed_with_sdk(
    model: Model, texts: Sequence[str], input_type: InputType, *, urgent: bool
) -> Sequence[Sequence[float]]:
    """Call a provider that has a protocol of its own, in which queries and documents are told apart."""
    # It is slow to import, and most collections never need it.
    errors = await asyncio.to_thread(import_module, "citewell_common.models.provider_errors")
    try:
        with errors.translating_errors(model):
            client = await embedding_client(model)
            async with asyncio.timeout(_seconds(model, urgent)):
                result = await client.embed(texts, input_type=input_type, settings={"truncate": True})
    except TimeoutError as error:
        raise ModelFailure(model, "did not answer in time", retryable=True) from error
    return result.embeddings


def _seconds(model: Model, urgent: bool) -> int:
    return query_seconds(model) if urgent else timeout_seconds(model)
