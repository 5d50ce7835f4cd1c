"""Anthropic's Messages API."""

import asyncio

from anthropic import AnthropicError, AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from citewell.v1.models_pb2 import Model
from citewell_common.models.http import NO_KEY, shared_http
from citewell_common.models.provider_errors import failure_for

_URL = "https://api.anthropic.com"


def build_chat_client(model: Model) -> AnthropicModel:
    return AnthropicModel(model.model, provider=AnthropicProvider(anthropic_client=_build_sdk_client(model)))


async def list_models(model: Model) -> list[str]:
    client = await asyncio.to_thread(_build_sdk_client, model)
    try:
        return [entry.id async for entry in client.models.list(limit=1000)]
    except AnthropicError as error:
        raise failure_for(model, error) from error


def _build_sdk_client(model: Model) -> AsyncAnthropic:
    return AsyncAnthropic(
        base_url=(model.base_url or _URL).rstrip("/").removesuffix("/v1"),  # the SDK adds it
        api_key=model.api_key or NO_KEY,
        default_headers=dict(model.headers),
        max_retries=0,
        http_client=shared_http(),
    )
