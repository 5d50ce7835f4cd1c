"""Where a Model's requests go, and the deployment's identity in each cloud.

Each SDK is pointed at the scripted server, and its probes for a metadata service are switched off.
"""

import os
import time

import httpx2
import pytest

from citewell.codec import enum_name, from_json
from citewell.v1.models_pb2 import Model, ServerProfile
from citewell_common.models import workload_identity
from citewell_common.models.chat import reply_to
from citewell_common.models.endpoints import profile_of
from citewell_common.models.failures import ModelFailure
from citewell_common.models.json_requests import post_json
from citewell_common.models.providers import chat_client
from tests.support.cloud_models import connections, service_account_key
from tests.support.model_server import Refuses

TOKEN = "the-deployments-token"
CLOUDS = ["azure", "azure v1", "bedrock", "vertex", "vertex claude"]


@pytest.fixture(autouse=True)
def cloud(model, monkeypatch, tmp_path):
    """Makes the scripted server each cloud's source of credentials."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "IDENTITY_", "MSI_")):
            monkeypatch.delenv(name)
    (key_file := tmp_path / "key.json").write_text(service_account_key(f"{model.url}/token"))
    variables = {
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{model.url}/token",
        "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
        "IDENTITY_ENDPOINT": f"{model.url}/token",
        "IDENTITY_HEADER": "proof",
        "NO_GCE_CHECK": "true",
        "GOOGLE_APPLICATION_CREDENTIALS": str(key_file),
        "CITEWELL_WORKLOAD_IDENTITY_URLS": f"https://acme.example, {model.url}/",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    workload_identity._azure_token_provider.cache_clear()
    oauth = {"access_token": TOKEN, "expires_in": 3600, "expires_on": int(time.time()) + 3600}
    aws = {
        "AccessKeyId": "ASIA1",
        "SecretAccessKey": "s",
        "Token": TOKEN,
        "Expiration": "2099-01-01T00:00:00Z",
    }
    model.pages["/token"] = oauth | aws


@pytest.fixture
def keyless(model, name):
    def build(kind, **fields):
        own = {"name": name, "api_key": "", "project": "acme"}
        return from_json(Model, connections(model.url)[kind] | own | fields)

    return build


@pytest.mark.parametrize("kind", CLOUDS)
async def test_a_model_with_no_key_uses_the_identity_and_keeps_its_token(keyless, model, kind):
    for _ in range(2):
        assert (await reply_to(keyless(kind), "", ["Hi"])).text == "It is 28 days [1]."
    headers = model.calls[1].headers
    assert TOKEN in headers.get("x-amz-security-token", headers["authorization"])
    assert len(model.page_requests) == 1


async def test_an_azure_embedder_uses_the_identity_too(keyless, model):
    model.pages["/openai/v1/embeddings"] = {"data": []}
    await post_json(keyless("azure v1"), "embeddings", {}, timeout=10)
    assert model.page_requests[-1].headers["authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("kind", CLOUDS)
async def test_the_identity_is_only_for_the_listed_addresses(keyless, model, kind):
    with pytest.raises(ModelFailure, match="CITEWELL_WORKLOAD_IDENTITY_URLS"):
        await reply_to(keyless(kind, base_url=f"{model.url}/elsewhere"), "", ["Hi"])
    assert model.calls + model.page_requests == []


@pytest.mark.parametrize("kind", CLOUDS)
async def test_a_redirect_is_not_followed(keyless, model, kind):
    model.script(Refuses(307, headers={"Location": f"{model.url}/elsewhere"}))
    with pytest.raises(ModelFailure):
        await reply_to(keyless(kind), "", ["Hi"])
    assert (len(model.calls), len(model.page_requests)) == (1, 1)


@pytest.mark.parametrize("kind", ["azure", "bedrock", "vertex", "vertex claude"])
async def test_a_cloud_that_gives_no_token_is_named_as_the_cause(keyless, model, monkeypatch, kind):
    monkeypatch.delenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
    model.pages["/token"] = Refuses(400)
    with pytest.raises(ModelFailure, match="the workload identity gave no credentials"):
        await reply_to(keyless(kind), "", ["Hi"])


async def test_bedrock_never_sends_a_token_from_the_environment(keyless, model, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", TOKEN)
    await reply_to(keyless("bedrock", access_key_id="AKID", api_key="its own"), "", ["Hi"])
    await reply_to(keyless("bedrock", api_key="its own"), "", ["Hi"])
    assert TOKEN not in str([call.headers for call in model.calls])
    assert model.page_requests == []


@pytest.mark.parametrize(
    ("fields", "address", "api"),
    [
        ({"provider": "openai"}, "api.openai.com", "Responses"),
        (
            {"provider": "openai", "base_url": "https://eu.api.openai.com/v1"},
            "eu.api.openai.com",
            "Responses",
        ),
        ({"provider": "openai", "base_url": "https://proxy.example/v1"}, "proxy.example", "Chat"),
        (
            {"provider": "bedrock", "region": "eu-west-1"},
            "bedrock-runtime.eu-west-1.amazonaws.com",
            "Converse",
        ),
        ({"provider": "vertex"}, "aiplatform.googleapis.com", "Google"),
        ({"provider": "vertex", "region": "us-east5"}, "us-east5-aiplatform.googleapis.com", "Google"),
    ],
)
async def test_each_provider_has_its_usual_address_and_api(fields, address, api):
    """The client is only built, since these addresses are real."""
    client = await chat_client(from_json(Model, {"model": "m", "api_key": "k", **fields}))
    assert httpx2.URL(client.base_url).host == address
    assert api in type(client).__name__


async def test_bedrock_takes_its_region_from_its_address():
    """The client is only built, as above."""
    address = "https://vpce-1.bedrock-runtime.eu-central-1.vpce.amazonaws.com"
    fields = {"provider": "bedrock", "model": "m", "api_key": "k", "base_url": address}
    assert (await chat_client(from_json(Model, fields))).client.meta.region_name == "eu-central-1"


@pytest.mark.parametrize(
    ("base_url", "profile"),
    [
        ("http://gpu.internal:11434/v1", "ollama"),
        ("https://api.deepseek.com", "deepseek"),
        ("https://openrouter.ai/api/v1", "openrouter"),
        ("https://notopenrouter.ai/api/v1", "unknown"),
    ],
)
def test_a_server_is_recognised_by_its_address(base_url, profile):
    model = from_json(Model, {"provider": "openai", "base_url": base_url})
    assert enum_name(ServerProfile, profile_of(model)) == profile
