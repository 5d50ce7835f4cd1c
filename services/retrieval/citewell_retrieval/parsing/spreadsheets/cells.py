"""A cell is a string that holds its value for SQL. `displayed` gives what a person sees of it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from time import strptime

from xlrd import colname

from citewell_retrieval.parsing.spreadsheets.number_formats import GENERAL, PERCENT_POINTS, NumberFormat
from citewell_retrieval.parsing.text import clean

Cells = list[str]
NumberedRow = tuple[int, Cells]  # a row after its number in the sheet, counted from 1

# Goes before a workbook's numbers, which no one has typed. No text has it, since it is a control character.
NATIVE_NUMBER = "\x01"

_HOUR = timedelta(hours=1)
_DURATION = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_NUMBER = re.compile(r"-?\d+(,\d{3})*(\.\d+)?")
_DATE_PATTERNS = (
    *(
        f"{day}{mark}{year}"
        for mark in "/-."
        for day in (f"%d{mark}%m", f"%m{mark}%d")
        for year in ("%y", "%Y")
    ),
    *("%b-%y", "%b %y", "%b %Y", "%B %Y", "%m/%Y", "%Y-%m", "%A, %B %d, %Y"),
)


class FormattedCell(str):
    """A workbook's cell that is displayed otherwise than it is stored."""

    __slots__ = ("number_format", "value")
    number_format: NumberFormat
    value: object


def cell_of(value: object, number_format: NumberFormat = GENERAL) -> str:
    """A duration becomes a number of hours, so that it can be summed."""
    if isinstance(value, str) or (number_format is GENERAL and not isinstance(value, timedelta)):
        return stored_text(value)
    if isinstance(value, timedelta):
        text = stored_text(value / _HOUR)
    elif number_format.is_code:
        text = number_format.apply(value) or stored_text(value)
    else:
        text = stored_text(value)
    cell = FormattedCell(text)
    cell.value = value
    cell.number_format = number_format
    return cell


def stored_text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{NATIVE_NUMBER}{value:.15g}"  # as many digits as Excel keeps
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = clean(str(value)) if value != "" else ""
    return text if text.strip() else ""


def displayed(cell: str) -> str:
    if isinstance(cell, FormattedCell) and (text := cell.number_format.apply(cell.value)) is not None:
        return clean(text)
    return unformatted(cell)


def unformatted(cell: str) -> str:
    return (stored_text(cell.value) if isinstance(cell, FormattedCell) else cell).lstrip(NATIVE_NUMBER)


def unit_of(cell: FormattedCell) -> str:
    if isinstance(cell.value, timedelta):
        return "hours"
    return "" if isinstance(cell.value, date | time) else cell.number_format.unit


def retyped(text: str, example: FormattedCell) -> str:
    """Read an editor's text as it is meant among cells that are displayed like the example."""
    if isinstance(example.value, timedelta) and (parts := _DURATION.fullmatch(text)):
        hours, minutes, seconds = (int(part or 0) for part in parts.groups())
        if not parts[3] and "h" not in (example.number_format.code or "h").lower():
            return cell_of(timedelta(minutes=hours, seconds=minutes))
        return cell_of(timedelta(hours=hours, minutes=minutes, seconds=seconds))
    if isinstance(example.value, date):
        for pattern in _DATE_PATTERNS:
            with suppress(ValueError):
                if strptime(displayed(example), pattern).tm_mon == example.value.month:
                    return date(*strptime(text, pattern)[:3]).isoformat()
        return text
    number_format = example.number_format
    bare = text.replace(number_format.unit.replace(PERCENT_POINTS, "%"), "").strip()
    if (
        number_format.code
        and number_format.unit != "%"
        and not number_format.is_code
        and _NUMBER.fullmatch(bare)
    ):
        return stored_text(float(bare.replace(",", "")) * number_format.scale)
    return text


def filled(row: Iterable[str]) -> Cells:
    return [text for cell in row if (text := cell.strip())]


def cell_at(row: Cells, column: int) -> str:
    return row[column] if column < len(row) else ""


def address(row_number: int, column: int) -> str:
    """Name a cell as spreadsheets do. Columns are counted from 0, so (3, 1) is B3."""
    return f"{colname(column)}{row_number}"
