"""Reads the range that a row is for, such as `2 to 4 years`, and the ranges that a claim speaks of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.units import NO_UNIT, UNIT, Unit, unit_named

_ENDLESS = Decimal("Infinity")
_STEP = Decimal("0.001")  # which keeps `under 2` apart from `2 to 4`
_TO = re.compile(r"(?i)(?: ?[a-z]+)?? ?(?:[-–—]|to|through|bis) ?(?P<under>(?:under|less than) )?[$€£]?")
_BETWEEN = re.compile(r"(?i)\bbetween [$€£]?$")
_BOUND_BEFORE = re.compile(
    r"""(?ix)(?:
      (?P<up_to>\b(?:up[ ]to|at[ ]most|no[ ]more[ ]than|first|within)|≤|<=)
    | (?P<at_least>\b(?:at[ ]least|from|after)|≥|>=)
    | (?P<under>\b(?:under|below|(?:less|fewer)[ ]than)|<)
    | (?P<over>\b(?:over|above|more[ ]than)|>)
    )[ *]*[$€£]?$"""
)
_BOUND_AFTER = re.compile(
    r"(?i)(?P<at_least>\+|(?: [a-z]+)? (?:or|and) (?:more|over|above|up|longer|older)\b)"
    r"|(?P<up_to>(?: [a-z]+)? (?:or|and) (?:less|fewer|under|below)\b)"
)
_UNIT_AFTER_BOUND = re.compile(rf"(?i) ({UNIT})(?![a-z])")  # as in `10 or more years`
_UNIT_IN_HEADER = re.compile(rf"(?i)(?<![a-z])({UNIT})(?![a-z])")


@dataclass(frozen=True)
class Band:
    low: Decimal
    high: Decimal
    unit: Unit
    numbers: tuple[Number, ...]

    def overlaps(self, other: "Band") -> bool:
        return self.low <= other.high and other.low <= self.high

    def contains(self, other: "Band") -> bool:
        return self.low <= other.low and other.high <= self.high

    def is_comparable_with(self, other: "Band") -> bool:
        return self.unit == other.unit or bool(self.unit & other.unit)


def band_of_row(text: str, numbers: Sequence[Number], header: str) -> Band | None:
    """Return the range in a row's first cell. Its unit may be in the header, as in `Years of service`."""
    band = only_range_in(text, numbers)
    if not band or len(band.numbers) != len(numbers):
        return None
    stated = _UNIT_IN_HEADER.search(header)
    unit = band.unit or (unit_named(stated[1]) if stated else NO_UNIT)
    return Band(band.low, band.high, unit, band.numbers)


def only_range_in(text: str, numbers: Sequence[Number]) -> Band | None:
    ranges = [band for band in bands_in(text, numbers) if band.low != band.high]
    return ranges[0] if len(ranges) == 1 else None


def bands_in(text: str, numbers: Sequence[Number]) -> Iterator[Band]:
    """Yield a range for each of some numbers of a text, or for each pair. A plain number is its own range."""
    remaining = list(reversed(numbers))
    while remaining:
        first = remaining.pop()
        if remaining and (band := _from_to(text, first, remaining[-1])):
            remaining.pop()
            yield band
        else:
            yield _bounded(text, first)


def _from_to(text: str, first: Number, second: Number) -> Band | None:
    link = _TO.fullmatch(text, first.end, second.start)
    is_between = _BETWEEN.search(text, max(0, first.start - 10), first.start)
    if not (link or is_between) or first.value >= second.value:
        return None
    high = second.value - _STEP if link and link["under"] else second.value
    return Band(first.value, high, second.unit or first.unit, (first, second))


def _bounded(text: str, number: Number) -> Band:
    value = number.value
    before = _BOUND_BEFORE.search(text, max(0, number.start - 20), number.start)
    bound = _BOUND_AFTER.match(text, number.end) or before
    ends = {
        "up_to": (-_ENDLESS, value),
        "at_least": (value, _ENDLESS),
        "under": (-_ENDLESS, value - _STEP),
        "over": (value + _STEP, _ENDLESS),
    }
    low, high = ends[str(bound.lastgroup)] if bound else (value, value)
    named = _UNIT_AFTER_BOUND.match(text, bound.end()) if bound and bound is not before else None
    unit = number.unit or (unit_named(named[1]) if named else NO_UNIT)
    return Band(low, high, unit, (number,))
