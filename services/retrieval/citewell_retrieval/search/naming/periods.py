"""Finds years, quarters, months and days in a text, however they are written."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from babel.dates import get_month_names

_LANGUAGES = ("nl", "pt", "it", "es", "fr", "de", "en")
_MONTHS = {
    name.lower().rstrip("."): number
    for language in _LANGUAGES
    for width in ("abbreviated", "wide")
    for number, name in get_month_names(width, locale=language).items()
}
_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>0[1-9]|1[0-2])"
_MONTH_NAME = rf"\b(?P<month>{'|'.join(_MONTHS)})\b\.?"
_DAY = r"(?P<day>0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th|er|\.)?"


@dataclass(frozen=True)
class Period:
    start: int
    end: int
    labels: frozenset[str]  # a day is also in its month and its year


def is_period(label: str) -> bool:
    return unit_of(label) in ("year", "quarter", "month", "day")


def unit_of(label: str) -> str:
    """Return what stands before the label's value. A plain word, even "year", has no unit."""
    return label.rpartition("=")[0]


def years_among(labels: Iterable[str]) -> set[int]:
    return {int(label.removeprefix("year=")) for label in labels if unit_of(label) == "year"}


def period_labels(text: str) -> set[str]:
    return {label for period in find_periods(text) for label in period.labels}


def _date_labels(year: str, month: str | None = None, day: str | None = None) -> set[str]:
    labels = {f"year={year}" if len(year) == 4 else f"year=20{year}"}
    if month and (number := int(month) if month.isdigit() else _MONTHS.get(month.lower())):
        labels.add(f"month={year}-{number}")
        if day:
            labels.add(f"day={year}-{number}-{int(day)}")
    return labels


def _ambiguous_date_labels(first: str, second: str, year: str) -> set[str]:
    """Return both readings, since 1/7 is in July in Europe and in January in the United States."""
    readings = [(month, day) for month, day in ((first, second), (second, first)) if int(month) <= 12]
    return _date_labels(year).union(*(_date_labels(year, month, day) for month, day in readings))


def _quarter_labels(quarter: str, year: str | None = None) -> set[str]:
    label = f"quarter={_ORDINALS.get(quarter.lower(), quarter)}"
    return {label, *_date_labels(year)} if year else {label}


_Reader = Callable[..., set[str]]
# The most precise come first, and take their characters away from the others.
_FORMS: list[tuple[str, _Reader]] = [
    (rf"(?<!\d){_YEAR}[-./ ]?{_MONTH}[-./ ]?(?P<day>0[1-9]|[12]\d|3[01])(?!\d)", _date_labels),
    (rf"(?<!\d)(?P<first>\d\d?)[-./](?P<second>\d\d?)[-./]{_YEAR}(?!\d)", _ambiguous_date_labels),
    (rf"\b{_DAY}[- ](?:of |de )?{_MONTH_NAME},?[- ](?:de )?{_YEAR}\b", _date_labels),
    (rf"{_MONTH_NAME}[- ]{_DAY},?[- ]{_YEAR}\b", _date_labels),
    (rf"{_MONTH_NAME},?[- ](?:of |de )?{_YEAR}\b", _date_labels),
    (rf"(?<!\d){_YEAR}[-./]{_MONTH}(?!\w)", _date_labels),
    (r"(?<![a-z])Q(?P<quarter>[1-4])(?:['’]?(?P<year>(?:20)?\d\d))?(?!\d)", _quarter_labels),
    (r"\b(?P<quarter>[1-4])Q(?P<year>(?:20)?\d\d)?\b", _quarter_labels),
    (rf"\b(?P<quarter>{'|'.join(_ORDINALS)}|[1-4])(?:st|nd|rd|th)?[- ]quarter\b", _quarter_labels),
    (r"(?<![a-z])(?:FY|CY|fiscal(?: year)?)[- ]?['’]?(?P<year>(?:19|20)?\d\d)(?!\d)", _date_labels),
    # "report2024" has a year, but "X-2000" and "RT2020" are models.
    (rf"(?:(?<![a-z\d])(?<!\b[a-z]-)|(?<=[a-z]{{4}})){_YEAR}(?!\d)", _date_labels),
]
_PATTERNS = [(re.compile(pattern, re.IGNORECASE), read) for pattern, read in _FORMS]
_MAY_HAVE_A_PERIOD = re.compile(r"\d|quarter", re.IGNORECASE)


def find_periods(text: str) -> Iterator[Period]:
    if not _MAY_HAVE_A_PERIOD.search(text):
        return
    text = text.replace("_", " ")
    for pattern, read in _PATTERNS:
        for match in pattern.finditer(text):
            yield Period(match.start(), match.end(), frozenset(read(**match.groupdict())))
        text = pattern.sub(lambda match: "|" * len(match[0]), text)


def without_periods(text: str) -> str:
    """Return the text with bars in their place, so that the other words stay where they are."""
    for period in find_periods(text):
        text = text[: period.start] + "|" * (period.end - period.start) + text[period.end :]
    return text
