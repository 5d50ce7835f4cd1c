"""CSV files and workbooks. The package `spreadsheets` reads them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from python_calamine import CalamineError

from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.spreadsheets.cells import NumberedRow, filled, unformatted
from citewell_retrieval.parsing.spreadsheets.files import Sheet, csv_sheet, sheets_in, workbook_sheets
from citewell_retrieval.parsing.spreadsheets.writing import write_sheets


def read_csv(file: File) -> Content:
    return _content([csv_sheet(file)])


def read_workbook(file: File) -> Content:
    """The pictures' text comes last, so that the rows can be found in the text again without OCR."""
    sheets = list(workbook_sheets(file))
    content = _content(sheets)
    if not any(sheet.appearance.pictures for sheet in sheets):
        return content
    # The OCR code takes time and memory to import, and most spreadsheets don't need it.
    from citewell_retrieval.parsing.spreadsheets.pictures import read_pictures

    pictures = read_pictures(file, sheets)
    return replace(
        content, blocks=content.blocks + pictures.blocks, warnings=content.warnings + pictures.warnings
    )


def first_rows(ending: str, file: File, most: int) -> list[NumberedRow]:
    """Return the first sheet's rows that are not blank, with their values unformatted."""
    try:
        numbered = enumerate(next(iter(sheets_in(ending, file))).rows, 1)
    except (CalamineError, StopIteration):
        raise UnreadableFile("it is damaged, or no workbook") from None
    not_blank = ((number, list(map(unformatted, row))) for number, row in numbered if filled(row))
    if len(rows := list(islice(not_blank, most + 1))) > most:
        raise UnreadableFile(f"it has more than {most:,} rows")
    return rows


def _content(sheets: Iterable[Sheet]) -> Content:
    written = write_sheets(sheets)
    return Content(
        written.blocks,
        warnings=tuple(written.warnings),
        opens_with_title=False,
        row_blocks=written.row_blocks,
    )
