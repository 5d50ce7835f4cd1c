"""Stores a change to a run in one statement, so that the run, its steps and its events always agree."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from copy import deepcopy
from datetime import UTC
from typing import TypeVar
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

from sqlalchemy import Executable, and_, bindparam, func, select, text

from citewell.codec import enum_name
from citewell.v1.levels_pb2 import Level
from citewell.v1.runs_pb2 import RunEvent, RunStatus
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import not_found
from citewell_common.events import LiveEvents
from citewell_common.internal.v1.events_pb2 import LoggedEvent
from citewell_common.internal.v1.journal_pb2 import RunState
from citewell_common.resources.table import name_key
from citewell_common.sources import References, withhold
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import ROOT_STEP
from citewell_workflow.metrics import RunCounter
from citewell_workflow.tables import runs, steps

T = TypeVar("T")

_STEP_COLUMNS = ("numbers", "parents", "statuses", "attempts", "records", "deciders", "alarms", "stranded")
_ENTRY_COLUMNS = ("scopes", "names", "ticks", "writers", "contents")


def _with_the_rest(change_to_run: str) -> Executable:
    return text(f"""
        WITH run AS ({change_to_run} RETURNING id, workspace_id),
        its_steps AS (
            INSERT INTO steps (
                run_id, workspace_id, number, parent, status, attempt, record, deciders, alarm_time,
                stranded_workflow_id
            )
            SELECT id, workspace_id, number, parent, status, attempt, record,
                CAST(string_to_array(deciders, ',') AS uuid[]), alarm, stranded
            FROM run, unnest(
                CAST(:numbers AS int[]), CAST(:parents AS int[]), CAST(:statuses AS text[]),
                CAST(:attempts AS int[]), CAST(:records AS bytea[]), CAST(:deciders AS text[]),
                CAST(:alarms AS timestamptz[]), CAST(:stranded AS uuid[])
            ) AS step (number, parent, status, attempt, record, deciders, alarm, stranded)
            ON CONFLICT (run_id, number) DO UPDATE SET status = excluded.status, attempt = excluded.attempt,
                record = excluded.record, deciders = excluded.deciders, alarm_time = excluded.alarm_time,
                stranded_workflow_id = excluded.stranded_workflow_id, update_time = now()
        ),
        its_entries AS (
            INSERT INTO entries (run_id, workspace_id, scope, name, tick, step, value)
            SELECT * FROM run, unnest(
                CAST(:scopes AS int[]), CAST(:names AS text[]), CAST(:ticks AS int[]),
                CAST(:writers AS int[]), CAST(:contents AS bytea[])
            )
        ),
        its_events AS (
            INSERT INTO events (run_id, workspace_id, number, event)
            SELECT id, workspace_id, :events_before + place, event
            FROM run, unnest(CAST(:events AS bytea[])) WITH ORDINALITY AS added (event, place)
        ),
        its_records AS (
            INSERT INTO outbox (record) SELECT record FROM run, unnest(CAST(:outbox AS bytea[])) AS record
        ),
        its_notifications AS (
            INSERT INTO notifications (id, workspace_id, notification, tries)
            SELECT added.id, workspace_id, notification, 0
            FROM run, unnest(CAST(:notification_ids AS uuid[]), CAST(:notifications AS bytea[]))
                AS added (id, notification)
        )
        SELECT id FROM run
    """)


_CREATE = _with_the_rest("""
    INSERT INTO runs (
        id, workspace_id, owner_id, readers, conversation_id, agent_key, workflow_key, request_sha256,
        formal_level, evaluation_id, agent_keys, state, status, store, end_time, version,
        fork_root, fork_number, not_covered, unsignalled_time
    )
    VALUES (
        :id, :workspace, :owner, '{}', :conversation, :agent, :workflow, :request_sha256,
        :formal_level, :evaluation, :agents, :state, :status, :store, :end_time, 1,
        :fork_root, :fork_number, :not_covered, :unsignalled_time
    )
    ON CONFLICT DO NOTHING
""")
_UPDATE = _with_the_rest("""
    UPDATE runs SET state = :state, status = :status, store = :store, end_time = :end_time,
        agent_keys = :agents, ended_sessions = ended_sessions || CAST(:ended_sessions AS text[]),
        not_covered = :not_covered, unsignalled_time = coalesce(:unsignalled_time, unsignalled_time),
        version = version + 1
    WHERE id = :id AND version = :version
""")

_OF_THE_RUN = steps.c.run_id == bindparam("id")
_line = (
    select(steps.c.number, steps.c.parent)
    .where(_OF_THE_RUN, steps.c.number == bindparam("step"))
    .cte(recursive=True)
)
_line = _line.union_all(
    select(steps.c.number, steps.c.parent).where(_OF_THE_RUN, steps.c.number == _line.c.parent)
)
_IN_LINE = steps.c.number == func.any(func.array(select(_line.c.number).scalar_subquery()))
_LOAD = (
    select(
        runs.c.owner_id, runs.c.state, runs.c.version, runs.c.ended_sessions, runs.c.unsignalled_time, steps
    )
    .join_from(runs, steps, and_(steps.c.run_id == runs.c.id, _IN_LINE))
    .where(runs.c.id == bindparam("id"))
)


def references_in(event: RunEvent) -> list[References]:
    lists: list[References] = [event.sources.sources, event.run_finished.citations]
    return [references for references in lists if references]


class Journal:
    def __init__(
        self, database: Database, live: LiveEvents, send_notification: Callable[[UUID], None]
    ) -> None:
        self._database = database
        self._live = live
        self._send_notification = send_notification
        self._counter = RunCounter()
        self._locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()

    def new(self, owner: Caller, state: RunState) -> Change:
        change = Change(self._database, owner.workspace, owner.id, state)
        change.emit(None, RunEvent(run_started=change.run))
        return change

    async def create(self, change: Change, request_sha256: bytes) -> bool:
        """Return False if the run's id or fork number is taken. It has no followers yet to publish to."""
        return await self._store(
            _CREATE,
            change,
            workspace=change.workspace,
            owner=change.owner,
            conversation=change.run.conversation_id or None,
            agent=name_key(change.run.agent) or None,
            workflow=name_key(change.run.workflow) or None,
            request_sha256=request_sha256,
            formal_level=enum_name(Level, change.run.level) if change.run.level else None,
            evaluation=change.run.evaluation_id or None,
            fork_root=change.state.fork_root or None,
            fork_number=change.state.fork_number or None,
        )

    async def change(
        self, run_id: UUID, make: Callable[[Change], Awaitable[T]], *, step: int = ROOT_STEP
    ) -> tuple[Change, T]:
        """`make` is called again if another process changed the run meanwhile, so it must only describe.

        `step` and its ancestors are loaded along with the run.
        """
        async with self._locks.setdefault(run_id, asyncio.Lock()):
            while rows := await self._database.all(_LOAD, {"id": run_id, "step": step}):
                change = Change(self._database, rows[0].workspace_id, rows[0].owner_id, rows[0].state)
                change.had_ended_sessions = bool(rows[0].ended_sessions)
                change.was_unsignalled = bool(rows[0].unsignalled_time)
                change.steps.take_in(rows)
                result, before = await make(change), change.state.last_event
                if await self._store(_UPDATE, change, version=rows[0].version):
                    for number, event in enumerate(change.events, before + 1):
                        await self._live.publish(
                            run_id, change.owner, LoggedEvent(number=number, event=event)
                        )
                    return change, result
        raise not_found("run", run_id)

    async def _store(self, statement: Executable, change: Change, **values: object) -> bool:
        await change.catch_up()
        changed, before = change.steps.changed(), change.state.last_event
        if not changed and not change.events:
            return True
        change.settle()
        change.state.last_event += len(change.events)
        notification_ids = [uuid4() for _ in change.notifications]
        values |= _by_column(_STEP_COLUMNS, changed) | _by_column(_ENTRY_COLUMNS, change.entries.added)
        values |= {
            "id": change.run_id,
            "state": _without_sources(change.state).SerializeToString(),
            "status": enum_name(RunStatus, change.run.status),
            "not_covered": change.run.evidence.not_covered,
            "agents": sorted({each.agent for each in change.state.uses} - {""}),
            "ended_sessions": change.ended_sessions,
            "events": [_stored(event).SerializeToString() for event in change.events],
            "events_before": before,
            "outbox": [record.SerializeToString() for record in change.outbox],
            "store": change.state.sandbox.store or None,
            "end_time": change.run.end_time.ToDatetime(UTC) if change.has_ended else None,
            "unsignalled_time": change.unsignalled_time,
            "notification_ids": notification_ids,
            "notifications": [notification.SerializeToString() for notification in change.notifications],
        }
        if not await self._database.first(statement, values):
            return False
        if any(event.HasField("run_finished") for event in change.events):
            self._counter.finished(enum_name(RunStatus, change.run.status))
        for notification_id in notification_ids:
            self._send_notification(notification_id)
        return True


def _by_column(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dict[str, object]:
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}


def _without_sources(state: RunState) -> RunState:
    copy = deepcopy(state)
    withhold(copy.run.citations)
    return copy


def _stored(event: RunEvent) -> RunEvent:
    copy = deepcopy(event) if references_in(event) else event
    for references in references_in(copy):
        withhold(references)
    return copy
