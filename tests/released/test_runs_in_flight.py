"""The runs that a release left in flight finish, and repeat no write."""

import json
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest

from citewell.v1.approvals_pb2 import APPROVAL_KIND_UNKNOWN_OUTCOME, AnswerRequest, ApproveRequest
from tests.released.in_flight import HOST, PORT
from tests.support.graphs import status_of
from tests.support.temporal import status_in_temporal, with_temporal
from tests.support.tool_server import ToolServer
from tests.support.waiting import eventually

HOMES = sorted(Path(__file__).parent.glob("*/in_flight"))


async def fire_daily_schedule(temporal):
    """Return whether Temporal has the schedule yet."""
    async for each in await temporal.list_schedules():
        if each.id.startswith("schedule-") and each.info.next_action_times:
            await temporal.get_schedule_handle(each.id).trigger()
            return True
    return False


@pytest.mark.timeout(600)
@pytest.mark.parametrize("home", HOMES, ids=lambda folder: folder.parent.name)
@pytest.mark.parametrize("keeps_temporal", [True, False], ids=["upgraded in place", "restored"])
def test_runs_that_were_waiting_in_mid_step_and_scheduled_finish(home, keeps_temporal, second):
    facts = json.loads((home / "facts.json").read_text())
    runs = facts["runs"]
    second.environment["CITEWELL_EGRESS_ALLOW"] = HOST
    second.run("restore", home / "backup.zip")
    if keeps_temporal:
        with ZipFile(home / "temporal.zip") as archive:
            archive.extractall(second.home)

    with ToolServer(HOST, PORT) as server:
        second.up()
        admin = second.client(facts["key"])
        waiting = admin.wait(runs["waiting"])
        eventually(lambda: status_in_temporal(second, waiting) == "RUNNING")
        admin.approvals.Approve(ApproveRequest(run_id=waiting.id))
        [question] = admin.wait(runs["writing"]).approvals
        assert question.kind == APPROVAL_KIND_UNKNOWN_OUTCOME
        admin.approvals.Answer(AnswerRequest(run_id=runs["writing"], answer="It arrived."))
        assert {status_of(admin.wait(run_id)) for run_id in runs.values()} == {"succeeded"}

        eventually(lambda: with_temporal(second, fire_daily_schedule))
        eventually(lambda: any(request.path == "/daily" for request in server.requests))

    writes = Counter(request.path for request in server.requests if request.method == "POST")
    del writes["/daily"]  # Temporal also makes up for a time that it missed
    assert writes == {f"/after/{name}": 1 for name in runs}
