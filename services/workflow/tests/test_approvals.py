from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell.errors import FailedPrecondition, InvalidArgument, NotFound
from citewell.v1.approvals_pb2 import ApproveRequest, ListApprovalsRequest, RejectRequest
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    RUN_STATUS_SUCCEEDED,
    RUN_STATUS_WAITING,
    CancelRunRequest,
)
from citewell.values import packed, unpacked
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Refuses, Says, uses

TITLE = "The printer is on fire. " * 200


@pytest.fixture
def asker(account):
    return account().client


@pytest.fixture
def waiting(asker, agentic, model, ticket):
    model.script(uses(ticket(approval=None), title=TITLE), Says(["Done."]))
    return asker.ask("Report it.", agent=agentic)


def pending(client):
    return list(client.approvals.ListApprovals(ListApprovalsRequest()).approvals)


def test_by_default_a_call_waits_and_shows_its_exact_arguments(asker, waiting, tool_server):
    assert (waiting.status, tool_server.requests) == (RUN_STATUS_WAITING, [])
    assert [unpacked(each.arguments) for each in pending(asker)] == [{"title": TITLE}]
    asker.approvals.Approve(ApproveRequest(run_id=waiting.id))
    story = [
        event.type for event in asker.events(waiting.id) if event.type.startswith(("tool", "approval", "run"))
    ]
    assert story == [
        "run_started",
        "tool_called",
        "approval_requested",
        "run_waiting",
        "approval_decided",
        "tool_finished",
        "run_finished",
    ]
    assert ([request.json for request in tool_server.requests], pending(asker)) == ([{"title": TITLE}], [])


def test_edited_arguments_are_checked_and_then_used(asker, waiting, model, tool_server):
    with pytest.raises(InvalidArgument, match='"title" is a required property'):
        asker.approvals.Approve(ApproveRequest(run_id=waiting.id, arguments=packed({"name": "Smoke"})))
    asker.approvals.Approve(ApproveRequest(run_id=waiting.id, arguments=packed({"title": "Smoke"})))
    asker.wait(waiting.id)
    assert [request.json for request in tool_server.requests] == [{"title": "Smoke"}]
    assert "Smoke" in model.calls[-1].results[0]


def test_a_rejection_and_its_comment_go_to_the_model(asker, waiting, model, tool_server):
    asker.approvals.Reject(RejectRequest(run_id=waiting.id, comment="It is only steam."))
    assert (asker.wait(waiting.id).status, tool_server.requests) == (RUN_STATUS_SUCCEEDED, [])
    assert "It is only steam." in model.calls[-1].results[0]


def test_of_decisions_at_once_one_holds(asker, waiting, tool_server):
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(asker.approvals.Approve, ApproveRequest(run_id=waiting.id)) for _ in range(4)]
    assert [type(each.exception()) for each in tries].count(FailedPrecondition) == 3
    asker.wait(waiting.id)
    assert len(tool_server.requests) == 1


def test_no_one_else_sees_or_decides_a_request(account, outsider, waiting):
    for client in (account("admin").client, outsider):
        assert waiting.id not in [each.run_id for each in pending(client)]
        with pytest.raises(NotFound):
            client.approvals.Approve(ApproveRequest(run_id=waiting.id))


def test_a_cancelled_run_cannot_be_approved(asker, waiting, tool_server):
    run = asker.runs.CancelRun(CancelRunRequest(id=waiting.id))
    assert (run.status, list(run.approvals), pending(asker)) == (RUN_STATUS_CANCELLED, [], [])
    with pytest.raises(FailedPrecondition, match="cancelled"):
        asker.approvals.Approve(ApproveRequest(run_id=waiting.id))
    assert not tool_server.requests


def test_writes_are_asked_about_and_made_in_order(asker, agentic, model, ticket, tool_server):
    name = ticket(approval="ask")
    model.script(Says([ToolCall(name, {"title": title}) for title in "AB"]), Says(["Done."]))
    run = asker.ask("Report both.", agent=agentic)
    for made in ([], ["A"]):
        [request] = asker.wait(run.id).approvals
        assert [each.json["title"] for each in tool_server.requests] == made
        asker.approvals.Approve(ApproveRequest(run_id=run.id, approval_id=request.id))
    assert asker.wait(run.id).output == "Done."


def test_a_call_that_passes_review_is_made(asker, agentic, model, ticket, tool_server):
    model.script(uses(ticket(approval="review"), title="Smoke"), Says(['{"approve": true}']), Says(["Done."]))
    run = asker.ask("Report the printer.", agent=agentic)
    assert (run.output, len(tool_server.requests), run.usage.total_tokens) == ("Done.", 1, 3 * 18)
    assert all(text in model.calls[1].text for text in ("Report the printer.", "Smoke"))


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        (Says(['{"approve": false, "reason": "No one asked."}']), "No one asked."),
        (Says(['{"approve": "true"}']), "no clear verdict"),
        (Says(["Yes, probably."]), "no clear verdict"),
        (Refuses(400), "could not be checked"),
        (Refuses(503, headers={"Retry-After": "3600"}), "could not be checked"),
    ],
)
def test_any_doubt_or_error_in_review_goes_to_a_person(
    asker, agentic, model, ticket, tool_server, verdict, words
):
    model.script(uses(ticket(approval="review"), title="Smoke"), verdict)
    [request] = asker.ask("Hello.", agent=agentic).approvals
    assert (words in request.prompt, tool_server.requests) == (True, [])


def test_an_unattended_run_calls_what_is_allowed_and_refuses_the_rest(
    asker, agentic, model, ticket, tool, tool_server
):
    allowed, other = ticket(approval="ask"), tool(http={"url": f"{tool_server.url}/other"})
    calls = [ToolCall(allowed, {"title": "A"}), ToolCall(other), ToolCall("ask_user", {"question": "Sure?"})]
    model.script(Says(calls), Says(["Done."]))
    assert asker.ask("Do it.", agent=agentic, unattended={"tools": [allowed]}).output == "Done."
    assert [request.path for request in tool_server.requests] == ["/tickets"]
    assert ["unattended run may not" in result for result in model.calls[-1].results] == [False, True, True]
    with pytest.raises(InvalidArgument, match="not one of the agent's tools"):
        asker.ask("Do it.", agent=agentic, unattended={"tools": ["misspelt"]})
