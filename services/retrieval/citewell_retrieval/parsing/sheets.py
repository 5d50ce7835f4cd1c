"""CSV files and workbooks."""

import csv
import datetime
import re
from collections import Counter
from io import BytesIO, StringIO
from itertools import islice

from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD, check_expansion
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.tables import sheet_sections
from citewell_retrieval.parsing.text import decode

_SEPARATORS = "\t;|,"  # on a tie the first wins, since commas also stand in numbers and prose
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?\n', re.IGNORECASE)

csv.field_size_limit(2**31 - 1)


def read_csv(file: File) -> Content:
    text = decode(file.data)
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _regularity(text, each))
    *rows, last = csv.reader(StringIO(f"{text}\nend"), delimiter=separator, skipinitialspace=True)
    if last != ["end"]:
        raise UnreadableFile(f"a quotation mark in row {len(rows) + 1} is never closed")
    return Content(sheet_sections(rows))


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows it splits into the same number of cells. Titles mislead `csv.Sniffer`."""
    rows = islice(csv.reader(StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True), 100)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def read_workbook(file: File) -> Content:
    check_expansion(file.data)
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(file.data))
    except PasswordError:
        raise UnreadableFile(NEEDS_PASSWORD) from None
    sections = []
    # Not even Excel's menus show a sheet that is very hidden.
    for name in (
        each.name for each in workbook.sheets_metadata if each.visible != SheetVisibleEnum.VeryHidden
    ):
        rows = workbook.get_sheet_by_name(name).to_python()
        sections += sheet_sections(([_shown(value) for value in row] for row in rows), (name,))
    return Content(sections)


def _shown(value: object) -> str:
    """A formula arrives as its saved value, or as empty text if it has none."""
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel keeps
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)
