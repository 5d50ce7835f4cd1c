"""Drafts, versions, and what a run pins."""

import pytest

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, NotFound, PermissionDenied
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.workflows_pb2 import GetWorkflowVersionRequest, PublishWorkflowRequest, Workflow
from tests.support.graphs import ends, graph


def publish(client, name):
    return client.workflows.PublishWorkflow(PublishWorkflowRequest(name=name))


def test_a_name_runs_the_latest_version_and_a_draft_is_exploratory(admin, workflow):
    name = workflow(graph(end=ends("one")))
    assert admin.run(name).exploratory
    first = publish(admin, name)
    assert publish(admin, name) == first
    workflow(graph(end=ends("two")))
    run, trial = admin.run(name), admin.run(name, draft=True)
    assert (run.output, run.exploratory, run.workflow_version, run.graph_hash) == (
        "one",
        False,
        1,
        first.graph_hash,
    )
    assert (trial.output, trial.exploratory) == ("two", True)
    assert publish(admin, name).graph_hash == trial.graph_hash != first.graph_hash
    assert [admin.run(name).output, admin.run(name, version=1).output] == ["two", "one"]
    assert (
        admin.workflows.GetWorkflowVersion(GetWorkflowVersionRequest(name=name, version=1))
        .graph.nodes[1]
        .end.output
        == "one"
    )


def test_a_run_keeps_its_graph_when_the_workflow_is_changed_and_deleted(admin, workflow):
    run = admin.run(
        name := workflow(
            graph("start sign:approved end", sign={"approval": {"prompt": "OK?"}}, end=ends("old"))
        )
    )
    workflow(graph(end=ends("new")))
    admin.delete("Workflow", name)
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert admin.wait(run.id).output == "old"


def test_publishing_pins_a_child(admin, workflow):
    child = workflow(graph(end={"end": {"value": "state.n * 2"}}), "-child")
    call = {"workflow": {"name": child, "inputs": "{'n': 4}", "save_as": "got"}}
    parent = workflow(graph(call=call, end=ends("{{ state.got }}")))
    with pytest.raises(FailedPrecondition, match=f"publish workflow '{child}' first"):
        publish(admin, parent)
    publish(admin, child), publish(admin, parent)
    publish(admin, workflow(graph(end={"end": {"value": "state.n * 3"}}), "-child"))
    assert [admin.run(parent).output, admin.run(parent, draft=True).output] == ["8", "12"]


def test_a_draft_that_names_itself_is_refused(admin, workflow):
    name = workflow(graph())
    with pytest.raises(FailedPrecondition, match="in a circle"):
        admin.run(workflow(graph(again={"workflow": {"name": name}})))


def test_a_reader_runs_only_the_latest_version(admin, account, outsider, workflow):
    reader = account("builder")
    name = workflow(graph(end=ends("one")), readers=[reader.subject])
    publish(admin, name), publish(admin, workflow(graph(end=ends("two")), readers=[reader.subject]))
    assert reader.client.run(name).output == "two"
    reader.client.apply(
        from_json(Workflow, {"name": f"{name}-own", **graph(call={"workflow": {"name": name, "version": 1}})})
    )
    for refused in (
        lambda: reader.client.run(f"{name}-own"),
        lambda: reader.client.run(name, version=1),
        lambda: reader.client.run(name, draft=True),
        lambda: publish(reader.client, name),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    for stranger in (account().client, outsider):
        with pytest.raises(NotFound):
            stranger.run(name)
