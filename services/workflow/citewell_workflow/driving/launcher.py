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

from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.temporal import reaching_temporal
from citewell_workflow.driving.loop import DriveAgent, RunRef, StepOrder
from citewell_workflow.driving.steps import Steps
from citewell_workflow.tables import RUNNING, runs

_CALL_TIMEOUT = timedelta(seconds=10)
# Starting a workflow takes as much CPU as a search. After this pause it is done while the model thinks.
_HEAD_START_SECONDS = 0.05
_USUAL_LAUNCH = timedelta(seconds=5)

log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, database: Database, temporal: Client, task_queue: str, steps: Steps) -> None:
        self._steps = steps
        self._database = database
        self._temporal = temporal
        self._task_queue = task_queue
        self._calls: set[asyncio.Task[None]] = set()

    def launch(self, run: Row, owner: Caller) -> None:
        self._steps.begin_early(StepOrder(_reference(run), step=1, last_try=False), owner)
        self._in_background(self._start(run, after_seconds=_HEAD_START_SECONDS))

    def cancel(self, run_id: UUID) -> None:
        """Wakes a workflow that is waiting. One that misses this ends at its next step."""
        self._in_background(
            self._temporal.get_workflow_handle(f"run-{run_id}").cancel(rpc_timeout=_CALL_TIMEOUT)
        )

    async def launch_forgotten(self) -> None:
        """Starts runs that have no workflow, because a process died or Temporal was down at the time."""
        overdue = runs.c.status == RUNNING, runs.c.create_time < func.now() - _USUAL_LAUNCH
        with reaching_temporal():
            for run in await self._database.all(select(runs.c.id, runs.c.owner_id).where(*overdue)):
                await self._start(run)

    async def _start(self, run: Row, after_seconds: float = 0) -> None:
        await asyncio.sleep(after_seconds)
        with suppress(WorkflowAlreadyStartedError):
            await self._temporal.start_workflow(
                DriveAgent.run,
                _reference(run),
                id=f"run-{run.id}",
                task_queue=self._task_queue,
                request_eager_start=True,
                rpc_timeout=_CALL_TIMEOUT,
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


def _reference(run: Row) -> RunRef:
    return RunRef(str(run.id), str(run.owner_id))
