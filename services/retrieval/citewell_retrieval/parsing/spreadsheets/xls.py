"""Reads the appearance of sheets in Excel's older, binary format."""

import re
from io import StringIO

import xlrd

from citewell_retrieval.parsing.spreadsheets.appearance import Appearance
from citewell_retrieval.parsing.spreadsheets.number_formats import GENERAL, number_format_of

# The record that opens a chart: a BOF of 16 bytes, in BIFF8, for a chart's substream ([MS-XLS] 2.4.21).
_CHART_START = bytes.fromhex("0908 1000 0006 2000")
_PICTURE_START = rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)"
_TEXT_BOX_START = rb"\x5d\x00..\x15\x00\x12\x00\x06\x00"  # an Obj record whose FtCmo has the type Text
_UNREAD = {
    "the workbook's charts": re.compile(re.escape(_CHART_START)),
    "the workbook's text boxes": re.compile(_TEXT_BOX_START, re.DOTALL),
    "the workbook's pictures": re.compile(_PICTURE_START, re.DOTALL),
}
_BOLD_WEIGHT = 700


def appearance_in_xls(data: bytes) -> dict[str, Appearance]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=StringIO())
    formats = [
        number_format_of(style.format_key, book.format_map[style.format_key].format_str)
        for style in book.xf_list
    ]
    is_bold = [book.font_list[style.font_index].weight >= _BOLD_WEIGHT for style in book.xf_list]
    found = {}
    for sheet in book.sheets():
        appearance = found[sheet.name] = _hidden_parts(sheet)
        for index in range(sheet.nrows):
            cells = sheet.row(index)
            appearance.formats[index + 1] = [
                formats[each.xf_index] if each.ctype else GENERAL for each in cells
            ]
            if all(is_bold[each.xf_index] for each in cells if each.value != ""):
                appearance.bold_rows.add(index + 1)
            for column, cell in enumerate(cells):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    appearance.errors[index + 1, column] = xlrd.error_text_from_code.get(cell.value, "#N/A")
        for (index, column), note in sheet.cell_note_map.items():
            appearance.comments[index + 1, column] = note.text
    for name in book.name_map.get("_filterdatabase", ()):
        if name.result and name.result.kind == xlrd.oREF:
            sheet, top, bottom, _, _ = name.area2d()
            found[sheet.name].fold(range(top + 1, bottom + 1))
    if first := next(iter(found.values()), None):
        first.unread += (what for what, mark in _UNREAD.items() if mark.search(data))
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
