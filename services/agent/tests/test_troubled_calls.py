"""Calls that meet trouble: failures, redirects, echoes, and changes while they wait."""

import threading

import pytest

from citewell.codec import from_json
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.tools_pb2 import Tool
from tests.support.model_server import Says, uses
from tests.support.tool_server import Reply


def test_a_read_is_made_afresh_after_a_failure_or_a_write(
    admin, agentic, model, tool, ticket, tool_server, called
):
    tool_server.replies["/look"] = lambda _: Reply(status=200 if called()[1:] else 404)
    look = uses(tool(http={"url": f"{tool_server.url}/look"}))
    model.script(look, look, uses(ticket(), title="A"), look, look, Says(["Done."]))
    admin.ask("Check.", agent=agentic)
    assert called() == ["/look", "/look", "/tickets", "/look", "/look"]


def test_research_steps_make_the_same_write_once(admin, agentic, model, ticket, called):
    name, plan = ticket(), '{"complexity": "moderate", "steps": ["One", "Two", "Three"]}'
    model.script(
        Says([plan]),
        lambda call: uses(name, title="A") if call.tools and not call.results else Says(["Done."]),
    )
    admin.ask("File it.", agent=agentic, mode="research")
    assert (called(), len(model.calls)) == (["/tickets"], 8)


def test_after_a_write_that_timed_out_the_next_is_put_to_a_person(
    admin, agentic, model, ticket, tool_server, called
):
    tool_server.replies["/tickets"] = Reply(after=(gate := threading.Event()))
    model.script(uses(name := ticket(timeout_seconds=1), title="A"), uses(name, title="A again"))
    run = admin.ask("File it.", agent=agentic)
    gate.set()
    assert ("may have taken effect" in run.approvals[0].prompt, called()) == (True, ["/tickets"])


@pytest.mark.parametrize(("what", "cause"), [("tool", "has been changed"), ("sharing", "was not found")])
def test_an_approval_does_not_outlast_a_change_of(
    admin, account, agentic, configure, model, ticket, tool_server, what, cause
):
    model.script(uses(name := ticket(approval="ask"), title="A"), Says(["Done."]))
    person = account().client
    run = person.ask("File it.", agent=agentic)
    if what == "tool":
        admin.apply(from_json(Tool, {"name": name, "http": {"method": "DELETE", "url": tool_server.url}}))
    else:
        configure(readers=[])
    person.approvals.Approve(ApproveRequest(run_id=run.id))
    person.wait(run.id)
    assert (cause in model.calls[-1].results[0], tool_server.requests) == (True, [])


@pytest.mark.parametrize(
    ("status", "paths", "result"), [(302, [], "not followed"), (303, ["/next"], '"ticket": 7')]
)
def test_a_redirect_never_passes_a_write_off_as_done(
    admin, agentic, model, ticket, tool_server, called, status, paths, result
):
    tool_server.replies["/tickets"] = Reply(status=status, headers={"Location": "/next"})
    model.script(uses(ticket(), title="A"), Says(["Done."]))
    admin.ask("File it.", agent=agentic)
    assert (called()[1:], result in model.calls[-1].results[0]) == (paths, True)


@pytest.mark.parametrize(
    "spelling", ["a&b/c<d", r"a\u0026b\/c\u003cd", "a&amp;b&#x2F;c&lt;d", "a%26b%2fc%3Cd"]
)
def test_a_secret_that_comes_back_is_hidden_however_it_is_escaped(
    admin, agentic, model, ticket, tool_server, spelling
):
    tool_server.replies["/tickets"] = Reply(f"Wrong key {spelling}.", 401)
    model.script(uses(ticket(auth={"type": "bearer", "secret": "a&b/c<d"}), title="A"), Says(["Done."]))
    admin.ask("File it.", agent=agentic)
    assert "Wrong key [secret]." in model.calls[-1].results[0]
