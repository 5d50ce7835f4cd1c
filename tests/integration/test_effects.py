"""Whatever dies, no finished call is repeated, and no write is made twice behind a person's back."""

import threading

import pytest

from citewell.v1.approvals_pb2 import APPROVAL_KIND_UNKNOWN_OUTCOME, ApproveRequest, RejectRequest
from citewell.v1.runs_pb2 import RUN_STATUS_WAITING, GetRunRequest
from tests.support.model_server import Says, uses
from tests.support.tool_server import Reply
from tests.support.waiting import eventually


@pytest.fixture
def cut_off(stack, admin, agentic, model, tool_server):
    """Kills a service while a tool's server has a request in hand, and gives the run once it rests."""

    def run_with(tool_name, victim):
        tool_server.replies["/tickets"] = Reply(after=(killed := threading.Event()))
        model.script(uses(tool_name, title="Printer"), Says(["Done."]))
        run = admin.ask("Report it.", agent=agentic, wait=False)
        eventually(lambda: tool_server.requests)
        pid = stack.kill(victim)
        killed.set()
        stack.await_restart(victim, pid)
        return admin.wait(run.id)

    return run_with


def test_an_approval_outlasts_a_restart_of_everything_and_a_new_master_key(
    stack, admin, agentic, model, ticket, tool_server
):
    name = ticket(approval="ask", auth={"type": "bearer", "secret": "the-desks-key"})
    model.script(uses("search", query="vacation"), uses(name, title="Leave"), Says(["Filed [1]."]))
    waiting = admin.ask("Ask for my leave.", agent=agentic)
    before, old_key = stack.processes(), stack.setting("identity", "master_key")
    stack.run("rotate-master-key")
    assert all(process["pid"] != before[each]["pid"] for each, process in stack.processes().items())
    assert stack.setting("identity", "master_key") != old_key
    stack.await_restart("identity", stack.kill("identity"))
    assert admin.runs.GetRun(GetRunRequest(id=waiting.id)) == waiting
    stack.run("runs", "approve", waiting.id)
    run = admin.wait(waiting.id)
    assert (run.output, len(run.citations), len(model.calls)) == ("Filed [1].", 1, 3)
    assert [request.headers["authorization"] for request in tool_server.requests] == ["Bearer the-desks-key"]


def test_a_write_that_the_workers_death_cut_off_is_put_to_a_person(
    admin, cut_off, model, ticket, tool_server
):
    run = cut_off(ticket(), "workflow")
    assert (run.status, [each.kind for each in run.approvals]) == (
        RUN_STATUS_WAITING,
        [APPROVAL_KIND_UNKNOWN_OUTCOME],
    )
    admin.approvals.Reject(RejectRequest(run_id=run.id, comment="It went through, as ticket 7."))
    assert (admin.wait(run.id).output, len(tool_server.requests), len(model.calls)) == ("Done.", 1, 2)
    assert "as ticket 7" in model.calls[-1].results[0]


def test_a_person_can_have_a_write_that_was_cut_off_made_again(admin, cut_off, ticket, tool_server):
    run = cut_off(ticket(), "agent")
    assert len(tool_server.requests) == 1
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert (admin.wait(run.id).output, len(tool_server.requests)) == ("Done.", 2)


def test_an_idempotent_write_is_repeated_with_the_same_key(cut_off, model, ticket, tool_server):
    assert (cut_off(ticket(idempotent=True), "agent").output, len(model.calls)) == ("Done.", 2)
    first, second = (request.headers["idempotency-key"] for request in tool_server.requests)
    assert first == second
