"""Turns new runs away while too many of a workspace's wait for a worker."""

from uuid import UUID

from sqlalchemy import func, select

from citewell.errors import Unavailable
from citewell_common.database.connection import Database
from citewell_workflow.tables import IS_DUE, READY, steps

_RETRY_SECONDS = 5
_QUEUED_RUNS = (
    select(steps.c.workspace_id, func.count(steps.c.run_id.distinct()).label("runs"))
    .where(IS_DUE, steps.c.status == READY)
    .group_by(steps.c.workspace_id)
)


class Backlog:
    def __init__(self, database: Database, most: int) -> None:
        self._database = database
        self._most = most
        self._full: set[UUID] = set()

    async def measure(self) -> None:
        rows = await self._database.all(_QUEUED_RUNS)
        self._full = {row.workspace_id for row in rows if row.runs >= self._most}

    def check(self, workspace: UUID) -> None:
        if workspace in self._full:
            error = Unavailable(f"{self._most} of this workspace's runs are queued; try again shortly")
            raise error.until(_RETRY_SECONDS)
