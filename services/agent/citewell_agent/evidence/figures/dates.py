"""Finds the dates, years, times and weekdays in a text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from babel.dates import get_day_names, get_month_names

from citewell_agent.evidence.figures.units import SCALE, UNIT

_LANGUAGES = "nl", "pt", "it", "es", "fr", "de", "en"  # where a word is in two, the later one counts
_MONTHS = {
    name.casefold(): month
    for each in _LANGUAGES
    for month, name in get_month_names("wide", locale=each).items()
}
_SHORT_MONTHS = {
    name.casefold().rstrip("."): month
    for each in _LANGUAGES
    for month, name in get_month_names("abbreviated", locale=each).items()
}
_WEEKDAYS = {
    name.casefold().removesuffix("-feira") + plural: day
    for each in _LANGUAGES
    for day, name in get_day_names("wide", locale=each).items()
    for plural in ("", "s")
    if each != "pt" or day > 4  # its working days are also ordinals
}
_SHORT_WEEKDAYS = {"Mon": 0, "Tue": 1, "Tues": 1, "Wed": 2, "Thu": 3, "Thur": 3, "Thurs": 3, "Fri": 4}
_ALSO_VERBS = "may", "march", "mar", "set", "out", "ago", "gen", "mag", "mars", "august"

_WORD = re.compile(r"[^\W\d_]{3,10}\b")
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_TH = r"(?:st|nd|rd|th|er|º|\.)?"
_TO = r" ?(?:[-–]|to|and|bis|through) ?"
_DAYS_BEFORE = re.compile(
    rf"(?<![\w.,:$€£])(?:(?P<first>{_DAY}){_TH}{_TO})?(?P<day>{_DAY}){_TH}(?: of | de |[ \xa0-])?$"
)
_DAYS_AFTER = re.compile(
    rf"\.?[ \xa0](?:the )?(?P<day>{_DAY})(?:st|nd|rd|th)?(?:{_TO}(?P<last>{_DAY})(?:st|nd|rd|th)?)?"
    rf"\b(?![.,:]\d(?!\d{{3}}\b)|,000|[ -]?(?i:{UNIT}|{SCALE}|[ap]\.?m)(?![a-z]))"
)
_YEAR_AFTER = re.compile(r"\.?(?:, ?| of | de |[ \xa0-])((?:1\d|2[01])\d\d)\b(?![.,]\d)")
_BEFORE_A_MONTH = re.compile(
    r"(?i)(?:\b(?:in|since|until|till|by|from|to|of|for|and|through|during|early|late|mid|last|next|this|every"
    r"|between|im|seit|bis|ab|en|em)[ -]|(?:^|\|) ?)\**$"
)
_A_SURNAME_FOLLOWS = re.compile(r" [A-Za-z]")
_NUMERIC = re.compile(
    r"""(?x)(?<![\d.,/-])(?=\d)(?:
      (?P<year>[12]\d{3})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)
    | (?P<first>\d\d?)(?P<between>[-/.])(?P<second>\d\d?)(?P=between)(?P<last>[12]\d{3}|\d\d)\b(?![.,/-]\d)
    | (?P<year_of_month>(?:19|20)\d\d)-(?P<month_of_year>0[1-9]|1[0-2])\b(?![,.]\d)
    | (?P<month_first>0[1-9]|1[0-2])/(?P<year_last>(?:19|20)\d\d)\b
    | (?:(?P<cjk_year>\d{4})[ ]?年[ ]?)?(?P<cjk_month>\d\d?)[ ]?月(?:[ ]?(?P<cjk_day>\d\d?)[ ]?[日号])?
    )"""
)
_HALF_OF_DAY = r"[ \u202f]?(?i:[ap])\.?(?i:m)\b"
_TIME = re.compile(
    rf"""(?x)(?<![\d.,:$€£])(?=\d)(?P<hour>[01]?\d|2[0-4])(?:
      (?::|h(?=\d)|\.(?=\d\d(?:{_HALF_OF_DAY}|[ ]Uhr)))(?P<minute>[0-5]\d)(?::\d\d(?:\.\d+)?)?(?!\d)Z?
      | (?={_HALF_OF_DAY}|[ ](?:Uhr|o['’]clock)|[ ]?(?:[-–]|to|and)[ ]?\d\d?(?::\d\d)?{_HALF_OF_DAY})
    )(?P<half>{_HALF_OF_DAY})?
    | \b(?P<word>[Nn]oon|[Mm]idday|[Mm]idnight)\b"""
)
_CJK_WEEKDAY = re.compile("(?:星期|(?<![\\d一两])周)([一二三四五六日天])")
_MINUTES_IN_HALF_A_DAY = 720


class Moment(NamedTuple):
    """As much of a date or time as was written."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None  # Monday is 0
    minute: int | None = None  # of the day


@dataclass(frozen=True)
class Date:
    start: int
    end: int
    readings: tuple[Moment, ...]  # `03/04/2024` has two, and so has `9:30`

    @property
    def kind(self) -> str:
        """The name of its finest part."""
        first = self.readings[0]
        return next(
            name for name in ("minute", "day", "month", "year", "weekday") if getattr(first, name) is not None
        )


def dates_in(text: str) -> list[Date]:
    """Return all but the years that stand alone, which only their context tells from amounts."""
    finders: list[Callable[[str], Iterator[Date]]] = [_in_digits, _times, _with_names]
    found = sorted(
        (date for find in finders for date in find(text)), key=lambda date: (date.start, -date.end)
    )
    kept: list[Date] = []
    for date in found:
        if not kept or date.start >= kept[-1].end:
            kept.append(date)
    return kept


def months_named_in(text: str) -> set[int]:
    """Return the months whose names a text has, even where they might be a person's."""
    return {
        _MONTHS[word.casefold()]
        for word in _WORD.findall(text)
        if word.istitle() and word.casefold() in _MONTHS
    }


def _in_digits(text: str) -> Iterator[Date]:
    for match in _NUMERIC.finditer(text):
        parts = {name: int(part) for name, part in match.groupdict().items() if part and part.isdecimal()}
        if "last" in parts:
            years = [parts["last"]] if parts["last"] > 99 else [2000 + parts["last"], 1900 + parts["last"]]
            orders = (parts["second"], parts["first"]), (parts["first"], parts["second"])
            readings = [Moment(year, *order) for year in years for order in orders]
        else:
            readings = [Moment(*(_part_named(parts, names) for names in _GROUPS_OF_PARTS))]
        if possible := tuple(each for each in readings if _is_possible(each)):
            yield Date(*match.span(), possible)


_GROUPS_OF_PARTS = (
    ("year", "year_of_month", "year_last", "cjk_year"),
    ("month", "month_of_year", "month_first", "cjk_month"),
    ("day", "cjk_day"),
)


def _part_named(parts: dict[str, int], names: tuple[str, ...]) -> int | None:
    return next((parts[name] for name in names if name in parts), None)


def _is_possible(moment: Moment) -> bool:
    return 1 <= (moment.month or 0) <= 12 and (moment.day is None or 1 <= moment.day <= 31)


def _times(text: str) -> Iterator[Date]:
    for match in _TIME.finditer(text):
        if match["word"]:
            minutes = [0 if match["word"].endswith("night") else _MINUTES_IN_HALF_A_DAY]
        else:
            minutes = _minutes_of(match["hour"], int(match["minute"] or 0), match["half"] or "")
        yield Date(*match.span(), tuple(Moment(minute=each) for each in minutes))


def _minutes_of(hour: str, minute: int, half: str) -> list[int]:
    morning = int(hour) % 12 * 60 + minute
    afternoon = morning + _MINUTES_IN_HALF_A_DAY
    if half:
        return [afternoon if "p" in half.lower() else morning]
    if hour.startswith("0") or int(hour) > 12:
        return [int(hour) % 24 * 60 + minute]
    return [morning, afternoon]


def _with_names(text: str) -> Iterator[Date]:
    for word in _WORD.finditer(text):
        name = word[0].casefold()
        if word.start() and text[word.start() - 1].isalpha():
            continue
        if month := _MONTHS.get(name) or _SHORT_MONTHS.get(name):
            yield from _around_month(text, word, month)
        elif (weekday := _WEEKDAYS.get(name, _SHORT_WEEKDAYS.get(word[0]))) is not None:
            yield Date(*word.span(), (Moment(weekday=weekday),))
    for match in _CJK_WEEKDAY.finditer(text):
        yield Date(*match.span(), (Moment(weekday=min("一二三四五六日天".index(match[1]), 6)),))


def _around_month(text: str, word: re.Match[str], month: int) -> Iterator[Date]:
    before = _DAYS_BEFORE.search(text, max(0, word.start() - 24), word.start())
    after = _DAYS_AFTER.match(text, word.end())
    if before and after and _YEAR_AFTER.match(text, after.end()):  # as in `Note 5 March 3, 2024`
        before = None
    days = before or after
    end = after.end() if after and not before else word.end()
    year = _YEAR_AFTER.match(text, end)
    is_doubtful = word[0] in _ALSO_VERBS or (word[0].islower() and word[0] not in _MONTHS)
    if is_doubtful and not (days and year) and not (word[0] == "mars" and (days or year)):
        return
    if not days and not year and not _is_month_alone(text, word):
        return
    moment = Moment(int(year[1]) if year else None, month)
    date = Date(before.start() if before else word.start(), year.end() if year else end, (moment,))
    if not days:
        yield date
        return
    # Each end of `3-5 March` is a date.
    groups = [name for name in ("first", "day", "last") if days.groupdict().get(name)]
    bounds = [date.start, *(days.start(name) for name in groups[1:]), date.end]
    for name, start, stop in zip(groups, bounds, bounds[1:], strict=False):
        last = stop if stop == date.end else days.end(name)
        yield replace(date, start=start, end=last, readings=(moment._replace(day=int(days[name])),))


def _is_month_alone(text: str, word: re.Match[str]) -> bool:
    """Tell `in April` from `April Jones` and `May I`."""
    before = _BEFORE_A_MONTH.search(text, max(0, word.start() - 12), word.start())
    if not before:
        return False
    following = _A_SURNAME_FOLLOWS.match(text, word.end())
    if not before[0].strip("| *"):
        return not following
    return word[0].casefold() in _MONTHS and not (following and following[0].isupper())
