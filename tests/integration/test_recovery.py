"""Any process may die at any moment. The supervisor restarts it, and no work is lost."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx2
import pytest

from citewell.errors import Unavailable
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DOCUMENT_STATUS_READY
from citewell.v1.runs_pb2 import CancelRunRequest, GetRunRequest
from citewell_common.temporal import HEARTBEAT_TIMEOUT
from tests.support.graphs import graph, status_of
from tests.support.interruptions import ANSWER, assert_whole, in_mid_answer
from tests.support.model_server import Refuses, Says
from tests.support.outages import next_wait, success_of
from tests.support.runs import QUESTION, until
from tests.support.storage import sql
from tests.support.temporal import status_in_temporal
from tests.support.waiting import eventually

NAP = {"wait": {"seconds": 0.1}}


@pytest.mark.parametrize("victim", ["workflow", "gateway", "nats", "postgres", "temporal", "identity"])
def test_a_run_survives_the_death_of(stack, admin, agent, model, victim):
    start, rest, gate = in_mid_answer(admin, agent, model)
    pid = stack.kill(victim)
    gate.set()
    assert_whole([*start, *rest])
    stack.await_restart(victim, pid)
    # Text arrives live again.
    start, rest, gate = in_mid_answer(admin, agent, model)
    gate.set()
    assert_whole([*start, *rest])


@pytest.mark.parametrize("service", ["agent", "workflow"])
def test_a_service_that_is_told_to_stop_finishes_its_work(stack, admin, agent, model, service):
    start, rest, gate = in_mid_answer(admin, agent, model)
    pid = stack.kill(service, signal.SIGTERM)
    gate.set()
    assert_whole([*start, *rest])
    assert len(model.calls) == 1
    stack.await_restart(service, pid)


def test_an_answer_is_made_once_though_postgres_pauses_for_longer_than_a_heartbeat_may(
    stack, admin, agent, model
):
    start, rest, gate = in_mid_answer(admin, agent, model)
    with stack.frozen("postgres"):
        time.sleep(HEARTBEAT_TIMEOUT.total_seconds() + 2)
    gate.set()
    assert_whole([*start, *rest])
    assert len(model.calls) == 1


def test_a_run_outlasts_a_service_that_hangs_past_the_deadline_of_a_call(stack, admin, agent, model):
    model.script(Says([ANSWER]))
    admin.ask(QUESTION, agent=agent)  # so that the agent is connected
    with stack.frozen("retrieval"):
        events = admin.events(admin.ask(QUESTION, agent=agent, wait=False).id)
        start = until(events, "step_failed")
    assert start[-1].step_failed.error == "the retrieval service did not answer in time"
    assert_whole([*start, *events])


def test_a_start_a_decision_and_a_cancellation_that_never_reached_temporal_are_made_up_for(
    stack, admin, agent, model, workflow
):
    signed = workflow(graph("start sign:approved nap end", sign={"approval": {"prompt": "OK?"}}, nap=NAP))
    approved, cancelled = admin.run(signed), admin.run(signed)
    eventually(lambda: {status_in_temporal(stack, run) for run in (approved, cancelled)} == {"RUNNING"})
    model.script(Says([ANSWER]))
    with stack.frozen("temporal"):
        asked = admin.ask(QUESTION, agent=agent, wait=False)
        admin.approvals.Approve(ApproveRequest(run_id=approved.id))
        assert status_of(admin.runs.CancelRun(CancelRunRequest(id=cancelled.id))) == "cancelled"
        old_pids = {name: stack.kill(name) for name in ("workflow", "temporal")}
    for name, pid in old_pids.items():
        stack.await_restart(name, pid)
    assert_whole(list(admin.events(asked.id)))
    assert status_of(admin.wait(approved.id)) == "succeeded"
    eventually(lambda: status_in_temporal(stack, cancelled) != "RUNNING")


def test_a_later_decision_makes_up_for_one_that_never_reached_temporal(stack, admin, workflow):
    sign = {"approval": {"prompt": "OK?"}}
    nodes = {"a": sign, "b": sign, "nap_a": NAP, "nap_b": NAP}
    run = admin.run(workflow(graph("start a:approved nap_a end", "start b:approved nap_b end", **nodes)))
    first, second = run.approvals
    eventually(lambda: status_in_temporal(stack, run) == "RUNNING")
    with stack.frozen("temporal"):
        admin.approvals.Approve(ApproveRequest(run_id=run.id, approval_id=first.id))
        # The reconciler is held off, so that the second decision comes before it.
        postpone = f"UPDATE runs SET unsignalled_time = '2999-01-01' WHERE id = '{run.id}' RETURNING id"
        sql(stack, "workflow", postpone)
        old_pids = {name: stack.kill(name) for name in ("workflow", "temporal")}
    for name, pid in old_pids.items():
        stack.await_restart(name, pid)
    admin.approvals.Approve(ApproveRequest(run_id=run.id, approval_id=second.id))
    eventually(lambda: status_of(admin.runs.GetRun(GetRunRequest(id=run.id))) == "succeeded")


def test_a_run_that_waits_out_an_outage_survives_a_restart(stack, admin, agent, model):
    model.script(Refuses(503, headers={"Retry-After": "3"}), Says([ANSWER]))
    events = admin.events(admin.ask(QUESTION, agent=agent, wait=False).id)
    next_wait(events)
    stack.await_restart("workflow", stack.kill("workflow"))
    assert (success_of(events).output, len(model.calls)) == (ANSWER, 2)


def test_with_opensearch_down_answers_go_on_and_say_so(stack, admin, agent, handbook):
    pid = stack.kill("opensearch")
    assert admin.search(handbook, QUESTION).degraded
    with pytest.raises(Unavailable, match="keyword index"):
        admin.search(handbook, QUESTION, mode="keyword")
    events = list(admin.events(admin.ask(QUESTION, agent=agent).id))
    assert [event.notice.code for event in events if event.type == "notice"] == ["search_degraded"]
    assert_whole(events)
    stack.await_restart("opensearch", pid)
    assert admin.search(handbook, QUESTION, mode="keyword").hits[0].document == "time-off.md"


def test_readiness_names_the_service_that_is_away(stack, http):
    with stack.frozen("agent"):
        reply = http.get("/readyz")
    assert (reply.status_code, reply.json()["error"]["message"]) == (503, "not ready: agent")


def test_an_answer_under_way_is_finished_while_temporal_is_away(stack, admin, agent, model):
    start, rest, gate = in_mid_answer(admin, agent, model)
    with stack.frozen("temporal"):
        gate.set()
        assert_whole([*start, *rest])


@pytest.mark.parametrize("victim", ["retrieval", "opensearch"])
def test_a_death_in_mid_ingestion_ends_with_each_document_indexed_once(
    stack, admin, name, folder, remote, embedding_server, victim
):
    files = {f"{number}.txt": f"Walrus number {number}." for number in range(150)}
    admin.apply(Collection(name=name, embedder=remote()))
    admin.add(name, folder({"0.txt": "An old walrus."}))
    embedding_server.hold()
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(admin.add, name, folder(files))
        eventually(embedding_server.is_holding)
        pid = stack.kill(victim)
        embedding_server.release()
        assert {document.status for document in adding.result()} == {DOCUMENT_STATUS_READY}
    stack.await_restart(victim, pid)
    for mode in ("keyword", "vector"):
        hits = admin.search(name, "walrus", limit=200, mode=mode).hits
        assert sorted((hit.document, hit.text) for hit in hits) == sorted(files.items())


def test_a_lost_keyword_index_is_rebuilt_from_postgres(stack, admin, handbook):
    index = f"{stack.setting('retrieval', 'opensearch_url')}/citewell-passages"
    before = [hit.passage_id for hit in admin.search(handbook, "receipt", mode="keyword").hits]
    asked = {"query": {"ids": {"values": before}}, "docvalue_fields": ["collection"]}
    entry = httpx2.post(f"{index}/_search", json=asked, trust_env=False).json()["hits"]["hits"][0]

    httpx2.post(
        f"{index}/_delete_by_query?refresh=true",
        json={"query": {"match": {"words": "receipt"}}},
        trust_env=False,
    )
    assert admin.search(handbook, "receipt", mode="keyword").hits == []
    stray = {"collection": entry["fields"]["collection"][0], "revision": str(uuid4()), "words": "stray"}
    httpx2.put(f"{index}/_doc/stray?refresh=true", json=stray, trust_env=False).raise_for_status()
    stack.run("reindex", handbook)
    eventually(lambda: httpx2.get(f"{index}/_doc/stray", trust_env=False).status_code == 404)
    assert [hit.passage_id for hit in admin.search(handbook, "receipt", mode="keyword").hits] == before != []

    httpx2.delete(index, trust_env=False)
    assert admin.search(handbook, "receipt").degraded
    eventually(lambda: not admin.search(handbook, "receipt").degraded, 120)
    assert [hit.passage_id for hit in admin.search(handbook, "receipt", mode="keyword").hits] == before
