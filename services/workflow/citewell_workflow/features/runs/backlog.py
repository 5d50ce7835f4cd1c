"""Turns new runs away while too many of a workspace's wait for a worker."""

from uuid import UUID

from async_lru import alru_cache
from sqlalchemy import func, select

from citewell.errors import Unavailable
from citewell_common.database.connection import Database
from citewell_workflow.tables import IS_DUE, READY, steps

_RETRY_SECONDS = 5
_CACHE_SECONDS = 1
_QUEUED_RUNS = (
    select(steps.c.workspace_id, func.count(steps.c.run_id.distinct()).label("runs"))
    .where(IS_DUE, steps.c.status == READY)
    .group_by(steps.c.workspace_id)
)


class Backlog:
    def __init__(self, database: Database, most: int) -> None:
        self._database = database
        self._most = most
        self._full_workspaces = alru_cache(maxsize=1, ttl=_CACHE_SECONDS)(self._find_full_workspaces)

    async def check(self, workspace: UUID) -> None:
        if workspace in await self._full_workspaces():
            error = Unavailable(f"{self._most} of this workspace's runs are queued; try again shortly")
            raise error.until(_RETRY_SECONDS)

    async def _find_full_workspaces(self) -> set[UUID]:
        rows = await self._database.all(_QUEUED_RUNS)
        return {row.workspace_id for row in rows if row.runs >= self._most}
