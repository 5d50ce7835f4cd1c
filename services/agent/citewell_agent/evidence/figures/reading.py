"""Reads a text into its numbers and dates, and tells a year from an amount."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from citewell_agent.evidence.blanking import blanked
from citewell_agent.evidence.figures.dates import Date, Moment, dates_in
from citewell_agent.evidence.figures.numbers import Number, numbers_in

Figure = Number | Date

# These name a period, and the digits in them are no amounts.
_PERIOD_NAMES = re.compile(
    r"""(?xi)\b(?:
      \d{3}0s | \d\d?(?:st|nd|rd|th)(?=[- ](?:centur|quarter)) | \d{4}-W\d\d | [1-4]Q
    | (?<!each[ ])(?<!very[ ])(?<![ ]a[ ])(?<!per[ ])(?:week|KW)[ ]?\d\d?(?![.,]\d)
    | (?:three|six|nine|twelve|3|6|9|12)(?=[ -]months?(?:[ ]period)?[ ]end)
    )\b"""
)
_MARKED_YEAR = re.compile(
    r"(?<![A-Za-z])(?:FY|CY|GJ|[1-4]Q|Q[1-4](?=[ ]?['’]))[ ]?['’]?(\d{4}|\d\d)(?!\d)"
    r"|(\d{4})(?= ?年|Q[1-4]|(?<=(?:19|20)\d\d) (?:% [A-Za-z]|Percent))"  # such as `2023 % Change`
)
_YEAR = re.compile(r"(?:1\d|20)\d\d|2100")
_BEFORE_A_YEAR = re.compile(
    r"(?i)(?:\b(?:in|since|until|till|the|during|before|after"
    r"|year|fiscal|early|late|mid|circa|c\.|ad|spring|summer|autumn|fall|winter"
    r"|[qh]\d|seit|jahr|en|em|nel|\w+['’]s|(?:end|start|beginning|half|quarter|as) of)[ -]"
    r"|\(|\d{4}(?: ?[-–/,] ?| and | or | to ))[*_]*$"
)
_BEFORE_AN_AMOUNT = re.compile(
    r"(?i)\b(?:is|are|was|were|has|have|had|about|approximately|nearly|only|some"
    r"|(?:total|fine|fee|limit) of) [*_]*$"
)
_A_PLURAL_FOLLOWS = re.compile(
    r"[*_]* (?!(?:was|is|has|as|its|this|thus|does)\b)(?:[a-z]+[^su\W]s|people|staff|men|women|children)\b"
)
# In `failed in 1950 patients.` the noun ends the phrase. In `in 1950 patients paid` it starts a clause.
_A_COUNTED_NOUN_FOLLOWS = re.compile(
    r"[*_]* (?:patients|people|cases|subjects|participants|employees|customers|users|stores|homes|tests)"
    r"(?: ?[.,;:\0]| (?:with|in|of|who|at|across)\b|$)"
)
_SHORT_END_OF_RANGE = re.compile(r"[-–/](\d\d)\b(?![.,/-]\d|%)")
_FIRST_RECENT_YEAR = 1900


@dataclass(frozen=True)
class Reading:
    """A text with its figures, in their order."""

    text: str
    figures: list[Figure]

    def between(self, start: int, end: int) -> list[Figure]:
        first = bisect_left(self.figures, start, key=_start_of)
        return self.figures[first : bisect_left(self.figures, end, first, key=_start_of)]

    @cached_property
    def numbers(self) -> list[Number]:
        return [each for each in self.figures if isinstance(each, Number)]

    @cached_property
    def dates(self) -> list[Date]:
        return [each for each in self.figures if isinstance(each, Date)]


def read(text: str) -> Reading:
    dates = dates_in(text)
    rest = without_spans(text, ((date.start, date.end) for date in dates))
    dates += _marked_years(rest)
    rest = blanked(blanked(rest, _MARKED_YEAR), _PERIOD_NAMES)
    figures: list[Figure] = [*dates]
    taken = 0
    for number in numbers_in(rest):
        if number.start < taken:
            continue
        if _is_year(rest, number):
            years = list(_years_at(rest, number))
            figures += years
            taken = years[-1].end
        else:
            figures.append(number)
    return Reading(text, sorted(figures, key=_start_of))


def without_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "\0" * (end - start)
    return "".join(characters)


def may_be_year(text: str, number: Number) -> bool:
    return bool(_YEAR.fullmatch(text, number.start, number.end)) and not number.is_negative


def is_followed_by_plural(text: str, figure: Figure) -> bool:
    return bool(_A_PLURAL_FOLLOWS.match(text, figure.end))


def _start_of(figure: Figure) -> int:
    return figure.start


def _marked_years(text: str) -> Iterator[Date]:
    for match in _MARKED_YEAR.finditer(text):
        year = int(match[1] or match[2])
        yield Date(*match.span(), (Moment(year if year > 99 else 2000 + year),))


def _is_year(text: str, number: Number) -> bool:
    if not may_be_year(text, number):
        return False
    window = max(0, number.start - 20), number.start
    has_cue = bool(_BEFORE_A_YEAR.search(text, *window))
    # `the 2023 fiscal year` and `from 2022 to 5%` have no unit of their own.
    is_unit_borrowed = has_cue and (number.unit == {"year"} or text.startswith((" to ", " and "), number.end))
    if (number.unit or number.has_scale) and not is_unit_borrowed:
        return False
    if number.value < _FIRST_RECENT_YEAR:
        return has_cue and not is_followed_by_plural(text, number)
    if _A_COUNTED_NOUN_FOLLOWS.match(text, number.end):
        return False
    return has_cue or not _BEFORE_AN_AMOUNT.search(text, *window)


def _years_at(text: str, number: Number) -> Iterator[Date]:
    """Yield a year, and the second one of `2019-20`."""
    year = int(text[number.start : number.end])
    yield Date(number.start, number.end, (Moment(year),))
    if short := _SHORT_END_OF_RANGE.match(text, number.end):
        yield Date(*short.span(1), (Moment(year + (int(short[1]) - year) % 100),))
