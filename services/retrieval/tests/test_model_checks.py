"""Testing a model, listing a server's models, and the clouds' embedders."""

import re
import subprocess
import sys

import pytest

from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.collections_pb2 import Collection
from citewell.v1.model_checks_pb2 import CheckModelRequest, DiscoverModelsRequest
from citewell.v1.models_pb2 import Model
from tests.support.cloud_models import KEY, connections
from tests.support.embedding_server import vector_of
from tests.support.model_server import ModelServer, Refuses, Says, uses

HELLO = Says(["Hello."])
TOOL_ROUND = uses("get_weather", city="Oslo"), Says(["It rains."])
SEVEN = Says(['{"days": 7}'])
TITAN = "amazon.titan-embed-text-v2:0"
VERTEX_MODELS = "/v1beta1/projects/acme/locations/europe-west4/publishers/google/models"


@pytest.fixture
def connection(model, name):
    return lambda kind, **fields: from_json(Model, {"name": name, **connections(model.url)[kind], **fields})


@pytest.fixture
def check(admin, connection):
    def call(kind="compatible", **fields):
        return admin.model_checks.CheckModel(CheckModelRequest(model=connection(kind, **fields)))

    return call


@pytest.fixture
def discover(admin, connection):
    def call(kind, **fields):
        request = DiscoverModelsRequest(model=connection(kind, name="", model="", **fields))
        return admin.model_checks.DiscoverModels(request)

    return call


@pytest.mark.parametrize("kind", ["compatible", "responses", "bedrock", "vertex"])
def test_a_capable_model_has_no_limitations(check, model, kind):
    model.script(HELLO, *TOOL_ROUND, SEVEN)
    result = check(kind)
    assert (result.error, result.reply, result.limitations) == ("", "Hello.", [])
    assert "Rain." in model.calls[2].text


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([Refuses(400, "gemma3 does not support tools"), SEVEN], "can't use tools.*gemma3 does not support"),
        ([Says(["I can't know."]), SEVEN], "can't use tools.*did not call the tool"),
        ([TOOL_ROUND[0], Refuses(400, "unknown role"), SEVEN], "can't use tools.*unknown role"),
        ([*TOOL_ROUND, Says(["Seven."])], "can't follow a JSON schema"),
        ([Refuses(429)], "could not be finished.*rate limit"),
    ],
)
def test_the_check_says_what_a_model_cannot_do(check, model, replies, expected):
    model.script(HELLO, *replies)
    [limitation] = check().limitations
    assert re.search(expected, limitation)


def test_the_check_says_when_reasoning_effort_is_ignored(check, model):
    model.script(HELLO, *TOOL_ROUND, SEVEN)
    [limitation] = check("bedrock", model="amazon.nova-pro-v1:0", reasoning_effort="high").limitations
    assert "reasoning_effort has no effect" in limitation


def test_the_command_tests_a_saved_model_and_lists_its_neighbours(stack, admin, connection, model, name):
    admin.apply(connection("compatible", headers={"X-Team": "finance"}))
    model.script(HELLO, Refuses(400, "gemma3 does not support tools"), SEVEN)
    works, limitation = stack.run("models", "test", name).stdout.split("\n", 1)
    assert works.startswith("It works")
    assert limitation.startswith("It can't use tools")
    model.pages["/v1/models"] = {"data": [{"id": "b"}, {"id": "a"}]}
    assert stack.run("models", "discover", name).stdout == "a\nb\n"
    for call in (model.calls[0], model.page_requests[0]):
        assert (call.headers["authorization"], call.headers["x-team"]) == (f"Bearer {KEY}", "finance")
    model.script(Refuses(401))
    assert "refused its API key" in stack.refusal("models", "test", name)


def test_stored_secrets_are_not_sent_to_another_server(admin, connection, model, name):
    admin.apply(connection("compatible", headers={"X-Team": "finance"}))
    with ModelServer() as other:
        other.script(Refuses(401))
        edited = admin.get(Model, name)
        edited.base_url = f"{other.url}/v1"
        checked = admin.model_checks.CheckModel(CheckModelRequest(model=edited))
        listed = admin.model_checks.DiscoverModels(DiscoverModelsRequest(model=edited))
    [call], [listing] = other.calls, other.page_requests
    assert not re.search(f"{KEY}|finance", str([call.headers, listing.headers]))
    assert "enter them again" in checked.error
    assert "enter them again" in listed.error


@pytest.mark.parametrize(
    ("kind", "path", "page"),
    [
        ("compatible", "/v1/models", {"data": [{"id": "one"}]}),
        ("azure", "/openai/deployments", {"data": [{"id": "one", "model": "gpt-5"}]}),
        ("anthropic", "/v1/models", {"data": [{"id": "one"}], "has_more": False}),
        (
            "google",
            "/v1beta/models",
            {
                "models": [
                    {"name": "models/one", "supportedGenerationMethods": ["generateContent"]},
                    {"name": "models/two", "supportedGenerationMethods": ["embedContent"]},
                ]
            },
        ),
        (
            "vertex",
            "/v1beta1/publishers/google/models",
            {"publisherModels": [{"name": "publishers/google/models/one"}]},
        ),
    ],
)
def test_a_servers_models_are_listed(discover, model, kind, path, page):
    model.pages[path] = page
    assert discover(kind).models == ["one"]
    model.pages[path] = Refuses(403, "not for you")
    assert "not for you" in discover(kind).error


def test_bedrock_lists_what_can_be_called(discover, model):
    assert "404" in discover("bedrock").error
    model.pages["/foundation-models"] = {
        "modelSummaries": [
            {"modelId": "amazon.nova", "inferenceTypesSupported": ["ON_DEMAND"]},
            {"modelId": "anthropic.claude", "inferenceTypesSupported": ["INFERENCE_PROFILE"]},
        ]
    }
    profiles = [{"inferenceProfileId": each} for each in ("us.anthropic.claude", "us.stability.pictures")]
    model.pages["/inference-profiles"] = {"inferenceProfileSummaries": profiles}
    assert discover("bedrock").models == ["amazon.nova", "us.anthropic.claude"]


def test_a_list_needs_a_valid_connection(discover, model):
    with pytest.raises(InvalidArgument, match="bedrock needs a region"):
        discover("bedrock", region="", base_url="")
    model.pages["/v1/models"] = {"welcome": True}
    assert "can't be read" in discover("compatible").error


def test_no_sdk_is_loaded_until_a_model_needs_it():
    program = "import sys, citewell_retrieval.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"anthropic", "azure", "botocore", "google.genai", "openai", "pydantic_ai"} & set(loaded)


def vector(text):
    return vector_of(text, 32).tolist()


def azure_vectors(call):
    return {"data": [{"embedding": vector(text)} for text in call.body["input"]]}


def titan_vector(call):
    return {"embedding": vector(call.body["inputText"])}


def vertex_vectors(call):
    texts = (each["content"] for each in call.body["instances"])
    return {"predictions": [{"embeddings": {"values": vector(text)}} for text in texts]}


def gemini_vectors(call):
    texts = (each["content"]["parts"][0]["text"] for each in call.body["requests"])
    return {"embeddings": [{"values": vector(text)} for text in texts]}


@pytest.mark.parametrize(
    ("kind", "embedder", "path", "respond"),
    [
        ("azure", "small", "/openai/deployments/small/embeddings", azure_vectors),
        ("bedrock", TITAN, f"/model/{TITAN.replace(':', '%3A')}/invoke", titan_vector),
        ("vertex", "text-embedding-005", f"{VERTEX_MODELS}/text-embedding-005:predict", vertex_vectors),
        (
            "google",
            "gemini-embedding-001",
            "/v1beta/models/gemini-embedding-001:batchEmbedContents",
            gemini_vectors,
        ),
    ],
)
def test_a_clouds_embedder_serves_a_collection(
    admin, check, connection, folder, model, name, kind, embedder, path, respond
):
    model.pages[path] = respond
    fields = {"purpose": "embedding", "model": embedder, "headers": {"X-Team": "finance"}}
    admin.apply(connection(kind, **fields), Collection(name=name, embedder=name))
    admin.add(name, folder({"walrus.txt": "The walrus sleeps.", "otter.txt": "An otter eats fish."}))
    assert admin.search(name, "otter", mode="vector").hits[0].document == "otter.txt"
    assert all(call.headers["x-team"] == "finance" for call in model.page_requests)
    assert ("RETRIEVAL_QUERY" in model.page_requests[-1].text) == (kind in ("vertex", "google"))
    model.pages[path] = Refuses(403)
    assert "HTTP 403" in check(kind, **fields).error
