"""Reads CSV files and workbooks into sheets of cells."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from functools import lru_cache
from io import BytesIO, StringIO
from itertools import chain, islice, repeat
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, PasswordError, SheetMetadata, SheetTypeEnum, SheetVisibleEnum

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD, check_expansion
from citewell_retrieval.parsing.blocks import Block
from citewell_retrieval.parsing.charts import chart_blocks
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.spreadsheets.appearance import Appearance
from citewell_retrieval.parsing.spreadsheets.cells import Cells, cell_of, displayed
from citewell_retrieval.parsing.spreadsheets.number_formats import GENERAL
from citewell_retrieval.parsing.spreadsheets.ods import appearance_in_ods
from citewell_retrieval.parsing.spreadsheets.xls import appearance_in_xls
from citewell_retrieval.parsing.spreadsheets.xlsx import appearance_in_xlsx, place_of
from citewell_retrieval.parsing.text import clean, decode

CSV_ENDINGS = ("csv", "tsv")

_SEPARATORS = "\t;|,"  # on a tie the first wins, since commas also stand in numbers and prose
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?\n', re.IGNORECASE)
_OPENING_FENCE = re.compile(r"\A\s*```\w* *(?=\n)")  # of Markdown, as when the file was copied from a chat
_REFERENCE = re.compile(r"'?(.+?)'?!([$A-Z]+\d+)(?::([$A-Z]+\d+))?")
_ISO_DURATION = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Iterator[Cells]  # from the first, blank ones included
    separator: str = ""
    is_hidden: bool = False
    appearance: Appearance = field(default_factory=Appearance)
    charts: Sequence[list[Block]] = ()

    @property
    def heading(self) -> str:
        return f"{self.name} (hidden sheet)" if self.is_hidden else self.name


def sheets_in(ending: str, file: File) -> Iterable[Sheet]:
    return [csv_sheet(file)] if ending in CSV_ENDINGS else workbook_sheets(file)


def csv_sheet(file: File) -> Sheet:
    text = decode(file.data)
    if fence := _OPENING_FENCE.match(text):
        text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _regularity(text, each))

    def rows() -> Iterator[Cells]:
        lines = chain(StringIO(f"{text}\n"), ["end"])
        last: Cells = []
        number = 0
        for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
            if number > 1:
                yield last
            last = row
        if last != ["end"]:
            raise UnreadableFile(f"a quotation mark in row {number} is never closed")

    return Sheet("", rows(), separator)


def _regularity(text: str, separator: str) -> int:
    """Count the first rows that it splits into the same number of cells. Titles mislead `csv.Sniffer`."""
    rows = islice(csv.reader(StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True), 100)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def open_workbook(file: File) -> tuple[CalamineWorkbook, list[SheetMetadata]]:
    """Also list its sheets, but for very hidden ones, which not even Excel's menus show."""
    check_expansion(file.data)
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(file.data))
    except PasswordError:
        raise UnreadableFile(NEEDS_PASSWORD) from None
    return workbook, [
        each for each in workbook.sheets_metadata if each.visible != SheetVisibleEnum.VeryHidden
    ]


def workbook_sheets(file: File) -> Iterator[Sheet]:
    workbook, listed = open_workbook(file)
    found = _appearances(file.data)
    appearances = {each.name: found.get(each.name) or _unknown_appearance(each) for each in listed}

    def rows_of(name: str) -> Iterator[Cells]:
        sheet = workbook.get_sheet_by_name(name)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            appearances[name].merges[top + 1, left] = (bottom + 1, right)
        yield from _cells(sheet.to_python(skip_empty_area=False), appearances[name])

    @lru_cache(maxsize=1)
    def all_rows_of(name: str) -> list[Cells]:
        return list(rows_of(name)) if name in appearances else []

    def cells_at(reference: str) -> Cells:
        """Give a chart the cells of a range such as `Sales!$B$2:$B$9`."""
        if not (parts := _REFERENCE.fullmatch(reference)):
            return []
        top, left = place_of(parts[2])
        bottom, right = place_of(parts[3] or parts[2])
        rows = all_rows_of(parts[1].replace("''", "'"))[top - 1 : bottom]
        return [displayed(cell) for row in rows for cell in row[left : right + 1]]

    for metadata in listed:
        appearance = appearances[metadata.name]
        yield Sheet(
            clean(metadata.name),
            rows_of(metadata.name),
            is_hidden=metadata.visible == SheetVisibleEnum.Hidden,
            appearance=appearance,
            charts=[chart_blocks(chart, cells_at) for chart in appearance.charts],
        )


def _unknown_appearance(sheet: SheetMetadata) -> Appearance:
    is_chart = sheet.typ == SheetTypeEnum.ChartSheet
    return Appearance(unread=["the chart" if is_chart else "number formats and hidden rows"])


def _appearances(data: bytes) -> dict[str, Appearance]:
    """Go by the content, since a workbook often has the ending of another format."""
    try:
        if not data.startswith(b"PK"):  # `is_zipfile` would find the zipped theme within an xls file
            return appearance_in_xls(data)
        archive = ZipFile(BytesIO(data))
        return (
            appearance_in_ods(archive) if "content.xml" in archive.namelist() else appearance_in_xlsx(archive)
        )
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001 - each parser has its own errors; the values are still read, with a warning
        return {}


def _cells(values: Sequence[list[Any]], appearance: Appearance) -> Iterator[Cells]:
    for (number, column), text in (appearance.own_texts | appearance.errors).items():
        if number <= len(values) and column < len(values[number - 1]):
            values[number - 1][column] = text
    _read_durations(values)
    merged_labels = _merged_labels(values, appearance)
    for number, row in enumerate(values, 1):
        formats = chain(appearance.formats.get(number, ()), repeat(GENERAL))
        cells = list(map(cell_of, row, formats))
        for column, label in merged_labels.get(number, ()):
            cells[column] = label
        yield cells


def _read_durations(values: Sequence[list[Any]]) -> None:
    """In a column with durations, 7:30 is one too, not a time of day. OpenDocument's long ones are text."""
    columns = set()
    for row in values:
        for column, value in enumerate(row):
            if type(value) is str and value[:2] in ("PT", "-P") and (parts := _ISO_DURATION.fullmatch(value)):
                length = timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
                row[column] = -length if parts[1] else length
                columns.add(column)
            elif type(value) is timedelta:
                columns.add(column)
    for column in columns:
        for row in values:
            if isinstance(clock := row[column], time):
                row[column] = timedelta(hours=clock.hour, minutes=clock.minute, seconds=clock.second)


def _merged_labels(values: Sequence[list[Any]], appearance: Appearance) -> dict[int, list[tuple[int, str]]]:
    """A label holds for each row that it spans. An amount would be counted again, and a title too."""
    labels = defaultdict(list)
    for (top, column), (bottom, _) in appearance.merges.items():
        if 1 < top <= len(values) and column < len(values[top - 1]):
            value = values[top - 1][column]
            formats = appearance.formats.get(top, ())
            label = cell_of(value, formats[column] if column < len(formats) else GENERAL)
            for number, row in enumerate(values[top:bottom], top + 1):
                if isinstance(value, str | date) and any(row):
                    labels[number].append((column, label))
    return labels
