"""Schedules on the days when the clocks change. Temporal's backfill stands in for the passing of time."""

from contextlib import aclosing
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select
from temporalio import client
from temporalio.api.schedule.v1 import Range, ScheduleSpec, StructuredCalendarSpec

from citewell.v1.runs_pb2 import ListRunsRequest
from citewell.v1.schedules_pb2 import Schedule
from citewell_common.clock_changes import is_due, with_clock_changes
from citewell_common.database.connection import Database
from citewell_common.resources.table import resources
from tests.support.graphs import graph
from tests.support.temporal import with_temporal
from tests.support.waiting import eventually

YEAR = datetime.now(UTC).year + 1
BERLIN = ZoneInfo("Europe/Berlin")
ZONES = ["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "America/Nuuk"]
DAY = timedelta(days=1)


def days_of_change(zone):
    """Return the days in YEAR on whose noon the zone has another offset than on the noon before."""
    noons = (datetime(YEAR, 1, 1, 12, tzinfo=zone) + count * DAY for count in range(365))
    return [noon.date() for noon in noons if noon.utcoffset() != (noon - DAY).utcoffset()]


@pytest.fixture
def schedule(admin, workflow, name):
    target = workflow(graph())
    yield lambda **fields: admin.apply(Schedule(name=name, workflow=target, **fields))[0]
    admin.delete("Schedule", name)


def counterpart(stack, schedule):
    """Return the id that Temporal knows a schedule by."""

    async def find(_):
        async with aclosing(Database(stack.setting("workflow", "database_url"), "workflow")) as database:
            is_it = resources.c.kind == "Schedule", resources.c.name == schedule.name
            return await database.first(select(resources.c.id).where(*is_it))

    return f"schedule-{with_temporal(stack, find).id}"


def live_through(stack, schedule_id, start, end):
    """Have Temporal fire as it would between two times, and wait for the firings to end."""

    async def backfill(temporal):
        period = client.ScheduleBackfill(start, end, client.ScheduleOverlapPolicy.BUFFER_ALL)
        await temporal.get_schedule_handle(schedule_id).backfill(period)

    async def has_ended(temporal):
        described = await temporal.get_schedule_handle(schedule_id).describe()
        info = described.raw_description.info
        has_begun = any(start < each.scheduled_at <= end for each in described.info.recent_actions)
        return has_begun and not (info.buffer_size or info.running_workflows)

    with_temporal(stack, backfill)
    eventually(lambda: with_temporal(stack, has_ended))


@pytest.mark.parametrize(
    ("cron", "zone"),
    [
        ("30 2 * * *", "Europe/Berlin"),
        ("30 1 * * *", "Europe/Berlin"),
        ("30 2 * * *", "America/New_York"),
        ("30 1 * * *", "America/New_York"),
    ],
)
def test_a_daily_schedule_runs_once_on_the_days_when_the_clocks_change(stack, admin, schedule, cron, zone):
    saved = schedule(cron=cron, time_zone=zone)
    schedule_id = counterpart(stack, saved)
    for count, day in enumerate(days_of_change(ZoneInfo(zone)), 1):
        midnight = datetime.combine(day, time(), ZoneInfo(zone))
        live_through(stack, schedule_id, midnight, midnight + DAY)
        assert len(admin.runs.ListRuns(ListRunsRequest(workflow=saved.workflow)).runs) == count
    assert count == 2


def yearly_cron(day):
    return f"30 2 {day.day} {day.month} * {day.year}"


def test_the_next_time_is_the_one_that_runs(schedule):
    spring, autumn = days_of_change(BERLIN)
    skipped = schedule(cron=yearly_cron(spring), time_zone=BERLIN.key).next_time.ToDatetime(BERLIN)
    assert skipped.isoformat() == f"{spring}T03:30:00+02:00"
    repeated = schedule(cron=f"CRON_TZ={BERLIN.key} {yearly_cron(autumn)}").next_time.ToDatetime(BERLIN)
    assert repeated.isoformat() == f"{autumn}T02:30:00+02:00"


def test_a_schedule_that_the_first_release_stored_is_mended_at_the_next_start(stack, admin, schedule):
    spring, _ = days_of_change(BERLIN)
    saved = schedule(cron=yearly_cron(spring), time_zone=BERLIN.key)
    schedule_id = counterpart(stack, saved)

    def as_released(update):
        stored = update.description.schedule
        stored.spec = client.ScheduleSpec(cron_expressions=[saved.cron], time_zone_name=saved.time_zone)
        return client.ScheduleUpdate(stored)

    async def is_listed_as_released(temporal):
        listed = {each.id: each.schedule.spec async for each in await temporal.list_schedules()}
        return schedule_id in listed and not listed[schedule_id].intervals

    with_temporal(stack, lambda temporal: temporal.get_schedule_handle(schedule_id).update(as_released))
    eventually(lambda: with_temporal(stack, is_listed_as_released))
    assert not admin.get("Schedule", saved.name).HasField("next_time")
    stack.await_restart("workflow", stack.kill("workflow"))
    eventually(lambda: admin.get("Schedule", saved.name).next_time == saved.next_time)


@given(st.sampled_from(ZONES), st.sampled_from([23, 0, 1, 2, 3, 4]), st.integers(0, 59), st.integers(0, 1))
def test_each_day_has_one_due_time_whatever_else_temporal_fires(zone_name, hour, minute, season):
    zone = ZoneInfo(zone_name)
    calendar = StructuredCalendarSpec(
        second=[Range(start=0)],
        minute=[Range(start=minute)],
        hour=[Range(start=hour)],
        day_of_month=[Range(start=1, end=31)],
        month=[Range(start=1, end=12)],
        day_of_week=[Range(start=0, end=6)],
    )
    spec = with_clock_changes(ScheduleSpec(structured_calendar=[calendar], timezone_name=zone_name), YEAR)
    assert with_clock_changes(spec, YEAR) == spec

    start = datetime.combine(days_of_change(zone)[season] - 2 * DAY, time(12, minute), UTC)
    start -= start.astimezone(zone).utcoffset()
    half_hours = [start + count * timedelta(minutes=30) for count in range(3 * 48)]
    literal = {each for each in half_hours if each.astimezone(zone).time() == time(hour, minute)}
    added = {datetime.fromtimestamp(each.interval.seconds, UTC) for each in spec.interval}
    due = sorted(each for each in literal | (added & {*half_hours}) if is_due(spec, each))
    assert len(due) == 3
    assert all(abs(later - earlier - DAY) <= timedelta(hours=1) for earlier, later in pairwise(due))
