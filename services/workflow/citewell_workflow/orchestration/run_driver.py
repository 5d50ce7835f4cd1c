"""Tells a run's workflow of the changes that requests make to the run.

No caller waits for Temporal. A change marks its run in the same statement, and the mark goes once Temporal
has been told, so the reconciler finds the changes whose message was lost.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar
from uuid import UUID

from sqlalchemy import bindparam, func, select, update

from citewell.v1.runs_pb2 import RUN_STATUS_CANCELLED
from citewell_common.database.connection import Database
from citewell_common.reconciler import PAGE_SIZE, ROUND_SECONDS
from citewell_common.row_workflows import RowWorkflows
from citewell_common.service import Service
from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import Due
from citewell_workflow.journal.store import Journal
from citewell_workflow.tables import runs

T = TypeVar("T")

_NEVER_SIGNALLED = (
    select(runs.c.id, runs.c.unsignalled_time)
    .where(runs.c.unsignalled_time < func.now() - timedelta(seconds=ROUND_SECONDS))
    .order_by(runs.c.unsignalled_time)
    .limit(PAGE_SIZE)
)
_REMOVE_MARK = (
    update(runs)
    .where(runs.c.id == bindparam("run"), runs.c.unsignalled_time == bindparam("mark"))
    .values(unsignalled_time=None)
)


@dataclass(frozen=True)
class RunDriver:
    service: Service
    database: Database
    journal: Journal
    workflows: RowWorkflows

    async def create(self, change: Change, request_sha256: bytes) -> bool:
        """Store a new run and start its workflow. Return False if its id or fork number is taken."""
        change.unsignalled_time = datetime.now(UTC)
        is_stored = await self.journal.create(change, request_sha256)
        if is_stored:
            self.service.in_background(self._start(change))
        return is_stored

    async def change(self, run_id: UUID, make: Callable[[Change], Awaitable[T]]) -> T:
        """Make a change as `Journal.change` does, and pass it on to the run's workflow."""

        async def make_and_mark(change: Change) -> T:
            was_open = not change.has_ended
            result = await make(change)
            await change.catch_up()
            if was_open and change.due:
                change.unsignalled_time = datetime.now(UTC)
            return result

        change, result = await self.journal.change(run_id, make_and_mark)
        if change.unsignalled_time and change.run.status == RUN_STATUS_CANCELLED:
            self.service.in_background(self._cancel(change))
        elif change.unsignalled_time:
            # This change's mark replaces any earlier one, so its signal must then stand for both changes.
            due = None if change.was_unsignalled else change.due
            self.service.in_background(self._signal(run_id, due, change.unsignalled_time))
        return result

    async def resend_lost_signals(self) -> None:
        for run in await self.database.all(_NEVER_SIGNALLED):
            await self._signal(run.id, None, run.unsignalled_time)

    async def _start(self, change: Change) -> None:
        # An eager start hands the first task straight to this process's worker.
        if await self.workflows.start(change.run_id, change.due, request_eager_start=True):
            await self._remove_mark(change.run_id, change.unsignalled_time)

    async def _signal(self, run_id: UUID, due: list[Due] | None, mark: datetime) -> None:
        await self.workflows.start(run_id, start_signal="wake", start_signal_args=[due])
        await self._remove_mark(run_id, mark)

    async def _cancel(self, change: Change) -> None:
        with reaching_temporal():
            await self.workflows.handle(change.run_id).cancel(rpc_timeout=CALL_TIMEOUT)
        await self._remove_mark(change.run_id, change.unsignalled_time)

    async def _remove_mark(self, run_id: UUID, mark: datetime | None) -> None:
        """A later change has a mark of its own, which stays."""
        await self.database.execute(_REMOVE_MARK, [{"run": run_id, "mark": mark}])
