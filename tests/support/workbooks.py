"""Workbooks for tests, and what search and SQL read from them."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import xlsxwriter

from citewell.codec import to_json
from citewell.v1.tables_pb2 import Table
from citewell_retrieval.data import engine
from citewell_retrieval.data.rows import Statement
from citewell_retrieval.data.sheets.loading import load
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing import blocks
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.rendering import render


@dataclass
class Queryable:
    table: Table
    rows: list[list]

    @property
    def names(self):
        return [column.name for column in self.table.columns]


def text_in(content, ending="xlsx"):
    return render(read(ending, File(content)).blocks).text


def searched(content, ending="xlsx"):
    """Return the cells of each table that search sees, with the header first."""
    tables = (each for each in read(ending, File(content)).blocks if isinstance(each, blocks.Table))
    return [[list(row.cells) for row in (table.header, *table.rows)] for table in tables]


def queried(content, ending="xlsx", settled=None, text=None):
    tables, warnings = load(ending, File(content), settled or {}, text or EditedText())
    assert warnings == []
    found = []
    for table, parquet in tables:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "table")
            path.write_bytes(parquet)
            rows = engine.run(Statement(['FROM "sheet 0"'], []), {0: path}, {}, 1000)
        found.append(Queryable(table, to_json(rows.as_result())["rows"]))
    return found


def xlsx(rows, finish=lambda book, sheet: None):
    """A cell is a value, or a value with its number format."""
    file = BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("Data")
        for index, row in enumerate(rows):
            for column, cell in enumerate(row):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(index, column, value, book.add_format({"num_format": code}))
        finish(book, sheet)
    return file.getvalue()


def ods(table):
    """`table` is the XML within the sheet's element."""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    base = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{base}:{name}:1.0"' for name in ("office", "table", "text"))
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr(
            "META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{base}:manifest:1.0"/>'
        )
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()
