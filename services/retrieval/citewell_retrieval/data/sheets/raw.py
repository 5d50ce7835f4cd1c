"""The table `raw`: a sheet's table as text, with each row's number in the sheet as `n`."""

import csv
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb

from citewell_retrieval.data.sheets.edits import Effect, RowEdit
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.spreadsheets.cells import FormattedCell, NumberedRow, retyped, unit_of
from citewell_retrieval.parsing.spreadsheets.layout import SheetTable

AMONG = "n IN (SELECT unnest(CAST(? AS INTEGER[])))"

_NARROW = "0123456789.,-%/:"
_WIDE = "".join(chr(ord(each) + 0xFEE0) for each in _NARROW)


@dataclass
class ColumnFormats:
    """How a workbook displays the cells of a column."""

    rows_by_unit: dict[str, "array[int]"] = field(default_factory=lambda: defaultdict(lambda: array("l")))
    example: FormattedCell | None = None

    def add(self, number: int, cell: FormattedCell) -> None:
        if unit := unit_of(cell):
            self.rows_by_unit[unit].append(number)
        # A date such as 3/3/31 would not show which comes first.
        if self.example is None or (isinstance(day := self.example.value, date) and day.day == day.month):
            self.example = cell


@dataclass(frozen=True)
class Applied:
    edited: set[int]  # the rows that were changed or added
    removed: list[int]
    lost_title: bool
    has_unreadable_edit: bool


@dataclass
class RawTable:
    database: duckdb.DuckDBPyConnection
    table: SheetTable
    path: Path  # of a scratch file
    formats: dict[str, ColumnFormats] = field(default_factory=lambda: defaultdict(ColumnFormats))  # by cell

    @property
    def cells(self) -> list[str]:
        """Name the table's columns of text."""
        return [f"c{column}" for column in range(self.table.width)]

    def fill(self, *, has_formats: bool) -> None:
        self._create("raw", self._with_formats_noted() if has_formats else self.table.rows)

    def apply(self, edits: Sequence[RowEdit]) -> Applied:
        """Apply those of a sheet's edits that concern this table. Added rows go at its end."""
        columns = self.table.columns
        edits = [edit for edit in edits if any(column in columns for column in edit.line.columns)]
        found = self.database.execute(f"FROM raw WHERE {AMONG}", [[edit.line.number for edit in edits]])
        old_rows = {number: cells for number, *cells in found.fetchall()}
        [(last,)] = self.database.execute("SELECT coalesce(max(n), 0) FROM raw").fetchall()
        own = {*old_rows, *(number for number, _ in self.table.head.rows)}

        new_rows: dict[int, list[str]] = {}
        for edit in (each for each in edits if each.line.number in own):
            if edit.effect is Effect.CHANGED and edit.line.number in old_rows:
                new_rows[edit.line.number] = self._edited(old_rows[edit.line.number], edit)
            elif edit.effect is Effect.ADDED and any(row := self._edited([""] * len(columns), edit)):
                last += 1
                new_rows[last] = row
        removed = {edit.line.number for edit in edits if edit.effect is Effect.REMOVED}
        self._create("edited", new_rows.items())
        self.database.execute(f"DELETE FROM raw WHERE {AMONG}", [[*removed, *new_rows]])
        self.database.execute("INSERT INTO raw FROM edited")
        return Applied(
            edited=set(new_rows),
            removed=sorted(removed.intersection(old_rows)),
            lost_title=any(
                edit.line.number == number for edit in edits for number, _ in self.table.head.titles
            ),
            has_unreadable_edit=any(
                each.effect is Effect.UNREADABLE and each.line.number in own for each in edits
            ),
        )

    def _edited(self, old_row: Sequence[str | None], edit: RowEdit) -> list[str]:
        row = []
        for column, (cell, old) in enumerate(zip(self.cells, old_row, strict=True), self.table.left):
            text = edit.cells.get(column)
            example = self.formats[cell].example
            if text is None:
                row.append(old or "")
            else:
                row.append(retyped(text, example) if example else text)
        return row

    def _with_formats_noted(self) -> Iterator[NumberedRow]:
        formats = [self.formats[cell] for cell in self.cells]
        for number, row in self.table.rows:
            for column, cell in zip(formats, row, strict=False):
                if isinstance(cell, FormattedCell):
                    column.add(number, cell)
            yield number, row

    def _create(self, name: str, rows: Iterable[NumberedRow]) -> None:
        with self.path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["n", *self.cells])
            writer.writerows(_of_width(rows, self.table.width))
        trimmed = ", ".join(f"{_plain(cell)} AS {cell}" for cell in self.cells)
        self.database.execute(
            f"""CREATE TABLE {name} AS SELECT n, {trimmed} FROM read_csv(
                ?, columns = ?, header = true, auto_detect = false, escape = '"',
                max_line_size = 16000000
            )""",
            [str(self.path), {"n": "INTEGER", **dict.fromkeys(self.cells, "VARCHAR")}],
        )


def _of_width(rows: Iterable[NumberedRow], width: int) -> Iterator[list[object]]:
    for number, row in rows:
        if len(row) == width:
            yield [number, *row]
        elif "".join(row[width:]).strip():
            raise UnreadableFile(f"row {number} has more cells than the header")
        else:
            yield [number, *row[:width], *[""] * (width - len(row))]


def _plain(cell: str) -> str:
    """Trim a cell, and make wide digits narrow. Each is slow, so a pattern asks first."""
    return rf"""nullif(CASE
        WHEN regexp_full_match({cell}, '[{_WIDE}]+') THEN translate({cell}, '{_WIDE}', '{_NARROW}')
        WHEN regexp_matches({cell}, '^\s') OR regexp_matches({cell}, '\s$')
            THEN trim({cell}, E' \t\n')
        ELSE {cell}
    END, '')"""
