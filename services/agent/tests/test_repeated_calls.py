"""Which of a model's identical calls are made again."""

import pytest

from citewell.v1.approvals_pb2 import ApproveRequest, RejectRequest
from citewell.values import packed
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Says, uses
from tests.support.runs import notices, story_of
from tests.support.tool_server import Reply

DONE = Says(["Done."])


def titles(tool_server):
    return [request.json["title"] for request in tool_server.requests]


@pytest.mark.parametrize("in_one_step", [False, True])
def test_a_write_is_skipped_only_if_it_repeats_the_latest(
    admin, agentic, model, ticket, tool_server, in_one_step
):
    name = ticket()
    calls = [ToolCall(name, {"title": title}) for title in ("open", "closed", "open", "open")]
    steps = [Says(calls)] if in_one_step else [Says([call]) for call in calls]
    model.script(*steps, DONE)
    admin.ask("Reopen it.", agent=agentic)
    assert titles(tool_server) == ["open", "closed", "open"]


def test_a_malformed_call_between_two_identical_writes_is_no_write(
    admin, agentic, model, ticket, tool_server
):
    name = ticket()
    model.script(uses(name, title="A"), uses(name), uses("no_such_tool"), uses(name, title="A"), DONE)
    admin.ask("File it.", agent=agentic)
    assert titles(tool_server) == ["A"]


def test_a_write_that_a_person_changed_does_not_stand_in_for_the_original(
    admin, agentic, model, ticket, tool_server
):
    write = uses(ticket(approval="ask"), title="open")
    model.script(write, write, DONE)
    run = admin.ask("Open it.", agent=agentic)
    admin.approvals.Approve(ApproveRequest(run_id=run.id, arguments=packed({"title": "closed"})))
    admin.wait(run.id)
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert (admin.wait(run.id).output, titles(tool_server)) == ("Done.", ["closed", "open"])


def test_a_job_is_polled_until_it_is_done(admin, agentic, model, tool, tool_server):
    states = ["running"] * 5 + ["finished"]
    replies = iter(states)
    tool_server.replies["/job"] = lambda _: Reply(next(replies))
    poll = tool(http={"url": f"{tool_server.url}/job"})
    model.script(lambda call: DONE if "finished" in call.results or not call.tools else uses(poll))
    assert notices(story_of(admin, agentic)) == []
    assert model.calls[-1].results == states


def test_a_read_that_was_refused_is_not_asked_for_again(admin, agentic, model, tool, tool_server):
    read = uses(tool(http={"url": f"{tool_server.url}/job"}, approval="ask"))
    model.script(read, read, DONE)
    run = admin.ask("Look.", agent=agentic)
    admin.approvals.Reject(RejectRequest(run_id=run.id))
    assert (admin.wait(run.id).output, tool_server.requests) == ("Done.", [])
