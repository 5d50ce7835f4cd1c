"""Keeps Temporal in step with Postgres. No caller waits for it: a run exists once its row does."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import func, select
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from citewell_common.database.connection import Database
from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal
from citewell_workflow.driving.loop import DriveRun, Due
from citewell_workflow.journal.change import Change
from citewell_workflow.tables import IS_DUE, RUNNING, steps

# Starting a workflow takes as much CPU as a search. After this pause it is done while the model thinks.
_HEAD_START_SECONDS = 0.05

_OVERDUE = (
    select(
        steps.c.run_id,
        func.array_agg(steps.c.number).label("all"),
        func.array_agg(steps.c.number).filter(steps.c.status != RUNNING).label("untouched"),
    )
    .where(IS_DUE, func.coalesce(steps.c.alarm_time, steps.c.update_time) < func.now() - timedelta(seconds=5))
    .group_by(steps.c.run_id)
)

log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, database: Database, temporal: Client, task_queue: str) -> None:
        self._database = database
        self._temporal = temporal
        self._task_queue = task_queue
        self._calls: set[asyncio.Task[None]] = set()

    def launch(self, run_id: UUID, due: list[Due], *, has_begun: bool) -> None:
        self._in_background(self._start(run_id, due, after_seconds=_HEAD_START_SECONDS * has_begun))

    def wake(self, change: Change) -> None:
        """After a change that no activity has made."""
        if due := change.due:
            self._in_background(self._wake(change.run_id, due))

    async def launch_forgotten(self) -> None:
        """For steps that no workflow knows of, because a process died or Temporal was down at the time."""
        with reaching_temporal():
            for run_id, every, untouched in await self._database.all(_OVERDUE):
                if not await self._start(run_id, list(map(Due, every))) and untouched:
                    await self._wake(run_id, list(map(Due, untouched)))

    async def _start(self, run_id: UUID, due: list[Due], after_seconds: float = 0) -> bool:
        await asyncio.sleep(after_seconds)
        with suppress(WorkflowAlreadyStartedError):
            await self._start_workflow(run_id, due, request_eager_start=True)
            return True
        return False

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
