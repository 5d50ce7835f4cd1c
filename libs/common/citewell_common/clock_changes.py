"""Makes a cron's time of day come exactly once on the days when its time zone's clocks change.

Temporal matches the clock literally, so it misses a time that is skipped, and may fire twice around a
repeated hour. It can't be told to exclude only one of two equal local times. So a schedule is given the right
instants in addition, and the firings that are too many are dropped when they come.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from temporalio.api.schedule.v1 import IntervalSpec, Range, ScheduleSpec, StructuredCalendarSpec

_YEARS_AHEAD = 3  # with two changes a year, a daily schedule's instants fit into Temporal's list entry
_SURROUNDINGS = timedelta(hours=3)  # more than any zone's regular change
_MINUTE = timedelta(minutes=1)
_DAY = timedelta(days=1)


def with_clock_changes(spec: ScheduleSpec, this_year: int) -> ScheduleSpec:
    """Return a spec, as Temporal describes it, with the instants of its skipped and repeated times added."""
    if not (zone := _zone_of(spec)):
        return spec
    [calendar] = spec.structured_calendar
    second = timedelta(seconds=calendar.second[0].start)
    years = range(this_year, this_year + _YEARS_AHEAD + 1)
    times = (minute + second for year in years for minute in _irregular_minutes(zone, year))
    instants = [_instant(time, zone) for time in times if _matches(calendar, time)]
    result = ScheduleSpec()
    result.CopyFrom(spec)
    del result.interval[:]
    result.interval.extend(map(_interval_ending_at, instants))
    return result


def is_due(spec: ScheduleSpec, instant: datetime) -> bool:
    """Return whether a time at which Temporal fires the spec is one that its cron means."""
    if not (zone := _zone_of(spec)):
        return True
    offsets = {_offset(instant - _SURROUNDINGS, zone), _offset(instant + _SURROUNDINGS, zone)}
    is_added = any(instant.timestamp() % each.interval.seconds == 0 for each in spec.interval)
    if len(offsets) == 1 and not is_added:
        return True  # even if Temporal's copy of the time zone database differs from ours
    [calendar] = spec.structured_calendar
    times = ((instant.astimezone(UTC) + offset).replace(tzinfo=None) for offset in offsets)
    return any(_matches(calendar, time) and _instant(time, zone) == instant for time in times)


def _zone_of(spec: ScheduleSpec) -> ZoneInfo | None:
    """Return the zone of a spec that names times of day. One for every hour just goes on at its pace."""
    if not spec.timezone_name or len(spec.structured_calendar) != 1:
        return None
    [calendar] = spec.structured_calendar
    if len(_values(calendar.hour)) == 24 or len(_values(calendar.second)) != 1:
        return None
    try:
        return ZoneInfo(spec.timezone_name)
    except (ZoneInfoNotFoundError, ValueError):  # a cron's CRON_TZ= may name one that only Temporal knows
        return None


def _instant(time: datetime, zone: ZoneInfo) -> datetime:
    """Take the first of a repeated time, and move a skipped one on with the clocks, as RFC 5545 does."""
    return time.replace(tzinfo=zone, fold=0).astimezone(UTC)


def _interval_ending_at(instant: datetime) -> IntervalSpec:
    """Intervals count from 1970 in any zone, so this one ends at the instant, and next after decades."""
    spec = IntervalSpec()
    spec.interval.seconds = int(instant.timestamp())
    return spec


@lru_cache(maxsize=1024)
def _irregular_minutes(zone: ZoneInfo, year: int) -> list[datetime]:
    """Return the local minutes that the zone skips or repeats in a year."""
    minutes: list[datetime] = []
    for change in _changes(zone, year):
        least, most = sorted((_offset(change - _MINUTE, zone), _offset(change, zone)))
        first = (change + least).replace(tzinfo=None)
        minutes += (first + count * _MINUTE for count in range((most - least) // _MINUTE))
    return minutes


def _changes(zone: ZoneInfo, year: int) -> Iterator[datetime]:
    day = datetime(year, 1, 1, tzinfo=UTC)
    while day.year == year:
        before = _offset(day, zone)
        if _offset(day + _DAY, zone) != before:
            minutes = (day + count * _MINUTE for count in range(_DAY // _MINUTE + 1))
            yield next(minute for minute in minutes if _offset(minute, zone) != before)
        day += _DAY


def _offset(instant: datetime, zone: ZoneInfo) -> timedelta:
    return instant.astimezone(zone).utcoffset() or timedelta()


def _matches(calendar: StructuredCalendarSpec, time: datetime) -> bool:
    return (
        time.hour in _values(calendar.hour)
        and time.minute in _values(calendar.minute)
        and time.second in _values(calendar.second)
        and time.day in _values(calendar.day_of_month)
        and time.month in _values(calendar.month)
        and time.isoweekday() % 7 in _values(calendar.day_of_week)
        and (not calendar.year or time.year in _values(calendar.year))
    )


def _values(ranges: Iterable[Range]) -> set[int]:
    return {
        value for each in ranges for value in range(each.start, max(each.start, each.end) + 1, each.step or 1)
    }
