import re

import httpx2
import pytest
from starlette.responses import Response

from citewell.codec import from_json
from citewell.v1 import test_sets_pb2
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_AUTHORIZATION,
    APPROVAL_KIND_TOOL_CALL,
    ApproveRequest,
    RejectRequest,
)
from citewell.v1.keys_pb2 import GetCallerRequest
from citewell.v1.runs_pb2 import RUN_STATUS_CANCELLED, RUN_STATUS_SUCCEEDED
from citewell.v1.sessions_pb2 import CreateSignInLinkRequest
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK, AuthorizeToolRequest
from tests.support.graphs import graph
from tests.support.mcp_server import Logins, office, serving
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Says, uses
from tests.support.outages import next_wait, success_of, waits_in
from tests.support.publishing import evaluate
from tests.support.runs import notices, story_of


def streamable(label="remote", port=0):
    return serving(lambda _: office(label).streamable_http_app(), port)


def sse(label="remote", port=0):
    return serving(lambda _: office(label).sse_app(sse_path="/mcp"), port)


@pytest.fixture(params=[streamable, sse, None], ids=["streamable", "sse", "stdio"])
def any_transport(request, tool):
    if not request.param:
        yield tool(mcp={"command": "office"})
        return
    with request.param() as server:
        yield tool(mcp={"url": f"{server.url}/mcp"})


@pytest.fixture
def whoami(agentic, model):
    def ask(client):
        model.script(lambda call: Says(call.results) if call.results else uses("whoami"))
        return client.ask("Who am I?", agent=agentic)

    return ask


@pytest.fixture
def logins(tool):
    logins = Logins()
    with serving(logins.app_at) as server:
        logins.tool = tool(mcp={"url": f"{server.url}/mcp"}, auth={"type": "oauth"}, readers=["everyone"])
        yield logins


@pytest.fixture
def sign_in(admin):
    """Signs a browser in as a client's account, and returns the reply to the link's button."""

    def sign_in(browser, client):
        account = client.keys.GetCaller(GetCallerRequest()).principal
        return browser.post(admin.sessions.CreateSignInLink(CreateSignInLinkRequest(user=account)).url)

    return sign_in


@pytest.fixture
def browser():
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        yield browser


@pytest.fixture
def authorized(logins, browser, sign_in):
    def authorize(client, person):
        sign_in(browser, client)
        consent(logins, browser, person, link_for(client, logins)).raise_for_status()
        return client

    return authorize


def link_for(client, logins):
    return client.tools.AuthorizeTool(AuthorizeToolRequest(name=logins.tool)).url


def consent(logins, browser, person, url):
    logins.person = person
    return browser.get(url)


@pytest.mark.usefixtures("any_transport")
def test_a_tool_gets_an_object_and_an_integer(admin, agentic, model):
    calls = [
        ToolCall("ship", {"address": {"city": "Oslo"}, "count": 3}),
        ToolCall("ship", {"address": '{"city": "Rome"}', "count": "4"}),
        ToolCall("ship", {"address": {"city": "Bern"}, "count": None}),
        ToolCall("jam"),
    ]
    model.script(Says(calls), Says(["Done."]))
    assert admin.ask("Ship them.", agent=agentic).output == "Done."
    *shipped, jammed = model.calls[-1].results
    assert [result.split(" ships ")[1] for result in shipped] == ["3 to Oslo", "4 to Rome", "None to Bern"]
    assert "the printer is jammed" in jammed
    assert "$ref" not in model.calls[0].text


def test_tools_of_the_same_name_each_reach_their_own_server(admin, agentic, model, tool):
    with streamable("north") as north, sse("south") as south:
        tool("north", mcp={"url": f"{north.url}/mcp", "operations": ["ship"]})
        tool("s" * 50, mcp={"url": f"{south.url}/mcp", "operations": ["ship"]})

        def ship_with_each(call):
            names = [name for name, function in call.tools.items() if "parcels" in function["description"]]
            return Says([ToolCall(name, {"address": {"city": "Oslo"}}) for name in names])

        model.script(ship_with_each, Says(["Done."]))
        admin.ask("Ship them.", agent=agentic)
    assert [result.split()[0] for result in model.calls[-1].results] == ["north", "south"]
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in model.calls[0].tools)


def test_a_connection_is_reused_but_never_across_users(admin, account, tool, whoami):
    tool(mcp={"command": "office"}, auth={"type": "api_key", "secret": "office-key"})
    first, again, other = (whoami(client).output for client in (admin, admin, account().client))
    assert first == again != other
    assert first.endswith("of [secret]")


@pytest.mark.parametrize("transport", [streamable, sse])
@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"type": "bearer"}, "authorization", "Bearer key"),
        ({"type": "api_key"}, "x-api-key", "key"),
        ({"type": "basic", "username": "desk"}, "authorization", "Basic ZGVzazprZXk="),
    ],
)
def test_every_request_carries_the_credentials(admin, tool, whoami, transport, auth, header, value):
    with transport() as server:
        tool(mcp={"url": f"{server.url}/mcp"}, auth={**auth, "secret": "key"})
        assert whoami(admin).output.startswith("process")
    assert {headers[header] for headers in server.headers} == {value}


@pytest.mark.parametrize("transport", [streamable, sse])
def test_a_server_is_missed_while_it_is_away_and_used_when_it_is_back(
    admin, agentic, model, tool, whoami, transport
):
    with transport() as server:
        tool(mcp={"url": f"{server.url}/mcp"})
        whoami(admin)
    model.script(Says(["I can't tell."]))
    assert notices(story_of(admin, agentic)) == ["tool_unavailable"]
    with transport(port=httpx2.URL(server.url).port):
        assert whoami(admin).output.startswith("process")


@pytest.mark.parametrize("transport", [streamable, sse])
def test_an_unattended_run_waits_for_a_server_to_list_its_tools(admin, agentic, model, tool, transport):
    with transport() as server:
        name = tool(mcp={"url": f"{server.url}/mcp"})
    model.script(uses("whoami"), Says(["Done."]))
    events = admin.events(admin.ask("Who am I?", agent=agentic, unattended={"tools": [name]}, wait=False).id)
    assert name in next_wait(events).error
    with transport(port=httpx2.URL(server.url).port):
        success_of(events)
    assert model.calls[-1].results[0].startswith("process")


@pytest.mark.parametrize(("read_only", "result"), [(True, "process"), (False, "HTTP 503")])
def test_a_call_that_is_turned_away_is_repeated_only_if_it_reads(
    admin, agentic, model, tool, read_only, result
):
    def call_once_busy(call):
        if call.results:
            return Says(["Done."])
        server.app = turn_away
        return uses("whoami")

    async def turn_away(scope, receive, send):
        if dict(scope["headers"]).get(b"mcp-method") != b"tools/call":
            return await app(scope, receive, send)
        server.app = app
        await Response(status_code=503)(scope, receive, send)

    with streamable() as server:
        app = server.app
        tool(mcp={"url": f"{server.url}/mcp"}, read_only=read_only)
        model.script(call_once_busy)
        events = story_of(admin, agentic)
    assert (result in model.calls[-1].results[0], len(waits_in(events))) == (True, int(read_only))


def test_a_run_waits_for_its_link_to_be_followed(admin, logins, whoami, browser, sign_in):
    run = whoami(admin)
    [request] = run.approvals
    assert (request.kind, request.tool) == (APPROVAL_KIND_AUTHORIZATION, logins.tool)
    sign_in(browser, admin)
    page = consent(logins, browser, "buyer", request.url)
    assert (page.status_code, logins.tool in page.text) == (200, True)
    assert admin.wait(run.id).output == "buyer"
    assert browser.get(page.url).text == page.text  # as when the page is reloaded
    assert browser.get(page.url.copy_set_param("state", "made-up")).is_client_error


def test_a_link_that_is_passed_on_connects_nobodys_account(account, logins, whoami, browser, sign_in):
    sender, recipient = account().client, account().client
    assert consent(logins, browser, "recipient", link_for(sender, logins)).url.path == "/login"
    refusal = sign_in(browser, recipient)
    assert (refusal.status_code, "made for someone else" in refusal.text) == (403, True)
    assert consent(logins, browser, "recipient", link_for(sender, logins)).status_code == 403
    assert logins.access_tokens == {}
    assert whoami(sender).approvals


def test_a_signed_out_browser_signs_in_and_the_authorization_goes_on(
    account, logins, whoami, browser, sign_in
):
    owner = account().client
    run = whoami(owner)
    assert "Sign in to finish connecting" in consent(logins, browser, "buyer", run.approvals[0].url).text
    assert logins.access_tokens == {}
    assert logins.tool in sign_in(browser, owner).text
    assert owner.wait(run.id).output == "buyer"
    assert sign_in(browser, owner).url.path == "/"


def test_each_person_has_tokens_of_their_own(account, authorized, whoami):
    clients = [authorized(account().client, person) for person in ("buyer", "seller")]
    assert [whoami(client).output for client in clients] == ["buyer", "seller"]
    assert whoami(account().client).approvals


def test_anothers_sign_off_does_not_approve_a_call_with_ones_own_account(
    account, logins, authorized, admin, workflow
):
    owner, boss = authorized(account().client, "buyer"), account()
    asking = admin.get("Tool", logins.tool)
    asking.approval = APPROVAL_POLICY_ASK
    admin.apply(asking)
    sign = {"approval": {"prompt": "Ship it?", "approvers": [boss.subject]}}
    call = {"tool": {"name": logins.tool, "operation": "ship", "arguments": "{'address': {'city': 'Oslo'}}"}}
    written = graph("start sign:approved call end", sign=sign, call=call)
    run = owner.run(workflow(written, readers=["everyone"]))
    assert [each.node for each in run.approvals[0].calls] == ["call"]
    boss.client.approvals.Approve(ApproveRequest(run_id=run.id))
    assert [each.kind for each in owner.wait(run.id).approvals] == [APPROVAL_KIND_TOOL_CALL]


def test_a_token_is_refreshed_and_a_revoked_one_is_asked_for_again(admin, logins, authorized, whoami):
    authorized(admin, "buyer")
    logins.access_tokens.clear()
    assert (whoami(admin).output, logins.refreshes) == ("buyer", 1)
    logins.access_tokens.clear()
    logins.refresh_tokens.clear()
    assert [request.kind for request in whoami(admin).approvals] == [APPROVAL_KIND_AUTHORIZATION]


@pytest.mark.usefixtures("logins")
def test_an_evaluation_does_not_wait_for_a_link_to_be_followed(admin, agentic, name):
    cases = [{"question": "Who am I?", "expected_text": ["buyer"]}]
    admin.apply(from_json(test_sets_pb2.TestSet, {"name": name, "agent": agentic, "cases": cases}))
    [case] = evaluate(admin, name).cases
    [problem] = case.candidate.problems
    assert problem.startswith("the run waited for a person")
    assert admin.wait(case.candidate.run_id).status == RUN_STATUS_CANCELLED


@pytest.mark.usefixtures("logins")
def test_an_agent_goes_on_without_a_tool_that_is_not_authorized(admin, agentic):
    run = admin.ask("Who am I?", agent=agentic)
    admin.approvals.Reject(RejectRequest(run_id=run.id))
    events = list(admin.events(run.id))
    assert (events[-1].run_finished.status, notices(events)) == (RUN_STATUS_SUCCEEDED, ["tool_unavailable"])
