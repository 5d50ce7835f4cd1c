"""The period that a number is for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields

from citewell_agent.evidence.figures.dates import Date

_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_QUARTER = re.compile(
    rf"(?ai)(?<![a-z])Q([1-4])(?!\d)|\b([1-4])Q|\b({'|'.join(_ORDINALS)})[ -](?:fiscal )?quarter"
)
_LENGTHS = {
    3: re.compile(
        r"(?i)\b(?:three|3)[ -]months?(?: period)? end|\bquarter\b(?! of (?!\d|fiscal|FY))|\bQ[1-4]\b"
    ),
    6: re.compile(r"(?i)\b(?:six|6)[ -]months|\b(?:first|second) half|\bH[12]\b"),
    9: re.compile(r"(?i)\b(?:nine|9)[ -]months"),
    12: re.compile(r"(?i)\b(?:twelve|12)[ -]months|\bfull[ -]year|\byears? ended"),
}
_MAY_NAME_A_LENGTH = re.compile(r"(?i)month|quarter|half|year|[QH]\d|\dQ")
_FISCAL = re.compile(r"(?i)fiscal|\bFY")
# The date after these is what a number is compared with, and not what it is for.
_BEFORE_A_BASELINE = re.compile(
    r"(?i)\b(?:from|over|vs\.?|versus|against|than|since|compared (?:with|to)|gegenüber)"
    r"(?: (?:in|the|its|that|of|fiscal|year|end))* $"
)


@dataclass(frozen=True)
class Period:
    """Each part holds all the values that were named, and is empty if none was."""

    years: frozenset[int] = frozenset()
    quarters: frozenset[int] = frozenset()
    months: frozenset[int] = frozenset()
    days: frozenset[int] = frozenset()
    lengths: frozenset[int] = frozenset()  # in months
    other_years: frozenset[int] = frozenset()  # what the same time may be called in another calendar

    def __bool__(self) -> bool:
        return bool(self.years or self.quarters or self.months or self.lengths)

    def conflicts_with(self, other: "Period") -> bool:
        parts = (
            (self.quarters, other.quarters),
            (self.months, other.months),
            (self.days, other.days),
            (self.lengths, other.lengths),
        )
        return self.is_other_year_than(other) or any(
            mine and theirs and mine.isdisjoint(theirs) for mine, theirs in parts
        )

    def is_other_year_than(self, other: "Period") -> bool:
        if not self.years or not other.years or self.years & other.years:
            return False
        if bool(self.days) == bool(other.days):  # only a date and the name of a year can differ by calendar
            return True
        return self.years.isdisjoint(other.other_years) and self.other_years.isdisjoint(other.years)

    def filled_from(self, other: "Period") -> "Period":
        """Return it with the parts that it lacks taken from a wider period, such as its table's."""
        if not other or not self:
            return self or other
        return Period(*(getattr(self, part.name) or getattr(other, part.name) for part in fields(self)))

    @property
    def order(self) -> tuple[int, ...]:
        return tuple(max(part, default=0) for part in (self.years, self.quarters, self.months, self.days))


NO_PERIOD = Period()


def period_in(text: str, start: int, end: int, dates: Iterable[Date]) -> Period:
    """Return the period that a span names, given the dates in it."""
    words = text[start:end]
    moments = [moment for date in dates if not is_baseline(text, date) for moment in date.readings]
    if not _MAY_NAME_A_LENGTH.search(words):
        quarters, lengths = frozenset[int](), frozenset[int]()
    else:
        names = ("".join(groups).lower() for groups in _QUARTER.findall(words))
        quarters = frozenset(_ORDINALS.get(name) or int(name) for name in names)
        lengths = frozenset(months for months, pattern in _LENGTHS.items() if pattern.search(words))
    if not moments and not lengths and not quarters:
        return NO_PERIOD
    years = frozenset(each.year for each in moments if each.year)
    # A year that ends in January is often named for the one before, and a fiscal quarter for the one after.
    other_years = {each.year - 1 for each in moments if each.year and each.day and (each.month or 0) <= 2}
    if lengths - {12} and _FISCAL.search(words):
        other_years |= {year - 1 for year in years}
    return Period(
        years=years,
        quarters=quarters,
        months=frozenset(each.month for each in moments if each.month),
        days=frozenset(each.day for each in moments if each.day),
        lengths=lengths,
        other_years=frozenset(other_years),
    )


def is_baseline(text: str, date: Date) -> bool:
    return bool(_BEFORE_A_BASELINE.search(text, max(0, date.start - 40), date.start))
