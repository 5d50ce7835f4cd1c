"""A client for each provider. Each has a module here, which is imported at its first use: SDKs are large.

No SDK retries by itself, since a run does that durably. None is left to find a key or URL in the environment.
"""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from async_lru import alru_cache

from citewell.codec import enum_name
from citewell.v1.models_pb2 import PROVIDER_ONNX, Model, Provider
from citewell_common.models.failures import ModelFailure

if TYPE_CHECKING:
    from pydantic_ai import embeddings, models


class _ProviderModule(Protocol):
    def build_chat_client(self, model: Model) -> "models.Model[Any]": ...

    def build_embedding_client(self, model: Model) -> "embeddings.EmbeddingModel":
        """Only a provider that lacks OpenAI's `/embeddings` has this function."""

    async def list_models(self, model: Model) -> list[str]: ...


def cache_key(model: Model) -> bytes:
    """Return a key that changes with any of the Model's settings."""
    return model.SerializeToString(deterministic=True)


async def chat_client(model: Model) -> "models.Model[Any]":
    return await _cached_chat_client(cache_key(model))


async def embedding_client(model: Model) -> "embeddings.EmbeddingModel":
    return await _cached_embedding_client(cache_key(model))


async def list_models(model: Model) -> list[str]:
    """Return the names of the models at this Model's server."""
    module = await _import_provider(model)
    from citewell_common.models.provider_errors import translating_errors  # it too needs the SDKs

    with translating_errors(model):
        return await module.list_models(model)


@alru_cache(maxsize=256)
async def _cached_chat_client(key: bytes) -> "models.Model[Any]":
    model = Model.FromString(key)
    module = await _import_provider(model)
    return await asyncio.to_thread(module.build_chat_client, model)


@alru_cache(maxsize=256)
async def _cached_embedding_client(key: bytes) -> "embeddings.EmbeddingModel":
    model = Model.FromString(key)
    module = await _import_provider(model)
    return await asyncio.to_thread(module.build_embedding_client, model)


async def _import_provider(model: Model) -> _ProviderModule:
    if model.provider == PROVIDER_ONNX:
        raise ModelFailure(model, "is not a chat model, and has no server", retryable=False)
    name = f"{__name__}.{enum_name(Provider, model.provider)}"
    return cast(_ProviderModule, await asyncio.to_thread(import_module, name))
