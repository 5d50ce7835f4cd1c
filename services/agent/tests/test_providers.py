"""Each provider at its wire protocol, and each compatible server's own profile."""

import json

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED
from citewell.values import unpacked
from tests.support.cloud_models import KEY, connections, private_key
from tests.support.model_protocols import INPUT_TOKENS, OUTPUT_TOKENS, Thought, ToolCall
from tests.support.model_server import Gate, Refuses, Says
from tests.support.runs import QUESTION, notices, shown_text, story_of, until
from tests.support.waiting import eventually

DAYS = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
SIGNATURE = "c2lnbmVkIGJ5IG1l"
VERTEX = "projects/acme/locations/europe-west4/publishers"
AZURE_RESPONSES = "/openai/responses?api-version=2025-04-01-preview"
PATHS = {
    "responses": "/v1/responses",
    "azure": "/openai/deployments/chat/chat/completions?api-version=2024-10-21",
    "azure v1": "/openai/v1/responses?api-version=v1",
    "bedrock": "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse-stream",
    "vertex": f"/v1beta1/{VERTEX}/google/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    "vertex claude": f"/v1/{VERTEX}/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict",
}


@pytest.fixture
def connect(configure, model):
    def change(kind, **fields):
        configure(Model, **connections(model.url)[kind] | fields)

    return change


@pytest.fixture(params=PATHS)
def kind(request, connect):
    connect(request.param)
    return request.param


def test_an_answer_is_streamed_with_citations_and_usage(admin, agent, model, kind):
    gate = Gate()
    model.script(Says(["It is ", gate, "28 days [1]."]))
    run = admin.ask(QUESTION, agent=agent, wait=False)
    assert shown_text(until(admin.events(run.id), "answer_delta")) == "It is "
    gate.set()
    run = admin.wait(run.id)
    assert (run.output, run.citations[0].document) == ("It is 28 days [1].", "time-off.md")
    assert (run.usage.input_tokens, run.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
    assert [call.path for call in model.calls] == [PATHS[kind]]


def test_a_tools_result_goes_back_with_the_signed_reasoning_after_a_pause(
    admin, agentic, model, kind, ticket, tool_server
):
    call = ToolCall(ticket(approval="ask"), {"title": "Printer"}, signature=SIGNATURE)
    model.script(Says([Thought("It needs a ticket.", signature=SIGNATURE), call]), Says(["Filed."]))
    run = admin.ask("The printer is broken.", agent=agentic)
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert admin.wait(run.id).output == "Filed."
    assert [request.json for request in tool_server.requests] == [{"title": "Printer"}]
    assert "It needs a ticket." in model.calls[-1].text
    assert SIGNATURE in model.calls[-1].text or kind == "azure"  # Chat Completions has no signed reasoning


def test_passing_failures_are_retried_and_a_wrong_key_is_not(admin, agent, model, kind):
    busy = Refuses(429, headers={"Retry-After": "0"})
    model.script(busy, Says(["Half an ans"], ending=None), Says(["It is"], ending="length"))
    events = story_of(admin, agent)
    assert (shown_text(events), notices(events), len(model.calls)) == ("It is", ["answer_cut_short"], 3)
    model.script(Refuses(401, "The key has expired"))
    run = admin.ask(QUESTION, agent=agent)
    assert (run.status, len(model.calls)) == (RUN_STATUS_FAILED, 4)
    assert "refused its API key (HTTP 401: The key has expired)" in run.error


def test_bedrock_is_left_when_it_stays_silent(admin, agent, connect, model):
    connect("bedrock", timeout_seconds=1)
    model.script(Says([Gate()]), Says(["Done."]))
    events = story_of(admin, agent)
    assert "did not answer in time" in until(events, "step_failed")[-1].step_failed.error
    assert shown_text(events) == "Done."
    eventually(lambda: model.calls[0].abandoned)


def test_a_run_that_began_with_chat_completions_goes_on_with_responses(
    admin, agentic, connect, model, ticket
):
    """This is what a waiting run of 0.1.0 meets at OpenAI."""
    connect("compatible", model="gpt-5")
    call = ToolCall(ticket(approval="ask"), {"title": "Printer"})
    model.script(Says(["I'll file it.", call]), Says(["Filed."]))
    run = admin.ask("The printer is broken.", agent=agentic)
    connect("responses")
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert admin.wait(run.id).output == "Filed."
    items = model.calls[-1].body["input"]
    assert [item["call_id"] for item in items[-2:]] == [call.id, call.id]
    assert not any("id" in item for item in items)  # OpenAI would refuse an id that it never gave


def test_nothing_is_stored_at_openai(admin, agentic, connect, model):
    connect("responses")
    search = ToolCall("search", {"query": "vacation"})
    model.script(Says([Thought("Look it up.", signature=SIGNATURE), search]), Says(["28 days."]))
    admin.ask(QUESTION, agent=agentic)
    first, second = (call.body for call in model.calls)
    assert (first["store"], second["store"], second.get("previous_response_id")) == (False, False, None)
    assert "reasoning.encrypted_content" in first["include"]
    reasoning, call, result = second["input"][-3:]
    assert (reasoning["type"], reasoning["encrypted_content"]) == ("reasoning", SIGNATURE)
    assert (call["call_id"], result["call_id"]) == (search.id, search.id)


@pytest.mark.parametrize("provider", ["azure", "openai"])
@pytest.mark.parametrize("operation", ["", "/", "/chat/completions"])
def test_an_azure_address_works_as_it_is_pasted(admin, agent, configure, model, provider, operation):
    address = f"{model.url}/openai/deployments/chat{operation}?api-version=2024-10-21"
    configure(Model, provider=provider, model="chat", base_url=address, api_key=KEY)
    assert admin.ask(QUESTION, agent=agent).output == "It is 28 days [1]."
    assert (model.calls[0].path, model.calls[0].headers["api-key"]) == (PATHS["azure"], KEY)


@pytest.mark.parametrize(
    ("provider", "pasted", "called"),
    [
        ("azure", AZURE_RESPONSES, AZURE_RESPONSES),
        ("openai", AZURE_RESPONSES, AZURE_RESPONSES),
        ("azure", "/models/chat/completions?api-version=2024-10-21", PATHS["azure"]),
    ],
)
def test_azures_other_target_uris_work(admin, agent, configure, model, provider, pasted, called):
    configure(Model, provider=provider, model="chat", base_url=f"{model.url}{pasted}", api_key=KEY)
    assert admin.ask(QUESTION, agent=agent).output == "It is 28 days [1]."
    assert (model.calls[0].path, model.calls[0].headers["api-key"]) == (called, KEY)


def test_bedrock_takes_an_api_key_or_an_access_key(admin, agent, connect, model):
    connect("bedrock", region="")
    admin.ask(QUESTION, agent=agent)
    connect("bedrock", region="eu-west-1", access_key_id="AKIDEXAMPLE")
    admin.ask(QUESTION, agent=agent)
    bearer, signed = (call.headers["authorization"] for call in model.calls)
    assert bearer == f"Bearer {KEY}"
    assert signed.startswith("AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/")
    assert "/eu-west-1/bedrock/aws4_request" in signed


def test_vertex_takes_a_service_account_or_an_api_key(admin, agent, connect, model):
    connect("vertex")
    admin.ask(QUESTION, agent=agent)
    token = model.calls[0].headers["authorization"].removeprefix("Bearer ")
    claims = jwt.decode(token, RSAKey.import_key(private_key().public_key())).claims
    assert claims["iss"] == "citewell@acme.iam.gserviceaccount.com"
    assert claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"
    assert model.page_requests == []  # the address in the key is not opened
    connect("vertex", api_key=KEY)
    admin.ask(QUESTION, agent=agent)
    assert model.calls[1].headers["x-goog-api-key"] == KEY
    assert model.calls[1].path.startswith("/v1beta1/publishers/google/models/gemini-2.5-pro:")


@pytest.mark.parametrize("cloud", ["azure", "bedrock", "vertex"])
def test_the_workload_identity_is_off_by_default(admin, agent, connect, model, cloud):
    connect(cloud, api_key="")
    run = admin.ask(QUESTION, agent=agent)
    assert (run.status, model.calls) == (RUN_STATUS_FAILED, [])
    assert f"list {model.url} in CITEWELL_WORKLOAD_IDENTITY_URLS" in run.error


@pytest.mark.parametrize(
    ("connection", "expected"),
    [
        ("responses", '"reasoning": {"effort": "low"'),
        ("azure", '"reasoning_effort": "low"'),
        ("compatible", '"reasoning_effort": "low"'),
        ("anthropic", '"budget_tokens"'),
        ("bedrock", '"budget_tokens"'),
        ("google", '"thinkingConfig"'),
        ("vertex", '"thinkingConfig"'),
        ("vertex claude", '"budget_tokens"'),
    ],
)
def test_reasoning_effort_and_headers_are_sent(admin, agent, connect, model, connection, expected):
    connect(connection, reasoning_effort="low", headers={"X-Team": "finance"})
    admin.ask(QUESTION, agent=agent)
    assert expected in model.calls[0].text
    assert model.calls[0].headers["x-team"] == "finance"


@pytest.mark.parametrize(
    ("fields", "length_parameter", "is_enforced"),
    [
        ({"profile": "ollama", "model": "qwen3"}, "max_tokens", True),
        ({"profile": "vllm", "model": "Qwen/Qwen3-8B"}, "max_completion_tokens", True),
        ({"profile": "deepseek", "model": "deepseek-v4-pro"}, "max_tokens", False),
        ({"profile": "openrouter", "model": "openai/gpt-5"}, "max_tokens", True),
        ({"model": "deepseek-chat"}, "max_tokens", False),
        ({"model": "qwen3"}, "max_tokens", True),
        ({"model": "gpt-5"}, "max_completion_tokens", True),
    ],
)
def test_each_server_gets_the_parameters_that_it_knows(
    admin, agent, configure, model, fields, length_parameter, is_enforced
):
    configure(Model, max_output_tokens=50, **fields)
    model.script(Says(['{"days": 28}']))
    run = admin.ask(QUESTION, agent=agent, output_schema=DAYS)
    assert unpacked(run.structured_output) == {"days": 28}
    [call] = model.calls
    assert {name: value for name, value in call.body.items() if "max_" in name} == {length_parameter: 50}
    assert ("json_schema" in json.dumps(call.body.get("response_format"))) == is_enforced


@pytest.mark.parametrize("profile", ["together", "fireworks", "moonshot", "alibaba", "openrouter"])
def test_the_other_profiles_answer(admin, agent, configure, profile):
    configure(Model, profile=profile)
    assert admin.ask(QUESTION, agent=agent).output == "It is 28 days [1]."


def test_a_server_that_refuses_a_schema_is_asked_without_it(admin, agent, model):
    model.script(Refuses(400, "This response_format type is unavailable now"), Says(['{"days": 28}']))
    run = admin.ask(QUESTION, agent=agent, output_schema=DAYS)
    assert unpacked(run.structured_output) == {"days": 28}
    assert ["response_format" in call.body for call in model.calls] == [True, False]
