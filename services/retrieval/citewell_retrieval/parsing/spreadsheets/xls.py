"""Reads the appearance of sheets in Excel's older, binary format."""

from io import StringIO

import xlrd

from citewell_retrieval.parsing.spreadsheets.appearance import Appearance
from citewell_retrieval.parsing.spreadsheets.number_formats import GENERAL, number_format_of

# The record that opens a chart: a BOF of 16 bytes, in BIFF8, for a chart's substream ([MS-XLS] 2.4.21).
_CHART_START = bytes.fromhex("0908 1000 0006 2000")


def appearance_in_xls(data: bytes) -> dict[str, Appearance]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=StringIO())
    formats = [
        number_format_of(style.format_key, book.format_map[style.format_key].format_str)
        for style in book.xf_list
    ]
    found = {}
    for sheet in book.sheets():
        appearance = found[sheet.name] = _hidden_parts(sheet)
        for index in range(sheet.nrows):
            cells = sheet.row(index)
            appearance.formats[index + 1] = [
                formats[each.xf_index] if each.ctype else GENERAL for each in cells
            ]
            for column, cell in enumerate(cells):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    appearance.errors[index + 1, column] = xlrd.error_text_from_code.get(cell.value, "#N/A")
        for (index, column), note in sheet.cell_note_map.items():
            appearance.comments[index + 1, column] = note.text
    for name in book.name_map.get("_filterdatabase", ()):
        if name.result and name.result.kind == xlrd.oREF:
            sheet, top, bottom, _, _ = name.area2d()
            found[sheet.name].fold(range(top + 1, bottom + 1))
    if found and _CHART_START in data:
        next(iter(found.values())).unread.append("the workbook's charts")
    return found


def _hidden_parts(sheet: xlrd.sheet.Sheet) -> Appearance:
    rows = {index + 1: row.outline_level for index, row in sheet.rowinfo_map.items() if row.hidden}
    return Appearance(
        hidden_rows={number for number, level in rows.items() if not level},
        hidden_columns={
            index for index, each in sheet.colinfo_map.items() if each.hidden and not each.outline_level
        },
        has_folded_rows=any(rows.values()),
    )
