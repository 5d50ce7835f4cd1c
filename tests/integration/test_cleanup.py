"""The workflows that erase, expire and delete copies outlast crashes and bad rows."""

import json
from contextlib import suppress
from uuid import uuid4

import grpc
import pytest
from temporalio.service import RPCError

from citewell.v1.agents_pb2 import Agent
from citewell.v1.documents_pb2 import DeleteDocumentRequest
from citewell.v1.erasures_pb2 import CreateErasureRequest, GetErasureRequest
from citewell.v1.evaluations_pb2 import CreateEvaluationRequest
from citewell.v1.runs_pb2 import GetRunRequest
from citewell_common.auth.caller import bearer
from citewell_common.internal.v1.cleanup_pb2 import EraseAccountRequest
from citewell_common.internal.v1.cleanup_pb2_grpc import CleanupServiceStub
from citewell_common.internal.v1.cleanup_queue_pb2 import ListRetentionPoliciesRequest
from citewell_common.internal.v1.cleanup_queue_pb2_grpc import CleanupQueueServiceStub
from citewell_common.internal.v1.identity_pb2 import AuthenticateRequest, Deletion
from citewell_common.internal.v1.identity_pb2_grpc import IdentityServiceStub
from tests.support.graphs import graph
from tests.support.model_server import Gate, Says
from tests.support.storage import places_with, sql
from tests.support.temporal import status_in_temporal, with_temporal, with_workflow
from tests.support.waiting import eventually

WAITS = graph(
    "start ask:approved end", ask={"approval": {"prompt": "?", "approvers": ["service_account:admin"]}}
)
FINDS = graph(find={"search": {"collections": ["plans"], "query": "launch", "save_as": "found"}})


def describe(stack, workflow_id):
    with suppress(RPCError):  # it has yet to start
        return with_workflow(stack, workflow_id, lambda handle: handle.describe())


def has_ended(stack, workflow_id):
    described = describe(stack, workflow_id)
    return described and described.close_time


def history_of(stack, workflow_id):
    return with_workflow(stack, workflow_id, lambda handle: handle.fetch_history())


def payloads_in(history):
    """Return the arguments and results of the history's activities."""
    found = []
    for event in history.events:
        found += event.activity_task_scheduled_event_attributes.input.payloads
        found += event.activity_task_completed_event_attributes.result.payloads
    return {json.loads(each.data) for each in found if each.data}


def is_erased(workspace, account_id):
    return workspace.admin.erasures.GetErasure(GetErasureRequest(id=account_id)).HasField("end_time")


def id_of_workspace(stack, run):
    [(workspace_id,)] = sql(stack, "workflow", f"SELECT workspace_id FROM runs WHERE id = '{run.id}'")
    return workspace_id


def test_an_erasure_closes_what_waits_and_resumes_after_a_crash(stack, workspace, model, folder, name):
    leaver = workspace.user("leaver@example.com", role="builder")
    workspace.apply("Workflow", name="waits", readers=["everyone"], editors=["everyone"], **WAITS)
    cases = [{"name": "a", "expected_text": ["z"]}]
    workspace.apply(
        "Model", name="main", provider="openai", model="m", base_url=f"{model.url}/v1", default=True
    )
    workspace.apply(
        "Workflow", name="thinks", editors=["everyone"], **graph(think={"model": {"prompt": "?"}})
    )
    workspace.apply("TestSet", name="cases", workflow="thinks", editors=["everyone"], cases=cases)
    model.script(Says(["Let me see", Gate()]))
    waiting = leaver.run("waits", {"word": name})
    evaluation = leaver.evaluations.CreateEvaluation(CreateEvaluationRequest(test_set="cases"))
    leaver.attach(folder({"diary.txt": f"The word is {name}."}) / "diary.txt")
    eventually(lambda: status_in_temporal(stack, waiting) == "RUNNING")
    eventually(lambda: model.calls)
    assert describe(stack, f"evaluation-{evaluation.id}").status.name == "RUNNING"

    with stack.frozen("agent"):
        erasure = workspace.admin.erasures.CreateErasure(CreateErasureRequest(user="leaver@example.com"))
        eventually(lambda: not sql(stack, "workflow", f"SELECT id FROM runs WHERE id = '{waiting.id}'"))
        assert not is_erased(workspace, erasure.id)
        pid = stack.kill("workflow")
    stack.await_restart("workflow", pid)

    eventually(lambda: has_ended(stack, f"erasure-{erasure.id}"), 60)
    assert is_erased(workspace, erasure.id)
    assert places_with(stack, name) == set()
    assert status_in_temporal(stack, waiting) == "CANCELED"
    assert has_ended(stack, f"evaluation-{evaluation.id}")
    assert payloads_in(history_of(stack, f"erasure-{erasure.id}")) == {erasure.id}


def test_an_erasure_that_an_earlier_release_left_half_done_finishes(stack, workspace, folder, name):
    leaver = workspace.user("leaver@example.com")
    attachment = leaver.attach(folder({"diary.txt": name}) / "diary.txt")
    [(account,)] = sql(stack, "agent", f"SELECT owner_id FROM attachments WHERE id = '{attachment.id}'")
    workspace.admin.delete("User", "leaver@example.com")

    half_done = f"name_key = NULL, heir_id = '{uuid4()}', erasing_service = 'agent', erase_start_time = now()"
    sql(stack, "identity", f"UPDATE departures SET {half_done} WHERE id = '{account}' RETURNING id")

    eventually(lambda: is_erased(workspace, str(account)))
    assert places_with(stack, name) == set()


def test_what_an_erased_heir_was_to_get_goes_to_their_own_heir(workspace):
    workspace.user("first@example.com", role="builder").apply(Agent(name="helper", readers=["everyone"]))
    workspace.user("second@example.com", role="builder")
    create = workspace.admin.erasures.CreateErasure

    first = create(CreateErasureRequest(user="first@example.com", heir="user:second@example.com"))
    create(CreateErasureRequest(user="second@example.com"))

    eventually(lambda: is_erased(workspace, first.id))
    assert workspace.admin.get("Agent", "helper").owner == "service_account:admin"


def test_a_bad_deletion_or_run_is_set_aside_and_the_others_go_on(stack, workspace, folder, name):
    admin = workspace.admin
    admin.add("plans", folder({"launch.md": f"The launch of {name} is in May."}))
    workspace.apply("Workflow", name="finds", **FINDS)
    damaged, sound = admin.run("finds"), admin.run("finds")
    workspace_id = id_of_workspace(stack, sound)
    first_step = f"run_id = '{damaged.id}' AND number = 1"
    [(record,)] = sql(stack, "workflow", f"SELECT record FROM steps WHERE {first_step}")

    def store_record(content):
        sql(
            stack,
            "workflow",
            f"UPDATE steps SET record = '\\x{content.hex()}' WHERE {first_step} RETURNING 1",
        )

    def enqueue(origin, count):
        content = Deletion(origin_ids=[origin]).SerializeToString().hex()
        rows = f"SELECT gen_random_uuid(), '{workspace_id}', '\\x{content}' FROM generate_series(1, {count})"
        return sql(
            stack, "identity", f"INSERT INTO deletions (id, workspace_id, deletion) {rows} RETURNING id"
        )

    def due():
        is_due = f"workspace_id = '{workspace_id}' AND due_time < now()"
        return sql(stack, "identity", f"SELECT id FROM deletions WHERE {is_due}")

    store_record(b"\xff")
    [(bad_deletion,)] = enqueue("not an id", 1)
    enqueue(str(uuid4()), 120)
    admin.documents.DeleteDocument(DeleteDocumentRequest(collection="plans", path="launch.md"))

    try:
        eventually(lambda: admin.runs.GetRun(GetRunRequest(id=sound.id)).redacted, 60)
        eventually(lambda: has_ended(stack, f"copies-{workspace_id}"))
        assert due() == [(bad_deletion,)]
        report = stack.run("doctor", check=False).stdout
        assert f"identity/deletions/{bad_deletion}" in report
        assert f"workflow/redactions/{damaged.id}" in report
        assert payloads_in(history_of(stack, f"copies-{workspace_id}")) == {str(workspace_id), False}
        query = f"WorkflowId = 'copies-{workspace_id}'"
        assert with_temporal(stack, lambda temporal: temporal.count_workflows(query)).count < 10
    finally:
        store_record(record)
        sql(stack, "identity", f"DELETE FROM deletions WHERE id = '{bad_deletion}' RETURNING id")
        stack.run("doctor", "--retry", check=False)
    eventually(lambda: not places_with(stack, name))


def test_retention_is_scheduled_again_when_temporal_has_lost_it(stack, workspace):
    workspace.apply("Workflow", name="nothing", **graph(then={"answer": {"text": "ok"}}))
    run = workspace.admin.run("nothing")
    its_runs = f"FROM runs WHERE workspace_id = '{id_of_workspace(stack, run)}'"
    # These are more than one batch.
    columns = "workspace_id, owner_id, readers, agent_keys, request_sha256, state, status, version, seal"
    eventually(lambda: sql(stack, "workflow", f"SELECT id {its_runs} AND seal IS NOT NULL"))
    copies = f"SELECT gen_random_uuid(), now() - interval '31 days', {columns}"
    sql(
        stack,
        "workflow",
        f"INSERT INTO runs (id, end_time, {columns}) {copies} FROM runs, generate_series(1, 700) "
        f"WHERE id = '{run.id}' RETURNING id",
    )

    with_temporal(stack, lambda temporal: temporal.get_schedule_handle("retention").delete())
    workspace.command("workspaces", "settings", "--retention-days", 30)

    eventually(lambda: sql(stack, "workflow", f"SELECT id::text {its_runs}") == [(run.id,)])
    schedule = with_temporal(stack, lambda temporal: temporal.get_schedule_handle("retention").describe())
    workflow_id = schedule.info.recent_actions[0].action.workflow_id
    assert payloads_in(history_of(stack, workflow_id)) <= {True, False}


def test_identity_forgets_what_has_expired(stack):
    old, new = uuid4(), uuid4()
    rows = f"('{old}', now() - interval '31 days'), ('{new}', now())"
    sql(stack, "identity", f"INSERT INTO usage_receipts (id, create_time) VALUES {rows} RETURNING id")

    with_temporal(stack, lambda temporal: temporal.get_schedule_handle("identity-expiry").trigger())

    receipts = f"SELECT id FROM usage_receipts WHERE id IN ('{old}', '{new}')"
    eventually(lambda: sql(stack, "identity", receipts) == [(new,)])


def test_only_the_workflow_service_may_have_data_deleted(stack):
    def channel_to(service):
        return grpc.insecure_channel(f"127.0.0.1:{stack.setting(service, 'grpc_port')}")

    def key_of(service):
        return bearer(stack.setting(service, "service_key"))

    identity = channel_to("identity")
    sign_in = AuthenticateRequest(key=stack.admin_key)
    admin = bearer(IdentityServiceStub(identity).Authenticate(sign_in, metadata=key_of("gateway")).token)
    erasure = EraseAccountRequest(account_id=str(uuid4()), heir_id=str(uuid4()))
    for service in ("agent", "retrieval"):
        with pytest.raises(grpc.RpcError, match="PERMISSION_DENIED"):
            CleanupServiceStub(channel_to(service)).EraseAccount(erasure, metadata=admin)
        with pytest.raises(grpc.RpcError, match="PERMISSION_DENIED"):
            CleanupQueueServiceStub(identity).ListRetentionPolicies(
                ListRetentionPoliciesRequest(), metadata=key_of(service)
            )
