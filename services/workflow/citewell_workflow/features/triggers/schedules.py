"""Schedules as resources, and what happens at their times."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import and_, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection
from temporalio import activity

from citewell.errors import CitewellError, DeadlineExceeded, InvalidArgument, ResourceExhausted, Unavailable
from citewell.kinds import Kind
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, CreateRunRequest, Run
from citewell.v1.schedules_pb2 import Schedule
from citewell.values import timestamp
from citewell_common.auth.caller import Caller
from citewell_common.clock import CATCH_UP, Clock, Times, time_zone_named
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.identity import Identity
from citewell_common.internal.v1.journal_pb2 import Notification
from citewell_common.resources.table import of_kind, resources
from citewell_common.text import printable
from citewell_workflow.engine.core.references import References
from citewell_workflow.features.runs.starting import Starter
from citewell_workflow.features.triggers.store import Triggers
from citewell_workflow.journal.addressing import addressed
from citewell_workflow.tables import FAILED, RUNNING, notifications, runs, triggers

_MOST_AN_ACCOUNT = 500
_STILL_RUNNING = "the previous run was still running"


class Schedules(Triggers[Schedule]):
    kind = Kind(Schedule)

    def __init__(
        self, database: Database, identity: Identity, references: References, starter: Starter, clock: Clock
    ) -> None:
        super().__init__(database, identity, references, starter)
        self._clock = clock

    async def prepare(self, caller: Caller, resource: Schedule, before: Schedule | None) -> None:
        await super().prepare(caller, resource, before)
        resource.time_zone = resource.time_zone and time_zone_named(resource.time_zone)
        is_new_time = resource.HasField("time") and not (before and before.time == resource.time)
        if is_new_time and resource.time.ToDatetime(UTC) < datetime.now(UTC):
            raise InvalidArgument("time is in the past")
        if resource.workflow:
            await self._starter.planner.for_workflow(
                caller, CreateRunRequest(workflow=resource.workflow, inputs=resource.inputs)
            )
        elif not resource.question.strip():
            raise InvalidArgument("question is required")
        theirs = of_kind(self.kind, caller.workspace).where(resources.c.owner_id == caller.id)
        if not before and await self._database.first(theirs.offset(_MOST_AN_ACCOUNT - 1).limit(1)):
            raise ResourceExhausted(f"you have {_MOST_AN_ACCOUNT} schedules, which is the limit; delete some")

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Schedule) -> None:
        await super().saved(transaction, caller, row, resource)
        await self._clock.set(row.id, _times(resource))

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        await self._clock.remove(row.id)

    async def complete(self, by_id: dict[UUID, Schedule]) -> None:
        has_failed = and_(runs.c.id == triggers.c.last_run_id, runs.c.status == FAILED)
        query = select(triggers, runs.c.state.label("failed_run")).outerjoin_from(triggers, runs, has_failed)
        rows = await self._database.all(query.where(triggers.c.id == any_of(by_id)))
        for row, time in zip(
            rows, await asyncio.gather(*(self._clock.next_time(row.id) for row in rows)), strict=True
        ):
            last_run = row.last_run_id and str(row.last_run_id)
            upcoming = None if by_id[row.id].paused else time
            by_id[row.id].MergeFrom(
                Schedule(next_time=timestamp(upcoming), last_run_id=last_run, last_error=_last_error(row))
            )

    async def restore_lost(self) -> None:
        """Temporal is in no backup, so it is told again of the schedules and clock changes that it lacks."""
        await self._clock.renew_clock_changes()
        stored = await self._database.all(select(resources.c.id).where(resources.c.kind == self.kind.name))
        for schedule_id in await self._clock.missing(row.id for row in stored):
            if row := await self.with_id(schedule_id):
                times = _times(self.spec_of(row))
                late = datetime.now(UTC) - times.time if times.time else timedelta()
                is_past = late > timedelta()  # a single time that was just missed is made up for
                if not (is_past and (row.last_run_id or row.last_error or times.paused or late > CATCH_UP)):
                    await self._clock.restore(row.id, times, fire=is_past)

    @activity.defn
    async def fire_schedule(self, schedule_id: str, occasion: str) -> None:
        row = await self.with_id(UUID(schedule_id))
        if row is None:  # it is not yet committed, or never was
            if activity.info().attempt < 5:
                raise Unavailable("the schedule is not stored")
            return await self._clock.remove(UUID(schedule_id))
        schedule, noted = self.spec_of(row), update(triggers).where(triggers.c.id == row.id)
        if not await self._clock.is_due(row.id, _times(schedule), _scheduled_time(row.id, occasion)):
            return None
        if await self._database.first(
            select(runs.c.id).where(runs.c.id == row.last_run_id, runs.c.status == RUNNING)
        ):
            return await self._database.execute(noted.values(last_error=_STILL_RUNNING))
        request = CreateRunRequest(
            question=schedule.question, inputs=schedule.inputs if schedule.HasField("inputs") else None
        )
        try:
            run = await self.start_run(row, request, occasion)
        except (Unavailable, DeadlineExceeded):
            raise
        except CitewellError as error:
            await self._database.execute(noted.values(last_error=printable(str(error))))
            return await self._tell_of_failure(row, error)
        await self._database.execute(noted.values(last_run_id=run.id, last_error=None))

    async def _tell_of_failure(self, row: Row, error: CitewellError) -> None:
        run = Run(
            status=RUN_STATUS_FAILED,
            error=str(error),
            error_status=error.status_name(),
            trigger=self.label(row),
        )
        for each in addressed(Notification(type="run.refused", run=run), self.spec_of(row).notify):
            await self._database.execute(
                insert(notifications).values(
                    id=uuid4(), workspace_id=row.workspace_id, notification=each, tries=0
                )
            )


def _last_error(row: Row) -> str | None:
    """Return the latest trouble. A run's own error may quote data that only its owner may read."""
    if row.failed_run and row.last_error in (None, _STILL_RUNNING):
        return f"the last run failed with the status {row.failed_run.run.error_status}"
    last_error: str | None = row.last_error
    return last_error


def _scheduled_time(schedule_id: UUID, occasion: str) -> datetime:
    """Read the time with which Temporal ends a firing's workflow id, as in `fire-ID-2030-03-31T01:30:00Z`."""
    return datetime.fromisoformat(occasion.partition(f"{schedule_id}-")[2])


def _times(schedule: Schedule) -> Times:
    time = schedule.time.ToDatetime(UTC) if schedule.HasField("time") else None
    return Times(schedule.cron, schedule.time_zone, schedule.paused, time)
