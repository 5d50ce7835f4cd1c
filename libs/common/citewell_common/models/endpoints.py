"""Where a server with OpenAI's protocol is, and which it is. People paste its address in many forms."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlsplit

from citewell.v1 import models_pb2
from citewell.v1.models_pb2 import PROVIDER_AZURE, PROVIDER_OPENAI, Model, ServerProfile
from citewell_common.models.workload_identity import fetch_azure_token, require_workload_identity

_OPENAI_URL = "https://api.openai.com/v1"
_OPERATION = re.compile(r"/(chat/completions|responses|embeddings)$")
_AZURE_API_PATH = re.compile(r"(/openai(/(v1|deployments(/[^/]+)?))?|/models)$")
_OLLAMA_PORT = 11434
_PROFILE_BY_DOMAIN = {
    "api.openai.com": models_pb2.SERVER_PROFILE_OPENAI,
    "ollama.com": models_pb2.SERVER_PROFILE_OLLAMA,
    "api.deepseek.com": models_pb2.SERVER_PROFILE_DEEPSEEK,
    "openrouter.ai": models_pb2.SERVER_PROFILE_OPENROUTER,
    "api.together.xyz": models_pb2.SERVER_PROFILE_TOGETHER,
    "api.together.ai": models_pb2.SERVER_PROFILE_TOGETHER,
    "api.fireworks.ai": models_pb2.SERVER_PROFILE_FIREWORKS,
    "api.moonshot.ai": models_pb2.SERVER_PROFILE_MOONSHOT,
    "api.moonshot.cn": models_pb2.SERVER_PROFILE_MOONSHOT,
    "dashscope.aliyuncs.com": models_pb2.SERVER_PROFILE_ALIBABA,
    "dashscope-intl.aliyuncs.com": models_pb2.SERVER_PROFILE_ALIBABA,
}


@dataclass(frozen=True)
class Endpoint:
    url: str  # to which an operation's path is added
    query: dict[str, str] = field(default_factory=dict)
    has_responses_api: bool = False  # as far as the address shows

    @property
    def azure_api_version(self) -> str:
        return self.query.get("api-version", "")


def endpoint_of(model: Model) -> Endpoint:
    given = _parse(model.base_url or _OPENAI_URL)
    if model.provider != PROVIDER_AZURE:
        return given
    root = azure_resource_url(model)
    version = model.api_version or given.azure_api_version or "v1"
    query = given.query | {"api-version": version}
    if version in ("v1", "preview"):
        return Endpoint(f"{root}/openai/v1", query, has_responses_api=True)
    if given.has_responses_api:  # Azure's portal shows such an address for a reasoning model
        return Endpoint(f"{root}/openai", query, has_responses_api=True)
    deployment = quote(model.model, safe="")
    return Endpoint(f"{root}/openai/deployments/{deployment}", query)


def azure_resource_url(model: Model) -> str:
    return _AZURE_API_PATH.sub("", _parse(model.base_url).url)


def profile_of(model: Model) -> ServerProfile.ValueType:
    """Return the profile that the Model names, or that its address implies, if any."""
    if model.profile or model.provider != PROVIDER_OPENAI:
        return model.profile
    address = urlsplit(model.base_url or _OPENAI_URL)
    for domain, profile in _PROFILE_BY_DOMAIN.items():
        if f".{address.hostname}".endswith(f".{domain}"):
            return profile
    if address.netloc.endswith(f":{_OLLAMA_PORT}"):
        return models_pb2.SERVER_PROFILE_OLLAMA
    return models_pb2.SERVER_PROFILE_UNSPECIFIED


async def request_headers(model: Model) -> dict[str, str]:
    """Return the credentials and extra headers of a request that is made with no SDK."""
    if model.provider == PROVIDER_AZURE and not model.api_key:
        require_workload_identity(model, azure_resource_url(model))
        credentials = {"authorization": f"Bearer {await fetch_azure_token(model)}"}
    elif not model.api_key:
        credentials = {}
    elif endpoint_of(model).azure_api_version:
        credentials = {"api-key": model.api_key}
    else:
        credentials = {"authorization": f"Bearer {model.api_key}"}
    return credentials | {name.lower(): value for name, value in model.headers.items()}


def _parse(url: str) -> Endpoint:
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    return Endpoint(
        url=f"{parts.scheme}://{parts.netloc}{_OPERATION.sub('', path)}",
        query=dict(parse_qsl(parts.query)),
        has_responses_api=path.endswith("/responses"),
    )
