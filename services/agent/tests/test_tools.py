"""HTTP tools, and what holds for every kind of tool."""

import threading

import pytest

from citewell.codec import from_json, to_json
from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.v1.agents_pb2 import Agent
from citewell.v1.audit_pb2 import ListAuditEntriesRequest
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, STEP_STATUS_FAILED, GetStepRequest
from citewell.v1.tools_pb2 import Tool
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Says, uses
from tests.support.runs import notices, payloads, steps_of, story_of
from tests.support.tool_server import Reply, ToolServer
from tests.support.waiting import eventually

AWKWARD = 'a "b" \\ c\n/../?d=1&e#ü'
SECRET = "s3cret-of-the-owner"
BEARER = {"type": "bearer", "secret": SECRET}


@pytest.fixture
def result_of(admin, agentic, model):
    """What the model is told of one call."""

    def call(name, /, **arguments):
        model.script(uses(name, **arguments), Says(["Done."]))
        assert admin.ask("Do it.", agent=agentic).status == RUN_STATUS_SUCCEEDED
        return model.calls[-1].results[0]

    return call


def test_arguments_are_the_json_body(model, result_of, ticket, tool_server):
    name = ticket()
    assert result_of(name, title=AWKWARD) == '{"ticket": 7}'
    [request] = tool_server.requests
    assert (request.method, request.json) == ("POST", {"title": AWKWARD})
    assert request.headers["idempotency-key"]
    assert model.calls[0].tools[name]["description"] == "Open a ticket."


def test_arguments_stay_values_in_a_url(result_of, tool, tool_server):
    parameters = {"properties": {"id": {"type": "string"}, "q": {"type": "string"}}}
    name = tool(http={"url": f"{tool_server.url}/items/{{id}}?v=2", "parameters": parameters})
    result_of(name, id="../a b?", q=AWKWARD, v="3")
    [request] = tool_server.requests
    assert (request.path, request.query) == ("/items/..%2Fa%20b%3F", {"v": ["2"], "q": [AWKWARD]})
    assert "only dots" in result_of(name, id="..")


def test_a_tool_with_no_parameters_has_a_valid_schema(model, result_of, tool, tool_server):
    name = tool(http={"url": tool_server.url, "parameters": {"type": "object"}})
    assert result_of(name) == '{"ticket": 7}'
    assert model.calls[0].tools[name]["parameters"]["properties"] == {}


@pytest.mark.usefixtures("any_provider")
def test_a_bad_or_failing_call_goes_back_to_the_model_and_into_the_journal(
    admin, agentic, model, ticket, tool_server
):
    name = ticket()
    tool_server.replies["/tickets"] = Reply("The queue is full.", status=503)
    calls = [ToolCall("no_such", {}), ToolCall(name, {"title": 5}), ToolCall(name, {"title": "A"})]
    model.script(Says(calls), Says(["It failed."]))
    run = admin.ask("Do it.", agent=agentic)
    assert (run.output, len(tool_server.requests)) == ("It failed.", 1)
    failed = [step.error for step in steps_of(admin, run.id) if step.status == STEP_STATUS_FAILED]
    for cause, error in zip(["no tool named", "is not of type", "The queue is full."], failed, strict=True):
        assert cause in error
        assert cause in model.calls[-1].text


@pytest.mark.parametrize("arguments", ['{"title": "A', "[1]", '{"title": NaN}', '{"title": "\\ud800"}'])
def test_malformed_arguments_are_never_sent(admin, agentic, model, ticket, tool_server, arguments):
    model.script(Says([ToolCall(ticket(), arguments)]), Says(["It failed."]))
    assert (admin.ask("Do it.", agent=agentic).output, tool_server.requests) == ("It failed.", [])
    assert "The call was not made" in model.calls[-1].results[0]


def test_a_slow_tool_is_given_up_on(result_of, ticket, tool_server):
    tool_server.replies["/tickets"] = Reply(after=(over := threading.Event()))
    assert "no answer in 1 s" in result_of(ticket(timeout_seconds=1), title="A")
    over.set()


def test_reads_go_side_by_side(admin, agentic, model, tool, tool_server):
    name = tool(http={"url": f"{tool_server.url}/item"})
    tool_server.replies["/item"] = lambda request: Reply(request.query["n"][0], after=all_here)
    all_here = threading.Event()
    model.script(Says([ToolCall(name, {"n": number}) for number in range(3)]), Says(["Done."]))
    run = admin.ask("Look them up.", agent=agentic, wait=False)
    eventually(lambda: len(tool_server.requests) == 3)
    all_here.set()
    admin.wait(run.id)
    assert model.calls[-1].results == ["0", "1", "2"]


def test_a_result_is_cleaned_and_each_copy_has_its_limit(admin, agentic, model, ticket, tool_server):
    tool_server.replies["/tickets"] = Reply("First.\0Second.\x1b " + "word " * 100_000)
    model.script(uses(ticket(), title="A"), Says(["Done."]))
    events = story_of(admin, agentic)
    stored = admin.runs.GetStep(GetStepRequest(run_id=events[-1].run_finished.id, number=3)).output
    copies = [payloads(events, "tool_finished")[0].result, model.calls[-1].results[0], stored]
    assert list(map(len, copies)) == [2000, 24_000, 400_000]
    assert all(copy[:2000].isprintable() and "First." in copy and "Second." in copy for copy in copies)


@pytest.mark.parametrize(
    ("auth", "place", "expected"),
    [
        ({"type": "bearer"}, "authorization", f"Bearer {SECRET}"),
        ({"type": "api_key"}, "x-api-key", SECRET),
        ({"type": "api_key", "header": "Token"}, "token", SECRET),
        ({"type": "api_key", "query": "key"}, "key", [SECRET]),
        ({"type": "basic", "username": "desk"}, "authorization", "Basic ZGVzazpzM2NyZXQtb2YtdGhlLW93bmVy"),
    ],
)
def test_a_secret_reaches_the_server_and_nothing_else(
    stack, result_of, ticket, tool_server, auth, place, expected
):
    tool_server.replies["/tickets"] = lambda request: Reply(
        f"{(request.headers | request.query)[place]}", status=401
    )
    result = result_of(ticket(auth={**auth, "secret": SECRET}), title="A")
    [request] = tool_server.requests
    assert (request.headers | request.query)[place] == expected
    assert "[secret]" in result
    assert SECRET not in stack.run("logs").stdout + result


def test_a_secret_does_not_follow_a_redirect_to_another_server(result_of, ticket, tool_server):
    with ToolServer() as other:
        tool_server.replies["/tickets"] = Reply(status=307, headers={"Location": other.url})
        assert "are not followed" in result_of(ticket(auth={"type": "api_key", "secret": SECRET}), title="A")
        assert not other.requests


def test_every_kind_of_tool_goes_through_the_egress_guard(admin, agentic, model, tool, tool_server):
    private = f"http://127.0.0.2:{tool_server.server_port}"
    name = tool("http", http={"url": private})
    tool("openapi", openapi={"url": private})
    tool("mcp", mcp={"url": private})
    model.script(uses(name), Says(["Done."]))
    events = story_of(admin, agentic)
    refusals = [*model.calls[-1].results, *(notice.message for notice in payloads(events, "notice"))]
    assert ["CITEWELL_EGRESS_ALLOW" in refusal for refusal in refusals] == [True] * 3


def test_a_colleague_uses_a_secret_without_seeing_it_and_is_audited(
    admin, account, agentic, model, ticket, tool_server
):
    colleague = account("builder")
    name = ticket(auth=BEARER, readers=[colleague.subject])
    seen = colleague.client.get("Tool", name)
    assert (seen.has_secret, SECRET in str(seen)) == (True, False)
    colleague.client.apply(Agent(name=colleague.name, model=agentic, tools=[name]))
    model.script(uses(name, title="A"), Says(["Done."]))
    run = colleague.client.ask("Do it.", agent=colleague.name)
    assert tool_server.requests[0].headers["authorization"] == f"Bearer {SECRET}"

    def uses_of_it():
        entries = admin.audit.ListAuditEntries(ListAuditEntriesRequest()).audit_entries
        return [each for each in entries if (each.action, each.target) == ("tool.use", name)]

    [entry] = eventually(uses_of_it)
    assert (colleague.name in entry.actor, entry.details["run"]) == (True, run.id)


def test_a_shared_agent_lends_its_tools_and_no_more(account, agentic, model, ticket, tool_server):
    name, colleague = ticket(), account("builder").client
    model.script(uses(name, title="A"), Says(["Done."]))
    colleague.ask("Do it.", agent=agentic)
    assert len(tool_server.requests) == 1
    with pytest.raises(NotFound, match=name):
        colleague.apply(Agent(name=f"{agentic}-copy", tools=[name]))


def test_an_editor_cannot_send_the_owners_secret_elsewhere(account, result_of, ticket, tool_server):
    editor = account("builder")
    name = ticket(auth=BEARER, editors=[editor.subject])
    fields = to_json(editor.client.get("Tool", name), sparse=True)
    with pytest.raises(PermissionDenied, match="only its owner"):
        editor.client.apply(from_json(Tool, fields | {"http": {"url": f"{tool_server.url}/mine"}}))
    editor.client.apply(from_json(Tool, fields | {"description": "Reworded."}))
    result_of(name, title="A")
    assert tool_server.requests[0].headers["authorization"] == f"Bearer {SECRET}"


def test_an_agent_goes_on_without_a_deleted_tool_and_says_so(admin, agentic, ticket):
    admin.delete("Tool", ticket())
    events = story_of(admin, agentic)
    assert (events[-1].run_finished.status, notices(events)) == (RUN_STATUS_SUCCEEDED, ["tool_unavailable"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "http"),
        ({"name": "Search", "http": {"url": "https://example.com"}}, "built-in"),
        ({"http": {"url": "ftp://example.com"}}, "http.url"),
        ({"http": {"url": "https://{host}/x"}}, "only in its path"),
        ({"http": {"url": "https://example.com/{id}"}}, "{id}"),
        ({"http": {"url": "https://example.com", "parameters": {"type": "strung"}}}, "http.parameters"),
        ({"http": {"url": "https://example.com", "headers": {"A": "b\nc"}}}, "http.headers"),
        ({"http": {"url": "https://example.com"}, "auth": {"type": "bearer"}}, "auth.secret"),
        ({"http": {"url": "https://example.com"}, "auth": {"type": "oauth"}}, "MCP"),
        ({"openapi": {"document": {"swagger": "2.0"}}}, "Swagger 2"),
        ({"mcp": {"command": "rm"}}, "CITEWELL_MCP_COMMANDS"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_with_the_cause(admin, name, fields, cause):
    with pytest.raises(InvalidArgument) as refusal:
        admin.apply(from_json(Tool, {"name": name, **fields}))
    assert cause in str(refusal.value)
