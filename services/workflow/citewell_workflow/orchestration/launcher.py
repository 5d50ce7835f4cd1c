"""Keeps Temporal in step with Postgres. No caller waits for it: a run exists once its row does."""

import asyncio
import logging
from collections.abc import Coroutine
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import func, select
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from citewell_common.database.connection import Database
from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import Due
from citewell_workflow.orchestration.run_workflow import DriveRun
from citewell_workflow.tables import IS_DUE, RUNNING, steps

# A step that is due and has not been touched for this long has no live process. Attempts renew it.
LEASE_SECONDS = 6
_DUE_SINCE = func.coalesce(steps.c.alarm_time, steps.c.update_time)
_OVERDUE = (
    select(
        steps.c.run_id,
        func.array_agg(steps.c.number).label("all"),
        func.array_agg(steps.c.number).filter(steps.c.status != RUNNING).label("untouched"),
    )
    .where(IS_DUE, func.now() - timedelta(seconds=LEASE_SECONDS) > _DUE_SINCE)
    .group_by(steps.c.run_id)
)

log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, database: Database, temporal: Client, task_queue: str) -> None:
        self._database = database
        self._temporal = temporal
        self._task_queue = task_queue
        self._calls: set[asyncio.Task[None]] = set()
        self._overdue_before: set[UUID] = set()

    def launch(self, run_id: UUID, due: list[Due]) -> None:
        self._in_background(self._start_or_wake(run_id, due, due))

    def wake(self, change: Change) -> None:
        """After a change that no activity has made."""
        if due := change.due:
            self._in_background(self._wake(change.run_id, due))

    async def launch_forgotten(self) -> None:
        """For steps that no workflow knows of, because a process died or Temporal was down at the time."""
        overdue = await self._database.all(_OVERDUE)
        # While Postgres is away no lease is renewed, so their holders get until the next look.
        before, self._overdue_before = self._overdue_before, {row.run_id for row in overdue}
        with reaching_temporal():
            for run_id, every, untouched in (row for row in overdue if row.run_id in before):
                await self._start_or_wake(run_id, list(map(Due, every)), list(map(Due, untouched or ())))

    async def _start_or_wake(self, run_id: UUID, due: list[Due], news: list[Due]) -> None:
        try:
            await self._start_workflow(run_id, due, request_eager_start=True)
        except WorkflowAlreadyStartedError:
            if news:
                await self._wake(run_id, news)

    async def _wake(self, run_id: UUID, due: list[Due]) -> None:
        await self._start_workflow(run_id, [], start_signal="wake", start_signal_args=[due])

    async def _start_workflow(self, run_id: UUID, due: list[Due], **options: Any) -> None:
        await self._temporal.start_workflow(
            DriveRun.run,
            args=[str(run_id), due],
            id=f"run-{run_id}",
            task_queue=self._task_queue,
            rpc_timeout=CALL_TIMEOUT,
            **options,
        )

    def _in_background(self, call: Coroutine[Any, Any, object]) -> None:
        async def attempt() -> None:
            try:
                await call
            except RPCError as error:
                log.warning("a call to Temporal failed: %s", error)

        task = asyncio.create_task(attempt())
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
