"""Finds a spreadsheet's rows in text that Citewell 0.1.0 stored, until that document is read again.

That release wrote each sheet as one table of unformatted values. Nothing here may change, as the text can't.
"""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice

from citewell_retrieval.data.sheets.lines import Line, Role
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.rendering import cell_text, header_lines, row_line, single_line
from citewell_retrieval.parsing.spreadsheets.answers import AnswerForm
from citewell_retrieval.parsing.spreadsheets.cells import (
    Cells,
    NumberedRow,
    cell_at,
    filled,
    stored_text,
    unformatted,
)
from citewell_retrieval.parsing.spreadsheets.files import CSV_ENDINGS, csv_sheet, open_workbook
from citewell_retrieval.parsing.text import clean

_MAX_ROWS = 10_000
_FIRST_ROWS = 100
_ROWS_TO_FIND_HEADER = 20


def released_lines_in(ending: str, file: File, text: str) -> Iterator[Line]:
    """Raises `UnreadableFile` if a row is missing, since it can't be told whether that row was hidden."""
    position = 0
    for sheet, cells in _sheets(ending, file):
        rows, header, form = _rows_as_text(cells)
        columns = sorted(
            {column for _, row in rows[header:] for column, cell in enumerate(row) if cell.strip()}
        )
        for index, (number, row) in enumerate(rows):
            if form and index <= header:
                continue
            shown = [cell_at(row, column) for column in columns]
            if form:
                role, wording = Role.ROW, form.write(row).strip()
            elif index < header:
                role, wording = Role.PROSE, single_line(" ".join(row))
            elif index == header:
                role, wording = Role.HEADER, header_lines(list(map(cell_text, shown)))
            else:
                role, wording = Role.ROW, row_line(map(cell_text, shown))
            if (start := text.find(wording, position)) < 0:
                raise UnreadableFile("its edited passages don't match its rows; add the file again")
            position = start + len(wording)
            if form:
                every_column = range(columns[-1] + 1)
                padded = [cell_at(row, column) for column in every_column]
                yield Line(role, sheet, number, every_column, padded, start, position, form)
            else:
                yield Line(
                    role,
                    sheet,
                    number,
                    columns if index >= header else range(len(row)),
                    shown,
                    start,
                    position,
                )


def _rows_as_text(cells: Iterable[Cells]) -> tuple[list[NumberedRow], int, AnswerForm | None]:
    """Return the rows that were written, the index of their header, and their form if they are answers."""
    not_blank = ((number, list(map(unformatted, row))) for number, row in enumerate(cells, 1) if filled(row))
    rows = list(islice(not_blank, _MAX_ROWS + 1))
    widths = [len(filled(row)) for _, row in rows[:_ROWS_TO_FIND_HEADER]]
    header = next((index for index, width in enumerate(widths) if width > max(widths) / 2), 0)
    if len(rows) > header + 1 and (form := AnswerForm.of(rows[header][1])):
        return [*rows, *not_blank], header, form
    return rows[:_FIRST_ROWS] if len(rows) > _MAX_ROWS else rows, header, None


def _sheets(ending: str, file: File) -> Iterator[tuple[str, Iterable[Cells]]]:
    if ending in CSV_ENDINGS:
        yield "", csv_sheet(file).rows
        return
    workbook, listed = open_workbook(file)
    for name in (each.name for each in listed):
        sheet = workbook.get_sheet_by_name(name)
        rows = sheet.to_python(skip_empty_area=False)
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1] if top else ():
                if column < len(row) and isinstance(rows[top][column], str | date) and any(row):
                    row[column] = rows[top][column]
        yield clean(name), (list(map(stored_text, row)) for row in rows)
