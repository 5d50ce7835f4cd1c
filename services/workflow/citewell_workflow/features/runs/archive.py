"""The record of formal runs. It shows that they took place, and nothing that was said in them."""

from dataclasses import dataclass

from citewell.codec import enum_name
from citewell.v1.archive_pb2 import FormalRun, ListFormalRunsRequest, ListFormalRunsResponse
from citewell.v1.levels_pb2 import Level
from citewell.v1.roles_pb2 import PERMISSION_AUDIT
from citewell.v1.runs_pb2 import Run
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import scoped
from citewell_common.resources.changes import only
from citewell_common.resources.table import name_key
from citewell_workflow.tables import runs

_ON_RECORD = [
    *("id", "status", "error_status", "owner", "trigger", "forked_from", "create_time", "end_time", "usage"),
    *("agent", "agent_version", "workflow", "workflow_version", "graph_hash", "level", "redacted"),
]


@dataclass(frozen=True)
class Archive:
    database: Database

    async def list_formal_runs(
        self, caller: Caller, request: ListFormalRunsRequest
    ) -> ListFormalRunsResponse:
        query = (scoped if caller.may(PERMISSION_AUDIT) else owned)(runs, caller)
        query = query.where(runs.c.formal_level.is_not(None), runs.c.end_time.is_not(None))
        wanted = {
            runs.c.agent_key: name_key(request.agent),
            runs.c.workflow_key: name_key(request.workflow),
            runs.c.formal_level: request.level and enum_name(Level, request.level),
        }
        query = query.where(*(column == value for column, value in wanted.items() if value))
        rows, token = await fetch_page(
            self.database, query, request, [runs.c.end_time, runs.c.id], descending=True
        )
        return ListFormalRunsResponse(formal_runs=map(_formal_run, rows), next_page_token=token)


def without_content(run: Run) -> Run:
    """Return the facts about a run that hold nothing that was said in it."""
    facts: Run = only(run, _ON_RECORD)
    if verdict := run.evidence.verdict:
        facts.evidence.verdict = verdict
    return facts


def _formal_run(row: Row) -> FormalRun:
    return FormalRun(run=without_content(row.state.run), seal=row.seal)
