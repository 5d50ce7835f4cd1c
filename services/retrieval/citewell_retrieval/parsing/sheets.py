"""CSV files and workbooks."""

import csv
import datetime
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import chain, islice

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD, check_expansion
from citewell_retrieval.parsing.blocks import Block, Heading
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.tables import SheetForm, sheet_blocks
from citewell_retrieval.parsing.text import clean, decode

_SEPARATORS = "\t;|,"  # on a tie the first wins, since commas also stand in numbers and prose
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?\n', re.IGNORECASE)

# Goes before a workbook's numbers, which no one has typed. No text has it, since it is a control character.
NATIVE_NUMBER = "\x01"
# The rows of a longer sheet are for queries. As passages they would take hours to embed, and drown the rest.
_MOST_ROWS_AS_TEXT, _FIRST_ROWS = 10_000, 100

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Iterator[list[str]]
    separator: str = ""


def sheets_in(ending: str, file: File) -> Iterable[Sheet]:
    return [_csv_sheet(file)] if ending in ("csv", "tsv") else _workbook_sheets(file)


def first_rows(ending: str, file: File, most: int) -> list[tuple[int, list[str]]]:
    """Those of the first sheet that are not blank, each after its number."""
    try:
        numbered = enumerate(next(iter(sheets_in(ending, file))).rows, 1)
    except (CalamineError, StopIteration):
        raise UnreadableFile("it is damaged, or no workbook") from None
    filled = ((number, without_marks(row)) for number, row in numbered if "".join(row).strip())
    if len(rows := list(islice(filled, most + 1))) > most:
        raise UnreadableFile(f"it has more than {most:,} rows")
    return rows


def read_csv(file: File) -> Content:
    return _as_text([_csv_sheet(file)])


def read_workbook(file: File) -> Content:
    return _as_text(_workbook_sheets(file))


def without_marks(row: Iterable[str]) -> list[str]:
    return [cell.lstrip(NATIVE_NUMBER) for cell in row]


def rows_for_passages(sheet: Sheet) -> tuple[list[tuple[int, list[str]]], bool]:
    """Return the rows that become text, each after its number, and whether they are all that it has."""
    filled = ((number, row) for number, row in enumerate(sheet.rows, 1) if "".join(row).strip())
    rows = list(islice(filled, _MOST_ROWS_AS_TEXT + 1))
    first = rows[:_FIRST_ROWS]
    if len(rows) > _MOST_ROWS_AS_TEXT and not SheetForm.of([row for _, row in first]).question_and_answer:
        return first, False
    return [*rows, *filled], True


def _as_text(sheets: Iterable[Sheet]) -> Content:
    blocks: list[Block] = []
    warnings = []
    for sheet in sheets:
        rows, is_whole = rows_for_passages(sheet)
        if rows:
            blocks += [Heading(sheet.name), *sheet_blocks(without_marks(row) for _, row in rows)]
        if not is_whole:
            warnings.append(
                f"{sheet.name or 'it'} has over {_MOST_ROWS_AS_TEXT:,} rows, so searches find only the first "
                f"{_FIRST_ROWS}; queries read them all"
            )
    return Content(blocks, warnings=tuple(warnings))


def _csv_sheet(file: File) -> Sheet:
    text = decode(file.data)
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _regularity(text, each))

    def rows() -> Iterator[list[str]]:
        lines = chain(StringIO(f"{text}\n"), ["end"])
        last: list[str] = []
        number = 0
        for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
            if number > 1:
                yield last
            last = row
        if last != ["end"]:
            raise UnreadableFile(f"a quotation mark in row {number} is never closed")

    return Sheet("", rows(), separator)


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows it splits into the same number of cells. Titles mislead `csv.Sniffer`."""
    rows = islice(csv.reader(StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True), 100)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _workbook_sheets(file: File) -> Iterator[Sheet]:
    check_expansion(file.data)
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(file.data))
    except PasswordError:
        raise UnreadableFile(NEEDS_PASSWORD) from None
    # Not even Excel's menus show a sheet that is very hidden.
    for name in (
        each.name for each in workbook.sheets_metadata if each.visible != SheetVisibleEnum.VeryHidden
    ):
        rows = (sheet := workbook.get_sheet_by_name(name)).to_python(skip_empty_area=False)
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
            # A label holds for each row that it spans. An amount would be counted again, and a heading too.
            for row in rows[top + 1 : bottom + 1] if top else ():
                if column < len(row) and isinstance(rows[top][column], str | datetime.date) and any(row):
                    row[column] = rows[top][column]
        yield Sheet(clean(name), ([_shown(value) for value in row] for row in rows))


def _shown(value: object) -> str:
    """A formula arrives as its saved value, or as empty text if it has none."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{NATIVE_NUMBER}{value:.15g}"  # as many digits as Excel keeps
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return clean(str(value))
