"""Amazon Bedrock, through its Converse API."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import botocore.session
from anyio.to_thread import current_default_thread_limiter
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from pydantic_ai.embeddings.bedrock import BedrockEmbeddingModel
from pydantic_ai.models import StreamedResponse
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from citewell.v1.models_pb2 import PURPOSE_EMBEDDING, Model
from citewell_common.models.failures import ModelFailure
from citewell_common.models.http import NO_KEY, timeout_seconds
from citewell_common.models.provider_errors import failure_for
from citewell_common.models.workload_identity import NoCredentials, require_workload_identity

# The SDK blocks, so each reply holds a thread. AnyIO's own limit of 40 would make the other replies wait.
_MAX_CONCURRENT_REPLIES = 1000

_REGION_IN_URL = re.compile(r"\.([a-z]{2}(?:-[a-z]+)+-\d+)\.")
_DEFAULT_REGION = "us-east-1"  # for a gateway, whose address names none


class _ConverseModel(BedrockConverseModel):
    @asynccontextmanager
    async def request_stream(self, *arguments: Any, **options: Any) -> AsyncIterator[StreamedResponse]:
        current_default_thread_limiter().total_tokens = _MAX_CONCURRENT_REPLIES
        async with super().request_stream(*arguments, **options) as stream:
            yield stream


def build_chat_client(model: Model) -> BedrockConverseModel:
    client = _build_sdk_client(model, "bedrock-runtime")
    return _ConverseModel(model.model, provider=BedrockProvider(bedrock_client=client))


def build_embedding_client(model: Model) -> BedrockEmbeddingModel:
    client = _build_sdk_client(model, "bedrock-runtime")
    return BedrockEmbeddingModel(model.model, provider=BedrockProvider(bedrock_client=client))


async def list_models(model: Model) -> list[str]:
    try:
        return await asyncio.to_thread(_list_models, model)
    except (BotoCoreError, ClientError) as error:
        raise failure_for(model, error) from error


def _list_models(model: Model) -> list[str]:
    """Most recent models can be called only through an inference profile, so those are listed too."""
    client = _build_sdk_client(model, "bedrock")
    modality = "EMBEDDING" if model.purpose == PURPOSE_EMBEDDING else "TEXT"
    summaries = client.list_foundation_models(byOutputModality=modality)["modelSummaries"]
    names = [each["modelId"] for each in summaries if "ON_DEMAND" in each.get("inferenceTypesSupported", ())]
    suitable = {each["modelId"] for each in summaries}
    for page in client.get_paginator("list_inference_profiles").paginate():
        for profile in page["inferenceProfileSummaries"]:
            _geography, _, model_id = profile["inferenceProfileId"].partition(".")
            if model_id in suitable:
                names.append(profile["inferenceProfileId"])
    return names


def _build_sdk_client(model: Model, service: str) -> Any:
    session = botocore.session.Session()
    headers = {name.lower(): value for name, value in model.headers.items()}
    # Naming the signature keeps the SDK from preferring a token in the environment.
    signature: Any = "v4"
    if model.access_key_id:
        if not model.api_key:
            raise ModelFailure(model, "needs the secret access key in api_key", retryable=False)
        session.set_credentials(model.access_key_id, model.api_key)
    elif model.api_key:
        session.set_credentials(NO_KEY, NO_KEY)  # or the SDK would look for the deployment's
        signature = UNSIGNED
        headers.setdefault("authorization", f"Bearer {model.api_key}")
    else:
        require_workload_identity(model, _url(model, "bedrock-runtime"))
        _load_workload_credentials(model, session)
    config = Config(
        signature_version=signature,
        retries={"total_max_attempts": 1},
        connect_timeout=timeout_seconds(model),
        read_timeout=timeout_seconds(model),
        max_pool_connections=_MAX_CONCURRENT_REPLIES,
    )
    client = session.create_client(service, _region(model), endpoint_url=_url(model, service), config=config)

    def add_headers(params: dict[str, Any], **_: object) -> None:
        params["headers"].update(headers)

    client.meta.events.register("before-call", add_headers)
    return client


def _load_workload_credentials(model: Model, session: Any) -> None:
    session.set_config_variable("region", _region(model))  # for the exchange of a pod's token
    try:
        credentials = session.get_credentials()
        if credentials is None:
            raise NoCredentialsError
        credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise NoCredentials(model, error) from error


def _region(model: Model) -> str:
    in_url = _REGION_IN_URL.search(model.base_url)
    return model.region or (in_url[1] if in_url else _DEFAULT_REGION)


def _url(model: Model, service: str) -> str:
    """AWS lists its models at another host than the one that runs them. A gateway has one address."""
    domain = f"{_region(model)}.amazonaws.com"
    given = model.base_url.rstrip("/")
    if given in ("", f"https://bedrock-runtime.{domain}"):
        return f"https://{service}.{domain}"
    return given
