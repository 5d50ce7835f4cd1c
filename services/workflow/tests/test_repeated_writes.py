"""No fork repeats a finished write unasked, or on the sign-off that the write has used."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import text

from citewell.errors import AlreadyExists, PermissionDenied
from citewell.v1.approvals_pb2 import APPROVAL_KIND_SIGN_OFF, ApproveRequest
from citewell.v1.runs_pb2 import DeleteRunRequest, GetRunRequest
from citewell_common.database.connection import Database
from citewell_workflow.migrations import workflow_0002
from tests.support.graphs import body, fork, graph, sets, status_of
from tests.support.stack import COMMAND
from tests.support.tool_server import Reply


@pytest.fixture
def boss(account):
    return account()


@pytest.fixture
def fail(workflow, calls, boss, tool_server):
    """Gives a client's run whose payment was signed off, and then refused by the bank."""

    def run(client):
        sign = {"approval": {"prompt": "Pay?", "approvers": [boss.subject]}}
        name = workflow(
            graph("start sign:approved pay end", sign=sign, pay=calls("/pay")), readers=["everyone"]
        )
        tool_server.replies["/pay"] = Reply(status=400)
        started = client.run(name)
        boss.client.approvals.Approve(ApproveRequest(run_id=started.id))
        failed = client.wait(started.id)
        tool_server.replies.clear()
        return failed

    return run


def test_a_run_that_a_fork_has_finished_is_not_finished_again(admin, boss, fail, called, tool_server):
    failed = fail(admin)
    finished = fork(admin, failed, draft=True)
    assert admin.runs.GetRun(GetRunRequest(id=failed.id)).successors == [finished.id]
    for way in ({}, {"draft": True}, {"node": "pay"}, {"node": "start"}):
        with pytest.raises(AlreadyExists, match=f"'pay' in run {finished.id}"):
            fork(admin, failed, **way)
    again = fork(admin, failed, repeat_writes=True)
    assert ([each.kind for each in again.approvals], called()) == ([APPROVAL_KIND_SIGN_OFF], ["/pay"] * 2)
    boss.client.approvals.Approve(ApproveRequest(run_id=again.id))
    assert status_of(admin.wait(again.id)) == "succeeded"
    refused, first, second = (each.headers["idempotency-key"] for each in tool_server.requests)
    assert refused == first != second


def test_a_fork_that_failed_too_knows_that_its_sibling_has_finished(admin, fail, tool_server):
    failed = fail(admin)
    tool_server.replies["/pay"] = Reply(status=400)
    failed_too = fork(admin, failed, draft=True)
    tool_server.replies.clear()
    finished = fork(admin, failed)
    with pytest.raises(AlreadyExists, match=finished.id):
        fork(admin, failed_too)


@pytest.mark.parametrize("way", [{}, {"draft": True}], ids=["resumed", "mended"])
def test_deleting_the_successor_does_not_free_the_sign_off(admin, fail, called, way):
    failed = fail(admin)
    admin.runs.DeleteRun(DeleteRunRequest(id=fork(admin, failed, **way).id))
    assert admin.runs.GetRun(GetRunRequest(id=failed.id)).successors == []
    with pytest.raises(AlreadyExists, match="has been deleted"):
        fork(admin, failed)
    assert (status_of(fork(admin, failed, repeat_writes=True)), called()) == ("waiting", ["/pay"] * 2)


def test_of_forks_at_once_one_makes_the_write(admin, fail, called):
    failed = fail(admin)
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(fork, admin, failed, draft=True) for _ in range(4)]
    assert [type(each.exception()) for each in tries].count(AlreadyExists) == 3
    assert called() == ["/pay"] * 2


def test_a_write_that_is_done_afresh_needs_its_sign_off_anew(admin, fail, called):
    finished = fork(admin, fail(admin))
    with pytest.raises(AlreadyExists, match="'pay'"):
        fork(admin, finished, node="pay", repeat_writes=False)
    assert (status_of(fork(admin, finished, node="pay")), called()) == ("waiting", ["/pay"] * 2)


def test_resuming_gives_a_member_no_way_to_use_a_sign_off_twice(account, fail, called):
    clerk = account().client
    failed = fail(clerk)
    finished = fork(clerk, failed)
    with pytest.raises(PermissionDenied):
        fork(clerk, finished, node="pay")
    assert (status_of(fork(clerk, failed, repeat_writes=True)), called()) == ("waiting", ["/pay"] * 2)


def test_a_write_that_a_fork_only_reused_still_counts(admin, workflow, calls):
    run = admin.run(workflow(graph(pay=calls("/pay"), last=sets(x=1))))
    forked = fork(admin, run, node="last", repeat_writes=False)
    with pytest.raises(AlreadyExists, match=run.id):
        fork(admin, forked, node="start", repeat_writes=False)


def test_other_items_of_a_map_keep_their_sign_offs(admin, workflow, calls):
    inner = body(
        "sign:approved pay", sign={"approval": {"prompt": "Pay {{ state.item }}?"}}, pay=calls("/pay")
    )
    run = admin.run(workflow(graph(each={"map": inner | {"items": "[1, 2]", "concurrency": 1}})))
    for _ in range(2):
        admin.approvals.Approve(ApproveRequest(run_id=run.id))
        admin.wait(run.id)
    assert [each.prompt for each in fork(admin, run, node="pay").approvals] == ["Pay 1?"]


def test_the_command_names_the_successor_and_takes_a_confirmation(stack, admin, fail):
    failed = fail(admin)
    finished = fork(admin, failed, draft=True)
    assert finished.id in stack.run("runs", "show", failed.id).stdout
    assert "--repeat-writes" in stack.refusal("runs", "fork", failed.id)
    again = json.loads(stack.run("runs", "fork", failed.id, "--repeat-writes", "--json", check=False).stdout)
    assert again["status"] == "waiting"


def test_at_a_terminal_the_command_asks_before_it_repeats_a_write(stack, admin, workflow, calls, called):
    run = admin.run(workflow(graph(pay=calls("/pay"))))
    for reply, payments in ((b"n\n", 1), (b"y\n", 2)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, reply)
        command = [COMMAND, "runs", "fork", run.id, "--from", "start"]
        subprocess.run(command, env=stack.environment, stdin=terminal, stderr=terminal, timeout=60)
        assert b"already been done: 'pay'" in os.read(keyboard, 10_000)
        os.close(terminal)
        os.close(keyboard)
        assert called() == ["/pay"] * payments


def test_a_write_in_doubt_counts_as_made(admin, workflow, calls, tool_server):
    tool_server.replies["/pay"] = Reply(status=504)
    run = admin.run(workflow(graph(pay=calls("/pay"))))
    with pytest.raises(AlreadyExists, match="'pay'"):
        fork(admin, run, node="start", repeat_writes=False)


async def test_the_upgrade_links_forks_that_were_made_before_it(stack, admin, workflow):
    run = admin.run(workflow(graph(last=sets(x=1))))
    first = fork(admin, run, node="last")
    second = fork(admin, first, node="last")

    def upgrade(connection):
        connection.execute(text("DELETE FROM runs WHERE is_deleted"))  # the release before had none
        connection.execute(text("ALTER TABLE runs DROP fork_root, DROP fork_number, DROP last_fork_number"))
        with Operations.context(MigrationContext.configure(connection)):
            workflow_0002.upgrade()

    linked = text("SELECT id, fork_number, last_fork_number FROM runs WHERE fork_root = :root ORDER BY 2")
    database = Database(stack.setting("workflow", "database_url"), "workflow")
    async with database.transaction() as connection:
        before = await connection.begin_nested()
        await connection.run_sync(upgrade)
        rows = (await connection.execute(linked, {"root": run.id})).all()
        await before.rollback()
    await database.aclose()
    assert [(str(run_id), *numbers) for run_id, *numbers in rows] == [(first.id, 1, 2), (second.id, 2, 2)]
