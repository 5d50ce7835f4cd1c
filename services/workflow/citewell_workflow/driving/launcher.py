"""Keeps Temporal in step with Postgres. No caller waits for it: a run exists once its row does."""

import asyncio
import logging
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import and_, func, or_, select
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from citewell_common.database.connection import Database
from citewell_common.temporal import reaching_temporal
from citewell_workflow.driving.loop import DriveRun, Due
from citewell_workflow.tables import READY, RUNNING, runs, steps

_CALL_TIMEOUT = timedelta(seconds=10)
# Starting a workflow takes as much CPU as a search. After this pause it is done while the model thinks.
_HEAD_START_SECONDS = 0.05

_IS_READY = steps.c.status == READY
_OVERDUE = (
    select(
        steps.c.run_id,
        func.array_agg(steps.c.number).label("busy"),
        func.array_agg(steps.c.number).filter(_IS_READY).label("ready"),
    )
    .join_from(runs, steps)
    .where(runs.c.status == RUNNING, steps.c.update_time < func.now() - timedelta(seconds=5))
    .where(or_(_IS_READY, and_(steps.c.status == RUNNING, steps.c.attempt > 0)))
    .group_by(steps.c.run_id)
)

log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, database: Database, temporal: Client, task_queue: str) -> None:
        self._database = database
        self._temporal = temporal
        self._task_queue = task_queue
        self._calls: set[asyncio.Task[None]] = set()

    def launch(self, run_id: UUID, first_steps: list[int]) -> None:
        self._in_background(self._start(run_id, first_steps, after_seconds=_HEAD_START_SECONDS))

    def wake(self, run_id: UUID, ready: list[int]) -> None:
        if ready:
            self._in_background(self._wake(run_id, ready))

    async def launch_forgotten(self) -> None:
        """For steps that no workflow knows of, because a process died or Temporal was down at the time."""
        with reaching_temporal():
            for row in await self._database.all(_OVERDUE):
                await self._start(row.run_id, row.busy)
                if row.ready:
                    await self._wake(row.run_id, row.ready)

    async def _start(self, run_id: UUID, numbers: list[int], after_seconds: float = 0) -> None:
        await asyncio.sleep(after_seconds)
        with suppress(WorkflowAlreadyStartedError):
            await self._start_workflow(run_id, numbers, request_eager_start=True)

    async def _wake(self, run_id: UUID, numbers: list[int]) -> None:
        await self._start_workflow(run_id, [], start_signal="wake", start_signal_args=[_due(numbers)])

    async def _start_workflow(self, run_id: UUID, numbers: list[int], **options: Any) -> None:
        await self._temporal.start_workflow(
            DriveRun.run,
            args=[str(run_id), _due(numbers)],
            id=f"run-{run_id}",
            task_queue=self._task_queue,
            rpc_timeout=_CALL_TIMEOUT,
            **options,
        )

    def _in_background(self, call: Coroutine[Any, Any, None]) -> None:
        async def attempt() -> None:
            try:
                await call
            except RPCError as error:
                log.warning("a call to Temporal failed: %s", error)

        task = asyncio.create_task(attempt())
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)


def _due(numbers: Iterable[int]) -> list[Due]:
    return [Due(number) for number in numbers]
