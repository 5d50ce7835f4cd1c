"""A run's row and its log of events. One statement changes the row and appends, so the two always agree."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, LargeBinary, case, func, literal, select, true, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from citewell.codec import enum_name
from citewell.v1.runs_pb2 import RUN_STATUS_RUNNING, Run, RunEvent, RunStatus, StepStarted, Usage
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.events import LiveEvents
from citewell_common.internal.v1.events_pb2 import LoggedEvent
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.sources import References, withhold
from citewell_workflow.tables import RUNNING, events, runs

_WHOLE_RUN = ("run_started", "run_finished")


def references_in(event: RunEvent) -> list[References]:
    lists: list[References] = [event.sources.sources, event.run_finished.citations]
    return [references for references in lists if references]


def logged(number: int, step: int, attempt: int, event: RunEvent) -> LoggedEvent:
    result = LoggedEvent(number=number, event=event)
    if event.WhichOneof("payload") not in _WHOLE_RUN:
        result.event.step, result.event.attempt = step, attempt
    return result


class RunLog:
    """Each method gives the run's row, or nothing if it wrote nothing. An ended run takes no more writes."""

    def __init__(self, database: Database, live: LiveEvents) -> None:
        self._database = database
        self._live = live

    async def create(self, caller: Caller, task: Task, request_sha256: bytes) -> Row | None:
        run = Run(
            id=task.run_id,
            status=RUN_STATUS_RUNNING,
            usage=Usage(),
            agent=task.agent.name or None,
            question=task.question,
            conversation_id=task.conversation_id or None,
        )
        run.create_time.GetCurrentTime()
        statement = (
            insert(runs)
            .values(id=UUID(run.id), workspace_id=caller.workspace, owner_id=caller.id, readers=[])
            .values(request_sha256=request_sha256, task=task, run=run, status=RUNNING)
            .values(step=0, attempt=0, finished_steps=0, last_event=1)
        )
        return await self._write(statement.on_conflict_do_nothing(), [RunEvent(run_started=run)])

    async def begin_attempt(self, run_id: UUID, step: int) -> Row | None:
        """From now on, earlier attempts at the step can't write."""
        attempt = case((runs.c.step == step, runs.c.attempt + 1), else_=1)
        started = [RunEvent(step_started=StepStarted())]
        return await self._append(
            run_id, runs.c.finished_steps == step - 1, started, step=step, attempt=attempt
        )

    async def append(self, attempt: Row, *new: RunEvent) -> Row | None:
        """For the attempt that `begin_attempt` gave."""
        is_current = (runs.c.step == attempt.step) & (runs.c.attempt == attempt.attempt)
        return await self._append(attempt.id, is_current, new)

    async def end(self, run: Run) -> Row | None:
        """Whatever its steps are doing."""
        return await self._append(UUID(run.id), true(), [RunEvent(run_finished=run)])

    async def _append(
        self, run_id: UUID, fence: ColumnElement[bool], new: Sequence[RunEvent], **changes: Any
    ) -> Row | None:
        for event in new:
            if event.HasField("step_finished"):
                changes["finished_steps"] = runs.c.step
            if event.HasField("run_finished"):
                event.run_finished.end_time.GetCurrentTime()
                changes["run"] = _stored(event).run_finished
                changes["status"] = enum_name(RunStatus, event.run_finished.status)
        statement = update(runs).where(runs.c.id == run_id, runs.c.status == RUNNING, fence)
        return await self._write(statement.values(last_event=runs.c.last_event + len(new), **changes), new)

    async def _write(self, change: Any, new: Sequence[RunEvent]) -> Row | None:
        for event in new:
            event.create_time.GetCurrentTime()
        run = change.returning(runs).cte()
        payloads = literal([_stored(event).SerializeToString() for event in new], ARRAY(LargeBinary))
        each = func.unnest(payloads).table_valued("event", with_ordinality="place").render_derived()
        number = run.c.last_event - len(new) + each.c.place
        rows = select(run.c.id, number, run.c.workspace_id, run.c.step, run.c.attempt, each.c.event)
        appended = insert(events).from_select(list(events.c), rows.join_from(run, each, true()))
        row = await self._database.first(select(run).add_cte(appended.cte()))
        if row:
            for place, event in enumerate(new, row.last_event - len(new) + 1):
                await self._live.publish(row.id, row.owner_id, logged(place, row.step, row.attempt, event))
        return row


def _stored(event: RunEvent) -> RunEvent:
    copy = deepcopy(event)
    for references in references_in(copy):
        withhold(references)
    return copy
