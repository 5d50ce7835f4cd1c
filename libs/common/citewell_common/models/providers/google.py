"""Google's Gemini API."""

import asyncio

from google.genai import Client, types
from google.genai.errors import APIError
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic_ai.embeddings.google import GoogleEmbeddingModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from citewell.v1.models_pb2 import PURPOSE_EMBEDDING, Model
from citewell_common.models.http import NO_KEY, shared_http, timeout_seconds
from citewell_common.models.provider_errors import failure_for

_URL = "https://generativelanguage.googleapis.com"
_API_VERSION = "v1beta"


def build_chat_client(model: Model) -> GoogleModel:
    return GoogleModel(model.model, provider=GoogleProvider(client=_build_sdk_client(model)))


def build_embedding_client(model: Model) -> GoogleEmbeddingModel:
    return GoogleEmbeddingModel(model.model, provider=GoogleProvider(client=_build_sdk_client(model)))


async def list_models(model: Model) -> list[str]:
    client = await asyncio.to_thread(_build_sdk_client, model)
    action = "embedContent" if model.purpose == PURPOSE_EMBEDDING else "generateContent"
    return [
        entry.name.removeprefix("models/")
        for entry in await fetch_model_entries(model, client)
        if entry.name and action in (entry.supported_actions or ())
    ]


async def fetch_model_entries(model: Model, client: Client) -> list[types.Model]:
    try:
        return [entry async for entry in await client.aio.models.list()]
    except APIError as error:
        raise failure_for(model, error) from error


def build_http_options(model: Model, url: str, api_version: str) -> HttpOptions:
    return HttpOptions(
        base_url=url,
        api_version=api_version,
        headers=dict(model.headers),
        timeout=timeout_seconds(model) * 1000,
        retry_options=HttpRetryOptions(attempts=1),
        httpx_async_client=shared_http(),
    )


def _build_sdk_client(model: Model) -> Client:
    url = (model.base_url or _URL).rstrip("/").removesuffix(f"/{_API_VERSION}")
    options = build_http_options(model, url, _API_VERSION)
    return Client(vertexai=False, api_key=model.api_key or NO_KEY, http_options=options)
