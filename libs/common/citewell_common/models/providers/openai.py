"""OpenAI itself, through the Responses API, and the servers that copy its Chat Completions API."""

import re
from collections.abc import Callable

from openai import AsyncOpenAI
from pydantic_ai import models
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider
from pydantic_ai.providers.alibaba import AlibabaProvider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.fireworks import FireworksProvider
from pydantic_ai.providers.moonshotai import MoonshotAIProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.providers.together import TogetherProvider
from pydantic_ai.providers.vllm import VLLMProvider

from citewell.v1 import models_pb2
from citewell.v1.models_pb2 import Model, ServerProfile
from citewell_common.models.endpoints import endpoint_of, profile_of
from citewell_common.models.http import NO_KEY, shared_http
from citewell_common.models.joining import join_tokens
from citewell_common.models.json_requests import get_json
from citewell_common.models.providers.openai_chat import CompatibleChatModel

_PROVIDER_BY_PROFILE: dict[ServerProfile.ValueType, Callable[..., Provider[AsyncOpenAI]]] = {
    models_pb2.SERVER_PROFILE_OLLAMA: OllamaProvider,
    models_pb2.SERVER_PROFILE_VLLM: VLLMProvider,
    models_pb2.SERVER_PROFILE_DEEPSEEK: DeepSeekProvider,
    models_pb2.SERVER_PROFILE_TOGETHER: TogetherProvider,
    models_pb2.SERVER_PROFILE_FIREWORKS: FireworksProvider,
    models_pb2.SERVER_PROFILE_MOONSHOT: MoonshotAIProvider,
    models_pb2.SERVER_PROFILE_ALIBABA: AlibabaProvider,
}
_OPENAI_MODEL = re.compile(r"(.*/)?(gpt-\d|o\d|chatgpt)")
_DEEPSEEK_HOSTED_MODEL = re.compile(r"deepseek-(chat|reasoner)$")  # its open weights have other names


def build_chat_client(model: Model) -> models.Model[AsyncOpenAI]:
    profile = profile_of(model)
    client = _build_sdk_client(model)
    if profile == models_pb2.SERVER_PROFILE_OPENAI or endpoint_of(model).has_responses_api:
        return build_responses_client(model, OpenAIProvider(openai_client=client))
    # OpenRouter has its own form of signed reasoning. That client takes only names such as `openai/gpt-5`.
    if profile == models_pb2.SERVER_PROFILE_OPENROUTER and "/" in model.model:
        return OpenRouterModel(model.model, provider=OpenRouterProvider(openai_client=client))
    if profile in _PROVIDER_BY_PROFILE:
        return build_completions_client(model, _PROVIDER_BY_PROFILE[profile](openai_client=client))
    # The server is unknown. It may be a proxy, so the model's name is the best sign of what is behind it.
    if _DEEPSEEK_HOSTED_MODEL.match(model.model):
        return build_completions_client(model, DeepSeekProvider(openai_client=client))
    # Every server knows `max_tokens`, but OpenAI's reasoning models refuse it.
    is_azure = ".azure.com" in model.base_url or bool(endpoint_of(model).azure_api_version)
    may_be_openais = is_azure or bool(_OPENAI_MODEL.match(model.model))
    overrides = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=may_be_openais)
    return build_completions_client(model, OpenAIProvider(openai_client=client), overrides)


def build_responses_client(model: Model, provider: Provider[AsyncOpenAI]) -> OpenAIResponsesModel:
    """Nothing is stored at the provider, so reasoning comes back encrypted and is sent with the next step."""
    profile = OpenAIModelProfile()
    if model.reasoning_effort:  # so it reasons, even if its name is not known
        profile = OpenAIModelProfile(supports_thinking=True, openai_supports_encrypted_reasoning_content=True)
    settings = OpenAIResponsesModelSettings(openai_store=False)
    return OpenAIResponsesModel(model.model, provider=provider, profile=profile, settings=settings)


def build_completions_client(
    model: Model, provider: Provider[AsyncOpenAI], overrides: OpenAIModelProfile | None = None
) -> CompatibleChatModel:
    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    profile.update(overrides or {})
    if model.reasoning_effort:  # so it reasons, even if its name is not known
        profile["supports_thinking"] = True
    return CompatibleChatModel(model.model, provider=provider, profile=profile)


async def list_models(model: Model) -> list[str]:
    reply = await get_json(model, f"{endpoint_of(model).url}/models")
    entries = reply if isinstance(reply, list) else reply["data"]  # Together sends a bare list
    return [entry["id"] for entry in entries or ()]  # Ollama sends null when it has none


def _build_sdk_client(model: Model) -> AsyncOpenAI:
    endpoint = endpoint_of(model)
    headers = dict(model.headers)
    if endpoint.azure_api_version and model.api_key:
        headers.setdefault("api-key", model.api_key)
    return AsyncOpenAI(
        base_url=endpoint.url,
        api_key=model.api_key or NO_KEY,
        default_query=endpoint.query,
        default_headers=headers,
        max_retries=0,
        http_client=shared_http(join_tokens),
    )
