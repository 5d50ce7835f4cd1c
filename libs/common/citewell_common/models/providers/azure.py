"""Azure OpenAI. A dated version is called through Chat Completions, unless the address names Responses."""

from functools import partial

from openai import AsyncAzureOpenAI, AsyncOpenAI
from pydantic_ai import models
from pydantic_ai.providers.azure import AzureProvider

from citewell.v1.models_pb2 import Model
from citewell_common.models.endpoints import azure_resource_url, endpoint_of
from citewell_common.models.http import shared_http
from citewell_common.models.joining import join_tokens
from citewell_common.models.json_requests import get_json
from citewell_common.models.providers.openai import build_completions_client, build_responses_client
from citewell_common.models.workload_identity import fetch_azure_token, require_workload_identity

_LISTING_API_VERSION = "2022-12-01"  # later versions list base models, and no deployments


def build_chat_client(model: Model) -> models.Model[AsyncOpenAI]:
    if not model.api_key:
        require_workload_identity(model, azure_resource_url(model))
    endpoint = endpoint_of(model)
    client = AsyncAzureOpenAI(
        base_url=endpoint.url,
        api_version=endpoint.azure_api_version,
        api_key=model.api_key or None,
        azure_ad_token_provider=None if model.api_key else partial(fetch_azure_token, model),
        default_query=endpoint.query,
        default_headers=dict(model.headers),
        max_retries=0,
        http_client=shared_http(join_tokens),
    )
    provider = AzureProvider(openai_client=client)
    if endpoint.has_responses_api:
        return build_responses_client(model, provider)
    return build_completions_client(model, provider)


async def list_models(model: Model) -> list[str]:
    url = f"{azure_resource_url(model)}/openai/deployments"
    reply = await get_json(model, url, {"api-version": _LISTING_API_VERSION})
    return [deployment["id"] for deployment in reply["data"]]
