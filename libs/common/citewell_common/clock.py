"""A resource's counterpart among Temporal's schedules, which holds only its id and its times."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import available_timezones

from temporalio import client
from temporalio.api.workflowservice.v1 import (
    DescribeScheduleRequest,
    DescribeScheduleResponse,
    UpdateScheduleRequest,
)
from temporalio.service import RPCError, RPCStatusCode

from citewell.errors import InvalidArgument
from citewell_common.clock_changes import is_due, with_clock_changes
from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal

CATCH_UP = timedelta(days=1)  # a time that was missed for longer is dropped
_ID_PREFIX = "schedule-"


@dataclass(frozen=True)
class Times:
    cron: str
    time_zone: str
    paused: bool
    time: datetime | None = None  # in place of `cron`

    @property
    def has_time_zone(self) -> bool:
        return not self.time and bool(self.time_zone or "TZ=" in self.cron)


@dataclass(frozen=True)
class Clock:
    """Starts `workflow` with the resource's id, and never two at once for one resource."""

    temporal: client.Client
    task_queue: str
    workflow: Callable[[Any, str], Awaitable[None]]

    async def set(self, resource: UUID, times: Times) -> None:
        with reaching_temporal():
            try:
                await self._upsert(resource, self._counterpart(resource, times))
            except RPCError as error:
                if error.status != RPCStatusCode.INVALID_ARGUMENT:
                    raise
                raise InvalidArgument(f"cron is not valid: {error.message}") from None
            if times.has_time_zone:
                await self._add_clock_changes(self._handle(resource).id)

    async def is_due(self, resource: UUID, times: Times, instant: datetime) -> bool:
        """Return False for a firing that Temporal makes only because the clocks change."""
        if not times.has_time_zone:
            return True
        with reaching_temporal():
            described = await self._describe(self._handle(resource).id)
        return is_due(described.schedule.spec, instant)

    async def renew_clock_changes(self) -> None:
        """Tell every schedule in the namespace of the changes that it lacks, since each knows only a few."""
        year = datetime.now(UTC).year
        with reaching_temporal():
            async for each in await self.temporal.list_schedules(rpc_timeout=CALL_TIMEOUT):
                spec = each.raw_entry.info.spec
                if each.id.startswith(_ID_PREFIX) and with_clock_changes(spec, year) != spec:
                    with _ignoring_absence():
                        await self._add_clock_changes(each.id)

    async def fire(self, resource: UUID) -> None:
        """Now, or after the workflow that is running."""
        with reaching_temporal():
            await self._handle(resource).trigger(
                overlap=client.ScheduleOverlapPolicy.BUFFER_ONE, rpc_timeout=CALL_TIMEOUT
            )

    async def missing(self, resources: Iterable[UUID]) -> list[UUID]:
        with reaching_temporal():
            known = {each.id async for each in await self.temporal.list_schedules(rpc_timeout=CALL_TIMEOUT)}
        return [each for each in resources if self._handle(each).id not in known]

    async def restore(self, resource: UUID, times: Times, *, fire: bool) -> None:
        """Leaves alone one that is there after all."""
        with reaching_temporal(), suppress(client.ScheduleAlreadyRunningError):
            await self.temporal.create_schedule(
                self._handle(resource).id,
                self._counterpart(resource, times),
                trigger_immediately=fire,
                rpc_timeout=CALL_TIMEOUT,
            )
            if times.has_time_zone:
                await self._add_clock_changes(self._handle(resource).id)

    async def remove(self, resource: UUID) -> None:
        with reaching_temporal(), _ignoring_absence():
            await self._handle(resource).delete(rpc_timeout=CALL_TIMEOUT)

    async def next_time(self, resource: UUID) -> datetime | None:
        with suppress(RPCError):
            described = await self._describe(self._handle(resource).id, timedelta(seconds=2))
            instants = (each.ToDatetime(UTC) for each in described.info.future_action_times)
            return next((each for each in instants if is_due(described.schedule.spec, each)), None)
        return None

    async def _add_clock_changes(self, schedule_id: str) -> None:
        """Work from Temporal's own reading of the cron. The conflict token protects a save made meanwhile."""
        described = await self._describe(schedule_id)
        spec = with_clock_changes(described.schedule.spec, datetime.now(UTC).year)
        if spec == described.schedule.spec:
            return
        described.schedule.spec.CopyFrom(spec)
        update = UpdateScheduleRequest(
            namespace=self.temporal.namespace,
            schedule_id=schedule_id,
            schedule=described.schedule,
            conflict_token=described.conflict_token,
            request_id=str(uuid4()),
        )
        await self.temporal.workflow_service.update_schedule(update, retry=True, timeout=CALL_TIMEOUT)

    async def _describe(
        self, schedule_id: str, timeout: timedelta = CALL_TIMEOUT
    ) -> DescribeScheduleResponse:
        request = DescribeScheduleRequest(namespace=self.temporal.namespace, schedule_id=schedule_id)
        return await self.temporal.workflow_service.describe_schedule(request, retry=True, timeout=timeout)

    async def _upsert(self, resource: UUID, wanted: client.Schedule) -> None:
        handle = self._handle(resource)
        try:
            await self.temporal.create_schedule(handle.id, wanted, rpc_timeout=CALL_TIMEOUT)
        except client.ScheduleAlreadyRunningError:
            await handle.update(lambda _: client.ScheduleUpdate(wanted), rpc_timeout=CALL_TIMEOUT)

    def _counterpart(self, resource: UUID, times: Times) -> client.Schedule:
        action = client.ScheduleActionStartWorkflow(
            self.workflow, str(resource), id=f"fire-{resource}", task_queue=self.task_queue
        )
        policy = client.SchedulePolicy(overlap=client.ScheduleOverlapPolicy.SKIP, catchup_window=CATCH_UP)
        return client.Schedule(action, _spec(times), policy, client.ScheduleState(paused=times.paused))

    def _handle(self, resource: UUID) -> client.ScheduleHandle:
        return self.temporal.get_schedule_handle(f"{_ID_PREFIX}{resource}")


@contextmanager
def _ignoring_absence() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


def _spec(times: Times) -> client.ScheduleSpec:
    if not (time := times.time):
        return client.ScheduleSpec(cron_expressions=[times.cron], time_zone_name=times.time_zone or None)
    parts = time.second, time.minute, time.hour, time.day, time.month, time.year
    second, minute, hour, day, month, year = ([client.ScheduleRange(part)] for part in parts)
    return client.ScheduleSpec(
        calendars=[client.ScheduleCalendarSpec(second, minute, hour, day, month, year)]
    )


def time_zone_named(name: str) -> str:
    if not (zone := _time_zones().get(name.strip().casefold().replace(" ", "_"))):
        raise InvalidArgument(f"there is no time zone {name!r}; use a name such as Europe/Berlin")
    return zone


@cache
def _time_zones() -> dict[str, str]:
    return {zone.casefold(): zone for zone in available_timezones()}
