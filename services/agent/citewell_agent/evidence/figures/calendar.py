"""Finds the dates in the sources that bear out a claimed date, and those that plainly follow from them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise

from citewell_agent.evidence.figures.dates import Date, Moment, months_named_in
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import Label
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.reading import Reading

_RANGE = re.compile(r"\.? ?(?:[-–]|to|through|thru|until|bis|à|au) ?")
_WORDS_FOR_DAYS = {
    re.compile(r"(?i)\b(?:weekday|working day|business day|werktag)"): range(5),
    re.compile(r"(?i)\b(?:weekend|wochenende)"): range(5, 7),
    re.compile(r"\bSat\b"): range(5, 6),
    re.compile(r"\bSun\b"): range(6, 7),
}
_WORDS_FOR_YEARS = {
    re.compile(r"(?i)\b(?:last|previous|prior) year|\ba year (?:ago|earlier)|vorjahr"): -1,
    re.compile(r"(?i)\b(?:next|following) year|\ba year later"): 1,
}
_DAYS_IN = {"day": 1, "week": 7}
_MONTHS_IN = {"month": 1, "year": 12}
_MOST_FOR_A_DATE = 200
_MOST_TO_COUNT_FROM = 8


class Calendar:
    """The dates of one source."""

    def __init__(self, index: SourceIndex) -> None:
        self._index = index

    def facts_for(self, claimed: Date, known_years: Iterable[int]) -> list[Fact]:
        """Return the dates that are the claimed one. One with no year may be in any year that is known."""
        years = self._years.union(known_years)
        facts: list[Fact] = []
        for moment in claimed.readings:
            facts += self._by_moment.get(moment, [])[:_MOST_FOR_A_DATE]
            if moment.month and moment.year in years:
                yearless = self._by_moment.get(moment._replace(year=None), [])[:_MOST_FOR_A_DATE]
                facts += (each for each in yearless if not _moments_of(each)[0].year)
        return facts

    def implies(self, claimed: Date, known_years: Iterable[int]) -> bool:
        """Tell whether words such as `weekdays`, `Monday to Friday` or `last year` stand for a date."""
        moment = claimed.readings[0]
        if claimed.kind == "year":
            years = self._years.union(known_years)
            return any((moment.year or 0) - shift in years for shift in self._year_shifts)
        if claimed.kind == "month" and not moment.year:
            return moment.month in self._months
        return moment.weekday in self._weekdays

    @cached_property
    def _months(self) -> set[int]:
        return months_named_in(self._index.source.text)

    @cached_property
    def modified(self) -> Fact | None:
        source = self._index.source
        if not source.HasField("modified_time"):
            return None
        time = source.modified_time.ToDatetime()
        moments = Moment(time.year, time.month, time.day), Moment(minute=60 * time.hour + time.minute)
        return Fact(Date(0, 0, moments), Label(), source)

    @cached_property
    def _by_moment(self) -> dict[Moment, list[Fact]]:
        result = self._index.result
        facts: dict[Moment, list[Fact]] = {}
        for fact in [*self._index.dates, *(result.later_dates if result else [])]:
            for moment in {each for reading in _moments_of(fact) for each in less_precise(reading)}:
                facts.setdefault(moment, []).append(fact)
        return facts

    @cached_property
    def _years(self) -> set[int]:
        modified = _moments_of(self.modified) if self.modified else ()
        return {moment.year for moment in [*self._by_moment, *modified] if moment.year}

    @cached_property
    def _year_shifts(self) -> list[int]:
        return [shift for words, shift in _WORDS_FOR_YEARS.items() if words.search(self._index.source.text)]

    @cached_property
    def _weekdays(self) -> set[int]:
        text = self._index.source.text
        days = {day for words, days in _WORDS_FOR_DAYS.items() if words.search(text) for day in days}
        named = [each.figure for each in self._index.dates if each.figure.kind == "weekday" and each.place]
        for first, last in pairwise(named):
            if (
                isinstance(first, Date)
                and isinstance(last, Date)
                and _RANGE.fullmatch(text, first.end, last.start)
            ):
                days.update(range(first.readings[0].weekday or 0, last.readings[0].weekday or 0))
        return days


def less_precise(moment: Moment) -> set[Moment]:
    """Return a moment, and each way to say less of it."""
    year, month, day, _, _ = moment
    ways = {moment, Moment(year), Moment(year, month), Moment(None, month), Moment(None, month, day)}
    if whole := as_date(moment):
        ways.add(Moment(weekday=whole.weekday()))
    return ways - {Moment()}


def as_date(moment: Moment) -> date | None:
    try:
        return date(moment.year or 0, moment.month or 0, moment.day or 0)
    except ValueError:
        return None


def weekdays_beside(weekday: Date, reading: Reading) -> set[int]:
    """Return the weekday that the whole date after it falls on, as in `Monday, 3 March 2025`."""
    following = reading.between(weekday.end, weekday.end + len(", the ") + 1)
    moments = following[0].readings if following and isinstance(following[0], Date) else ()
    return {whole.weekday() for moment in moments if (whole := as_date(moment))}


def follows_by_counting(claimed: Date, starts: Sequence[Date], durations: Sequence[Number]) -> bool:
    """Tell whether a date is a stated time before or after another, as `30 days from 1 March` is."""
    reached = (
        moment
        for start in starts[-_MOST_TO_COUNT_FROM:]
        if start is not claimed
        for duration in durations[-_MOST_TO_COUNT_FROM:]
        for moment in _counted(start.readings[0], duration)
    )
    if claimed.kind not in ("day", "year") and not claimed.readings[0].year:
        return False  # any weekday or month is some time from now
    return any(not less_precise(moment).isdisjoint(claimed.readings) for moment in reached)


def _counted(start: Moment, duration: Number) -> Iterator[Moment]:
    if duration.value > 1000 or duration.value % 1 or start.minute is not None or start.weekday is not None:
        return
    unit = min(duration.unit, default="")
    for count in (int(duration.value), -int(duration.value)):
        whole = as_date(start._replace(year=start.year or 2001))
        if unit in _DAYS_IN and whole and 100 < whole.year < 9000:
            end = whole + timedelta(days=count * _DAYS_IN[unit])
            yield Moment(start.year and end.year, end.month, end.day)
        elif unit in _MONTHS_IN and (start.month or unit == "year"):
            years, month = divmod((start.month or 1) - 1 + count * _MONTHS_IN[unit], 12)
            yield Moment(start.year and start.year + years, start.month and month + 1, start.day)


def _moments_of(fact: Fact) -> tuple[Moment, ...]:
    return fact.figure.readings if isinstance(fact.figure, Date) else ()
