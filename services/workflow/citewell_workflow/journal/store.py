"""Stores a change to a run in one statement, so that the run, its steps and its events always agree."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from sqlalchemy import Executable, and_, bindparam, or_, select, text

from citewell.codec import enum_name
from citewell.v1.runs_pb2 import Run, RunEvent, RunStatus
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import not_found
from citewell_common.events import LiveEvents
from citewell_common.internal.v1.events_pb2 import LoggedEvent
from citewell_common.internal.v1.journal_pb2 import RunState
from citewell_common.sources import References, withhold
from citewell_workflow.journal.change import Change
from citewell_workflow.tables import runs, steps

T = TypeVar("T")

_STEP_COLUMNS = ("numbers", "parents", "statuses", "attempts", "records", "deciders")


def _with_the_rest(change_to_run: str) -> Executable:
    return text(f"""
        WITH run AS ({change_to_run} RETURNING id, workspace_id),
        its_steps AS (
            INSERT INTO steps (run_id, workspace_id, number, parent, status, attempt, record, deciders)
            SELECT id, workspace_id, number, parent, status, attempt, record,
                CAST(string_to_array(deciders, ',') AS uuid[])
            FROM run, unnest(
                CAST(:numbers AS int[]), CAST(:parents AS int[]), CAST(:statuses AS text[]),
                CAST(:attempts AS int[]), CAST(:records AS bytea[]), CAST(:deciders AS text[])
            ) AS step (number, parent, status, attempt, record, deciders)
            ON CONFLICT (run_id, number) DO UPDATE SET status = excluded.status, attempt = excluded.attempt,
                record = excluded.record, deciders = excluded.deciders, update_time = now()
        ),
        its_events AS (
            INSERT INTO events (run_id, workspace_id, number, event)
            SELECT id, workspace_id, :events_before + place, event
            FROM run, unnest(CAST(:events AS bytea[])) WITH ORDINALITY AS added (event, place)
        ),
        its_audit AS (
            INSERT INTO audit_outbox (id, workspace_id, entry)
            SELECT gen_random_uuid(), workspace_id, entry FROM run, unnest(CAST(:audit AS bytea[])) AS entry
        )
        SELECT id FROM run
    """)


_CREATE = _with_the_rest("""
    INSERT INTO runs (
        id, workspace_id, owner_id, readers, conversation_id, request_sha256, state, status, version
    )
    VALUES (:id, :workspace, :owner, '{}', :conversation, :request_sha256, :state, :status, 1)
    ON CONFLICT DO NOTHING
""")
_UPDATE = _with_the_rest("""
    UPDATE runs SET state = :state, status = :status, version = version + 1
    WHERE id = :id AND version = :version
""")

_named = steps.alias()
_PARENT = select(_named.c.parent).where(
    _named.c.run_id == bindparam("id"), _named.c.number == bindparam("step")
)
_STEP_AND_PARENT = or_(steps.c.number == bindparam("step"), steps.c.number == _PARENT.scalar_subquery())
_LOAD = (
    select(runs.c.owner_id, runs.c.state, runs.c.version, steps)
    .join_from(runs, steps, and_(steps.c.run_id == runs.c.id, _STEP_AND_PARENT))
    .where(runs.c.id == bindparam("id"))
)


def references_in(event: RunEvent) -> list[References]:
    lists: list[References] = [event.sources.sources, event.run_finished.citations]
    return [references for references in lists if references]


class Journal:
    def __init__(self, database: Database, live: LiveEvents) -> None:
        self._database = database
        self._live = live
        self._locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()

    def new(self, owner: Caller, run: Run) -> Change:
        change = Change(self._database, UUID(run.id), owner.workspace, owner.id, RunState(run=run))
        change.run.create_time.GetCurrentTime()
        change.emit(None, RunEvent(run_started=change.run))
        return change

    async def create(self, change: Change, request_sha256: bytes) -> bool:
        """False if the run's id is taken."""
        return await self._store(
            _CREATE,
            change,
            workspace=change.workspace,
            owner=change.owner,
            conversation=change.run.conversation_id or None,
            request_sha256=request_sha256,
        )

    async def change(self, run_id: UUID, make: Callable[[Change], Awaitable[T]], *, step: int = 1) -> T:
        """`make` is called again if another process changed the run meanwhile, so it must only describe.

        `step` and its parent are loaded along with the run.
        """
        async with self._locks.setdefault(run_id, asyncio.Lock()):
            while rows := await self._database.all(_LOAD, {"id": run_id, "step": step}):
                change = Change(self._database, run_id, rows[0].workspace_id, rows[0].owner_id, rows[0].state)
                change.take_in(rows)
                result = await make(change)
                if await self._store(_UPDATE, change, version=rows[0].version):
                    return result
        raise not_found("run", run_id)

    async def _store(self, statement: Executable, change: Change, **values: object) -> bool:
        change.settle()
        changed, before = change.changed_steps(), change.state.last_event
        if not changed and not change.events:
            return True
        change.state.last_event += len(change.events)
        values |= {name: [row[index] for row in changed] for index, name in enumerate(_STEP_COLUMNS)}
        values |= {
            "id": change.run_id,
            "state": _without_sources(change.state).SerializeToString(),
            "status": enum_name(RunStatus, change.run.status),
            "events": [_stored(event).SerializeToString() for event in change.events],
            "events_before": before,
            "audit": [entry.SerializeToString() for entry in change.audit],
        }
        if not await self._database.first(statement, values):
            return False
        for number, event in enumerate(change.events, before + 1):
            await self._live.publish(change.run_id, change.owner, LoggedEvent(number=number, event=event))
        return True


def _without_sources(state: RunState) -> RunState:
    copy = deepcopy(state)
    withhold(copy.run.citations)
    return copy


def _stored(event: RunEvent) -> RunEvent:
    copy = deepcopy(event)
    for references in references_in(copy):
        withhold(references)
    return copy
