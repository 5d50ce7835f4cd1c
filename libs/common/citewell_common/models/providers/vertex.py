"""Vertex AI, which serves Gemini in Google's protocol and Claude in Anthropic's."""

import asyncio
import json
import re
from typing import Any

import google.auth
from google.auth import jwt
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError
from google.genai import Client
from pydantic_ai import models
from pydantic_ai.embeddings.google import GoogleEmbeddingModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from citewell.v1.models_pb2 import Model
from citewell_common.models.failures import ModelFailure
from citewell_common.models.http import shared_http
from citewell_common.models.providers.google import build_http_options, fetch_model_entries
from citewell_common.models.workload_identity import NoCredentials, require_workload_identity

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_API_VERSION = "v1beta1"
_MULTI_REGIONS = ("us", "eu")


def build_chat_client(model: Model) -> models.Model[Any]:
    if model.model.startswith("claude"):
        return _build_claude_client(model)
    return GoogleModel(model.model, provider=GoogleCloudProvider(client=_build_sdk_client(model)))


def build_embedding_client(model: Model) -> GoogleEmbeddingModel:
    return GoogleEmbeddingModel(model.model, provider=GoogleCloudProvider(client=_build_sdk_client(model)))


async def list_models(model: Model) -> list[str]:
    client = await asyncio.to_thread(_build_sdk_client, model)
    return [entry.name.rpartition("/")[2] for entry in await fetch_model_entries(model, client) if entry.name]


def _build_sdk_client(model: Model) -> Client:
    options = build_http_options(model, _url(model), _API_VERSION)
    if not _has_api_key(model):
        credentials, project = _authenticate(model)
        return Client(
            vertexai=True,
            credentials=credentials,
            project=project,
            location=_region(model),
            http_options=options,
        )
    if not model.project:  # Google calls this express mode
        return Client(vertexai=True, api_key=model.api_key, http_options=options)
    return Client(
        vertexai=True,
        api_key=model.api_key,
        project=model.project,
        location=_region(model),
        http_options=options,
    )


def _build_claude_client(model: Model) -> models.Model[Any]:
    from anthropic import AsyncAnthropicVertex
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    if _has_api_key(model):
        cause = "needs a service account's key or the workload identity, since Claude takes no API key"
        raise ModelFailure(model, cause, retryable=False)
    credentials, project = _authenticate(model)
    client = AsyncAnthropicVertex(
        base_url=f"{_url(model)}/v1",
        region=_region(model),
        project_id=project,
        credentials=credentials,
        default_headers=dict(model.headers),
        max_retries=0,
        http_client=shared_http(),
    )
    return AnthropicModel(model.model, provider=AnthropicProvider(anthropic_client=client))


def _has_api_key(model: Model) -> bool:
    """Return whether `api_key` holds an API key, and not a service account's JSON."""
    return bool(model.api_key) and not model.api_key.startswith("{")


def _authenticate(model: Model) -> tuple[Credentials, str]:
    """Return the credentials and the project."""
    if not model.api_key:
        require_workload_identity(model, _url(model))
        if not model.project:
            raise ModelFailure(model, "needs a project", retryable=False)
        return _WorkloadCredentials(model), model.project
    try:
        key = json.loads(model.api_key)
        return _SelfSignedCredentials(key), model.project or key["project_id"]
    except (GoogleAuthError, LookupError, TypeError, ValueError) as error:
        cause = "has an api_key that is not a service account's whole JSON key"
        raise ModelFailure(model, cause, retryable=False) from error


class _SelfSignedCredentials(Credentials):
    """A service account's token, which is signed here. So no address that its key names is ever opened."""

    def __init__(self, key: dict[str, str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._jwt = jwt.Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
            key, audience=None, additional_claims={"scope": _SCOPE}
        )

    def refresh(self, request: Any) -> None:
        self._jwt.refresh(request)
        self.token = self._jwt.token.decode()  # the SDKs need text
        self.expiry = self._jwt.expiry


class _WorkloadCredentials(Credentials):
    """Google's Application Default Credentials, with their errors as a Model's."""

    def __init__(self, model: Model) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._model = model

    def refresh(self, request: Any) -> None:
        try:
            found, _ = google.auth.default(scopes=[_SCOPE], request=request)
            found.refresh(request)  # type: ignore[no-untyped-call]
        except GoogleAuthError as error:
            raise NoCredentials(self._model, error) from error
        self.token = found.token
        self.expiry = found.expiry


def _region(model: Model) -> str:
    return model.region or "global"


def _url(model: Model) -> str:
    if model.base_url:
        return re.sub(r"/v1(beta1)?$", "", model.base_url.rstrip("/"))  # the SDKs add it
    if model.region in _MULTI_REGIONS:
        return f"https://aiplatform.{model.region}.rep.googleapis.com"
    if _region(model) == "global":
        return "https://aiplatform.googleapis.com"
    return f"https://{model.region}-aiplatform.googleapis.com"
