"""A run's row and its log of events. One statement changes the row and appends, so the two always agree."""

from collections.abc import Sequence
from copy import deepcopy
from uuid import UUID

from sqlalchemy import Executable, text

from citewell.codec import enum_name
from citewell.v1.runs_pb2 import RUN_STATUS_RUNNING, Run, RunEvent, RunStatus, StepStarted, Usage
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.events import LiveEvents
from citewell_common.internal.v1.events_pb2 import LoggedEvent
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.sources import References, withhold
from citewell_workflow.tables import runs

_WHOLE_RUN = ("run_started", "run_finished")


def _with_events(change: str) -> Executable:
    return text(f"""
        WITH changed AS ({change} RETURNING *),
        appended AS (
            INSERT INTO events (run_id, number, workspace_id, step, attempt, event)
            SELECT id, last_event - :count + place, workspace_id, step, attempt, event
            FROM changed, unnest(CAST(:events AS bytea[])) WITH ORDINALITY AS added (event, place)
        )
        SELECT * FROM changed
    """).columns(run=runs.c.run.type, task=runs.c.task.type)


_CREATE = _with_events("""
    INSERT INTO runs (id, workspace_id, owner_id, readers, request_sha256, task, run, status,
                      step, attempt, finished_steps, last_event)
    VALUES (:id, :workspace, :owner, '{}', :request_sha256, :task, :run, 'running', 0, 0, 0, :count)
    ON CONFLICT DO NOTHING
""")
_BEGIN_ATTEMPT = _with_events("""
    UPDATE runs SET last_event = last_event + :count,
        step = :step, attempt = CASE WHEN step = :step THEN attempt + 1 ELSE 1 END
    WHERE id = :id AND status = 'running' AND finished_steps + 1 = :step
""")
_APPEND = _with_events("""
    UPDATE runs SET last_event = last_event + :count,
        finished_steps = CASE WHEN :finishes_step THEN step ELSE finished_steps END,
        run = coalesce(:run, run), status = coalesce(:status, status)
    WHERE id = :id AND status = 'running'
        AND step = coalesce(:step, step) AND attempt = coalesce(:attempt, attempt)
""")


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
        return await self._write(
            _CREATE,
            [RunEvent(run_started=run)],
            id=UUID(run.id),
            workspace=caller.workspace,
            owner=caller.id,
            request_sha256=request_sha256,
            task=task.SerializeToString(),
            run=run.SerializeToString(),
        )

    async def begin_attempt(self, run_id: UUID, step: int) -> Row | None:
        """From now on, earlier attempts at the step can't write."""
        return await self._write(_BEGIN_ATTEMPT, [RunEvent(step_started=StepStarted())], id=run_id, step=step)

    async def append(self, attempt: Row, *new: RunEvent) -> Row | None:
        """For the attempt that `begin_attempt` gave."""
        return await self._append(new, id=attempt.id, step=attempt.step, attempt=attempt.attempt)

    async def end(self, run: Run) -> Row | None:
        """Whatever its steps are doing."""
        return await self._append([RunEvent(run_finished=run)], id=UUID(run.id), step=None, attempt=None)

    async def _append(self, new: Sequence[RunEvent], **which: object) -> Row | None:
        run = status = None
        if new[-1].HasField("run_finished"):
            new[-1].run_finished.end_time.GetCurrentTime()
            run = _stored(new[-1]).run_finished.SerializeToString()
            status = enum_name(RunStatus, new[-1].run_finished.status)
        finishes_step = any(event.HasField("step_finished") for event in new)
        return await self._write(_APPEND, new, finishes_step=finishes_step, run=run, status=status, **which)

    async def _write(self, statement: Executable, new: Sequence[RunEvent], **values: object) -> Row | None:
        for event in new:
            event.create_time.GetCurrentTime()
        stored = [_stored(event).SerializeToString() for event in new]
        row = await self._database.first(statement, {**values, "events": stored, "count": len(new)})
        if row:
            for number, event in enumerate(new, row.last_event - len(new) + 1):
                await self._live.publish(row.id, row.owner_id, logged(number, row.step, row.attempt, event))
        return row


def _stored(event: RunEvent) -> RunEvent:
    copy = deepcopy(event)
    for references in references_in(copy):
        withhold(references)
    return copy
