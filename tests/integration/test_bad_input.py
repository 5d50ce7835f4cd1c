"""No reply from outside, and no bad row, ends a service or holds up other work."""

import math
from contextlib import contextmanager
from uuid import uuid4

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import insert, text

from citewell.errors import InvalidArgument
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.audit_pb2 import AuditEntry
from citewell.v1.collections_pb2 import Collection
from citewell.v1.models_pb2 import PURPOSE_RERANKING, Model
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, Usage
from citewell.v1.usage_pb2 import SummarizeUsageRequest
from citewell_common.internal.v1.identity_pb2 import Record, Spending
from citewell_common.outbox import outbox
from citewell_identity.migrations import identity_0004
from tests.support.graphs import ends, graph, status_of
from tests.support.model_server import Refuses, Says
from tests.support.runs import QUESTION
from tests.support.storage import in_transaction, sql
from tests.support.temporal import status_in_temporal
from tests.support.tool_server import Reply
from tests.support.waiting import eventually

CODECS_THAT_ARE_NO_CHARSETS = ["base64", "idna", "rot13", "undefined", "unicode_escape", "utf-7", "nonsense"]


@pytest.fixture(autouse=True)
def no_process_restarts(stack):
    before = stack.processes()
    yield
    assert stack.processes() == before


def id_of(stack, workspace):
    [[found]] = sql(stack, "identity", f"SELECT id FROM workspaces WHERE name = '{workspace.name}'")
    return str(found)


def spending(workspace_id, **usage):
    call = Spending(principal_id=str(uuid4()), model="faulty", usage=Usage(**usage))
    call.time.GetCurrentTime()
    return Record(id=str(uuid4()), workspace_id=workspace_id, spending=call)


def tokens_used(workspace):
    [row] = workspace.admin.usage.SummarizeUsage(SummarizeUsageRequest()).rows
    return row.usage.total_tokens


def rows_set_aside(stack):
    """Return the cause of each row that `doctor` names."""
    [postgres] = (each for each in stack.json("doctor", check=False)["checks"] if each["name"] == "postgres")
    lines = postgres["detail"].splitlines()[1:]
    assert postgres["ok"] == (not lines)
    return {line.partition(",")[0]: line.partition(": ")[2] for line in lines}


def test_bad_records_are_set_aside_until_they_are_retried_or_discarded(stack, workspace):
    workspace_id = id_of(stack, workspace)
    entry = AuditEntry(id="not an id", action="test.mended")
    records = [
        spending(workspace_id, input_tokens=2**62, total_tokens=2**62),
        spending(workspace_id, cost=math.nan),
        Record(workspace_id=workspace_id),
        Record(workspace_id=workspace_id, audit=entry),
        spending(workspace_id, input_tokens=7, total_tokens=7),
    ]

    def write(connection):
        damaged = connection.scalar(text("INSERT INTO outbox (record) VALUES ('\\xff') RETURNING number"))
        adding = insert(outbox).returning(outbox.c.number)
        return [damaged, *(connection.scalar(adding.values(record=record)) for record in records)]

    *numbers, _ = in_transaction(stack, "workflow", write)
    eventually(lambda: tokens_used(workspace) == 7)
    names = [f"workflow/outbox/{number}" for number in numbers]
    assert rows_set_aside(stack) == {
        names[0]: "the record is damaged, and can't be parsed",
        names[1]: "model 'faulty' reported 4,611,686,018,427,387,904 tokens, which no call can take",
        names[2]: "a call to model 'faulty' can't have cost nan",
        names[3]: "the record is of a kind that this release of identity doesn't know",
        names[4]: "identity can't store this audit record: badly formed hexadecimal UUID string",
    }

    entry.id = str(uuid4())
    mend = outbox.update().where(outbox.c.number == numbers[4])
    mended = Record(workspace_id=workspace_id, audit=entry)
    in_transaction(stack, "workflow", lambda connection: connection.execute(mend.values(record=mended)))
    assert "Put back 5 rows" in stack.run("doctor", "--retry").stderr
    workspace.audited("test.mended")

    eventually(lambda: len(sql(stack, "workflow", "SELECT key FROM set_aside")) == 4)
    stack.run("doctor", *(f"--discard={name}" for name in names[:4]))
    assert "is not set aside" in stack.refusal("doctor", "--discard", names[0])
    assert sql(stack, "workflow", "SELECT key FROM set_aside") == []
    assert sql(stack, "workflow", f"SELECT number FROM outbox WHERE number <= {numbers[-1]}") == []


@contextmanager
def damaged(stack, run, step):
    this_step = f"run_id = '{run.id}' AND number = {step} RETURNING 1"
    sql(stack, "workflow", f"UPDATE steps SET record = '\\xff'::bytea || record WHERE {this_step}")
    yield
    sql(stack, "workflow", f"UPDATE steps SET record = substring(record FROM 2) WHERE {this_step}")


def test_a_damaged_request_is_set_aside_and_can_be_decided_once_it_is_mended(stack, admin, workflow):
    run = admin.run(workflow(graph("start sign:approved end", sign={"approval": {"prompt": "OK?"}})))
    with damaged(stack, run, run.approvals[0].step):
        eventually(lambda: sql(stack, "workflow", f"SELECT 1 FROM set_aside WHERE key = '{run.id}'"))
    stack.run("doctor", "--retry")
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert status_of(admin.wait(run.id)) == "succeeded"


def test_a_damaged_run_is_set_aside_and_goes_on_once_it_is_mended(stack, admin, workflow):
    run = admin.run(workflow(graph(nap={"wait": {"seconds": 2}}, end=ends("Done"))), wait=False)
    with damaged(stack, run, 1):
        eventually(lambda: status_in_temporal(stack, run) == "FAILED")
        assert list(rows_set_aside(stack)) == [f"workflow/run/{run.id}"]
    stack.run("doctor", "--retry")
    assert admin.wait(run.id).output == "Done"


def test_an_upgrade_drops_the_impossible_counts_that_were_stored(stack, workspace):
    workspace_id = id_of(stack, workspace)

    def store_and_upgrade(connection):
        for model, tokens in (("a", 2**62), ("b", 2**62), ("c", -9), ("sound", 100)):
            key = f"'{workspace_id}', (now() AT TIME ZONE 'UTC')::date, '', '', '{model}', '{workspace_id}'"
            connection.execute(
                text(f"INSERT INTO usage VALUES ({key}, false, 1, {tokens}, 5, {tokens + 5}, 0)")
            )
        with Operations.context(MigrationContext.configure(connection)):
            identity_0004.upgrade()

    in_transaction(stack, "identity", store_and_upgrade)
    assert tokens_used(workspace) == 100 + 4 * 5


@pytest.mark.parametrize(
    ("tokens", "logged"),
    [(2**62, f"reported {2**62} input"), (2**70, f"reported {2**70} input"), (-1, "non-negative")],
)
def test_an_impossible_count_gives_way_to_an_estimate(stack, admin, agent, model, tokens, logged):
    counts = {"prompt_tokens": tokens, "completion_tokens": 3, "total_tokens": tokens + 3}
    model.script(Says(["It is 28 days [1]."], last_chunk={"usage": counts}))
    run = admin.ask(QUESTION, agent=agent)
    assert run.status == RUN_STATUS_SUCCEEDED
    assert 100 < run.usage.input_tokens < 100_000
    assert logged in (stack.home / "logs/agent.log").read_text()


@pytest.mark.parametrize("price", [math.inf, 1e308])
def test_a_price_that_would_overflow_is_refused(agent, configure, price):
    with pytest.raises(InvalidArgument, match="input_price"):
        configure(Model, input_price=price)


def test_a_refusal_by_a_model_is_read_whatever_its_charset(admin, agent, model):
    model.script(Refuses(400, "not today", {"Content-Type": "application/json; charset=base64"}))
    assert "HTTP 400: not today" in admin.ask(QUESTION, agent=agent).error


def test_a_reply_is_read_as_a_browser_would(admin, workflow, calls, tool_server):
    name = workflow(graph(fetch=calls("/page", "GET", save_as="page"), end=ends("{{ state.page }}")))

    def read_as(parameter):
        headers = {"Content-Type": f"text/plain; {parameter}"}
        tool_server.replies["/page"] = Reply("Köln \\ud800 +2AA-", headers=headers)
        return admin.run(name).output

    for charset in CODECS_THAT_ARE_NO_CHARSETS:
        assert read_as(f"charset={charset}") == "Köln \\ud800 +2AA-", charset
    assert read_as("charset*=a%00b''x") == "Köln \\ud800 +2AA-"
    assert read_as("charset=ISO-8859-1") == "KÃ¶ln \\ud800 +2AA-"


def test_a_channel_that_names_base64_as_its_charset_fails_only_that_delivery(admin, workflow, channel):
    refusal = Reply("no\0thanks", status=500, headers={"Content-Type": "text/plain; charset=base64"})
    requests = channel.server.requests
    channel.server.replies["/news"] = lambda _: Reply() if requests[1:] else refusal
    sign = {"approval": {"prompt": "Pay?", "notify": [channel.name]}}
    run = admin.run(workflow(graph("start sign:approved end", sign=sign)))
    eventually(lambda: len(requests) == 2)
    assert requests[0].headers["webhook-id"] == requests[1].headers["webhook-id"]
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert status_of(admin.wait(run.id)) == "succeeded"


@pytest.mark.parametrize("score", ["NaN", "1e999", "1" + "0" * 400], ids=["nan", "infinite", "huge"])
def test_a_search_goes_on_without_a_reranker_whose_score_is_no_number(
    admin, name, folder, remote, tool_server, score
):
    ranks = f'{{"index": 0, "relevance_score": 1}}, {{"index": 1, "relevance_score": {score}}}'
    tool_server.replies["/rerank"] = Reply(f'{{"results": [{ranks}]}}')
    admin.apply(
        Collection(name=name, reranker=remote("reranker", PURPOSE_RERANKING, base_url=tool_server.url))
    )
    admin.add(name, folder({"walrus.txt": "The walrus sleeps.", "seal.txt": "The seal wakes the walrus."}))
    found = admin.search(name, "walrus")
    assert "/rerank" in [request.path for request in tool_server.requests]
    assert (len(found.hits), found.degraded) == (2, True)
