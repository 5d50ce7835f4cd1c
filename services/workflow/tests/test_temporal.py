"""What an operator sees of runs in Temporal, and can do to them there."""

import pytest

from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.archive_pb2 import ListFormalRunsRequest
from citewell.v1.runs_pb2 import CancelRunRequest, GetRunRequest
from tests.support.graphs import ends, graph, status_of
from tests.support.interruptions import in_mid_answer
from tests.support.model_server import Gate, Refuses, Says
from tests.support.publishing import publish
from tests.support.runs import QUESTION
from tests.support.temporal import status_in_temporal, with_temporal, with_workflow
from tests.support.waiting import eventually


@pytest.fixture
def waiting(stack, admin, workflow, calls):
    """A run that waits for a sign-off, and then pays."""
    nodes = {"sign": {"approval": {"prompt": "OK?"}}, "pay": calls("/pay")}
    run = admin.run(workflow(graph("start sign:approved pay end", **nodes)))
    eventually(lambda: status_in_temporal(stack, run) == "RUNNING")
    return run


def workflows_of(stack, run):
    async def list_statuses(temporal):
        return [each.status.name async for each in temporal.list_workflows(f"WorkflowId = 'run-{run.id}'")]

    return with_temporal(stack, list_statuses)


def test_a_run_is_one_workflow_from_start_to_end_also_while_it_waits(stack, admin, waiting):
    eventually(lambda: workflows_of(stack, waiting) == ["RUNNING"])
    admin.approvals.Approve(ApproveRequest(run_id=waiting.id))
    assert status_of(admin.wait(waiting.id)) == "succeeded"
    eventually(lambda: workflows_of(stack, waiting) == ["COMPLETED"])


def test_a_history_holds_nothing_that_was_said(stack, admin, agent, model):
    model.script(Refuses(500, "vacation"), Says(["28 days of vacation."]))
    run = admin.ask(QUESTION, agent=agent)
    eventually(lambda: status_in_temporal(stack, run) == "COMPLETED")
    history = with_workflow(stack, f"run-{run.id}", lambda handle: handle.fetch_history())
    stored = b"".join(event.SerializeToString() for event in history.events)
    assert run.id.encode() in stored
    assert b"vacation" not in stored


def test_cancelling_a_run_cancels_its_workflow_and_its_call_to_the_model(stack, admin, agent, model):
    start, _, _ = in_mid_answer(admin, agent, model)
    run = admin.runs.CancelRun(CancelRunRequest(id=start[0].run_started.id))
    eventually(lambda: model.calls[-1].abandoned)
    eventually(lambda: status_in_temporal(stack, run) == "CANCELED")


def test_a_step_that_is_stopped_loses_its_call_while_the_run_goes_on(admin, agent, model, workflow):
    model.script(Says(["It is", Gate()]))
    nodes = {
        "ask": {"agent": {"name": agent, "question": QUESTION}, "timeout_seconds": 3},
        "sign": {"approval": {"prompt": "OK?"}},
    }
    run = admin.run(workflow(graph("start ask end", "ask:error sign:approved end", **nodes)))
    assert status_of(run) == "waiting"
    eventually(lambda: all(call.abandoned for call in model.calls))
    assert len(model.calls) == 1


def test_a_long_run_continues_as_new_and_its_timeouts_still_hold(
    stack, admin, agent, model, workflow, calls, called
):
    model.script(Says(["It is", Gate()]))
    nodes = {
        "ask": {"agent": {"name": agent, "question": QUESTION}, "timeout_seconds": 6},
        "sign": {"approval": {"prompt": "OK?"}},
        "pay": calls("/pay"),
    }
    run = admin.run(workflow(graph("start ask end", "ask:error sign:approved pay end", **nodes)), wait=False)
    eventually(lambda: model.calls)

    async def fill_history(handle):
        for _ in range(5):  # Temporal suggests a new history at 4 MB
            await handle.signal("padding", "x" * 2**20)

    with_workflow(stack, f"run-{run.id}", fill_history)
    eventually(lambda: model.calls[0].abandoned)
    eventually(lambda: sorted(workflows_of(stack, run)) == ["CONTINUED_AS_NEW", "RUNNING"])
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert (status_of(admin.wait(run.id)), called(), len(model.calls)) == ("succeeded", ["/pay"], 1)


def test_an_operator_can_cancel_a_run_in_temporal(stack, admin, waiting, called):
    with_workflow(stack, f"run-{waiting.id}", lambda handle: handle.cancel())
    eventually(lambda: status_in_temporal(stack, waiting) == "CANCELED")
    run = admin.runs.GetRun(GetRunRequest(id=waiting.id))
    assert (status_of(run), run.approvals, called()) == ("cancelled", [], [])


def test_a_run_whose_workflow_is_lost_gets_another(stack, admin, waiting, called):
    with_workflow(stack, f"run-{waiting.id}", lambda handle: handle.terminate())
    eventually(lambda: status_in_temporal(stack, waiting) == "RUNNING")
    admin.approvals.Approve(ApproveRequest(run_id=waiting.id))
    assert (status_of(admin.wait(waiting.id)), called()) == ("succeeded", ["/pay"])


def test_a_graph_that_ends_within_its_request_is_sealed_by_a_workflow(stack, admin, workflow):
    name = workflow(graph(end=ends("Done")))
    publish(admin, workflow=name)
    run = admin.run(name, wait=False)
    assert run.output == "Done"
    eventually(lambda: status_in_temporal(stack, run) == "COMPLETED")
    [formal] = admin.archive.ListFormalRuns(ListFormalRunsRequest(workflow=name)).formal_runs
    assert formal.seal.signature
