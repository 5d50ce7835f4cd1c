"""Turns a spreadsheet's sheets into typed tables, each in a Parquet file."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from citewell.v1.tables_pb2 import (
    READING_DECIMAL_POINT,
    READING_DROP_TOTALS,
    READING_KEEP_TOTALS,
    READING_UNSPECIFIED,
    Doubt,
    Reading,
    Table,
)
from citewell_common.text import cut
from citewell_retrieval.data import engine
from citewell_retrieval.data.names import distinct, quoted, sql_name
from citewell_retrieval.data.profiles import profile
from citewell_retrieval.data.sheets.columns import Choice, Columns
from citewell_retrieval.data.sheets.edits import RowChanges, row_changes
from citewell_retrieval.data.sheets.layout import Layout, find_table
from citewell_retrieval.data.sheets.totals import Totals, check_candidates, check_edited, mark_candidates
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.sheets import NATIVE_NUMBER, Sheet, sheets_in

Settled = Mapping[str, Mapping[str, Reading.ValueType]]  # by sheet and column; totals have no column

_NO_EDITS = EditedText()
_NARROW = "0123456789.,-%/:"
_WIDE = "".join(chr(ord(each) + 0xFEE0) for each in _NARROW)


def load(
    ending: str, file: File, settled: Settled, text: EditedText = _NO_EDITS
) -> tuple[list[tuple[Table, bytes]], list[str]]:
    """The tables have no names yet."""
    tables, warnings = [], []
    changes = row_changes(ending, file, text)
    for sheet in sheets_in(ending, file):
        try:
            with TemporaryDirectory() as scratch, engine.opened(scratch) as database:
                if table := _load(
                    database, sheet, settled.get(sheet.name, {}), changes.get(sheet.name), Path(scratch)
                ):
                    tables.append((table, Path(scratch, "table").read_bytes()))
        except (UnreadableFile, duckdb.Error) as error:
            what = f"the sheet {sheet.name}" if sheet.name else "it"
            warnings.append(cut(f"{what} can't be queried as a table: {error}", 300))
    return tables, warnings


def _load(
    database: duckdb.DuckDBPyConnection,
    sheet: Sheet,
    settled: Mapping[str, Reading.ValueType],
    changes: RowChanges | None,
    scratch: Path,
) -> Table | None:
    if not (found := find_table(sheet.rows)):
        return None
    layout, body = found
    _read_as_text(database, "raw", layout, body, scratch / "rows")
    names = _column_names(database, layout)
    table = Table(sheet=sheet.name, description=cut(layout.title, 300), notes=layout.notes)
    columns = Columns(
        database, settled, READING_DECIMAL_POINT if sheet.separator == "," else READING_UNSPECIFIED
    )
    wanted = settled.get("")
    totals, choices = _without_totals(columns, names, wanted)
    removed: list[int] = []
    if changes:  # only now, since a total no longer adds up without the hidden rows
        edited, removed = _change_rows(database, layout, changes, table, scratch / "rows")
        if edited and wanted != READING_KEEP_TOTALS:
            totals = check_edited(database, list(names), _amounts(choices), totals, edited)
            _leave_out(database, _dropped(totals, wanted))
        choices = columns.choose_again(choices)
    _report_totals(totals, wanted, table)
    if removed:
        table.notes.append(f"Left out, since an editor hid or removed them: {_listed(removed)}.")
    types, values = zip(*map(columns.typed, choices), strict=True)
    selected = ", ".join(
        f"{value} AS {quoted(each.name)}" for value, each in zip(values, choices, strict=True)
    )
    database.execute(f"CREATE TABLE typed AS SELECT {selected} FROM body ORDER BY n")
    database.table("typed").write_parquet(str(scratch / "table"), compression="zstd")
    [[table.row_count]] = database.execute("SELECT count(*) FROM typed").fetchall()
    headers = dict(zip(_cells(layout), layout.header, strict=True))
    for choice, type_name in zip(choices, types, strict=True):
        table.columns.append(profile(database, "typed", choice.name))
        column, header = table.columns[-1], " ".join(headers[choice.cell].strip(NATIVE_NUMBER).split())
        column.name, column.type = choice.name, type_name
        column.description = "" if header.lower().replace(" ", "_") == choice.name else cut(header, 200)
        table.doubts.extend(filter(None, [choice.doubt]))
    return table


def _cells(layout: Layout) -> list[str]:
    return [f"c{place}" for place in range(len(layout.header))]


def _read_as_text(
    database: duckdb.DuckDBPyConnection, name: str, layout: Layout, body: Iterable[list[object]], path: Path
) -> None:
    cells = _cells(layout)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([["n", *cells]])
        csv.writer(file, lineterminator="\n").writerows(body)
    trimmed = ", ".join(f"{_plain(cell)} AS {cell}" for cell in cells)
    database.execute(
        f"""CREATE TABLE {name} AS SELECT n, {trimmed} FROM read_csv(
            ?, columns = ?, header = true, auto_detect = false, escape = '"',
            max_line_size = 16000000
        )""",
        [str(path), {"n": "INTEGER", **dict.fromkeys(cells, "VARCHAR")}],
    )


def _column_names(database: duckdb.DuckDBPyConnection, layout: Layout) -> dict[str, str]:
    """Return the name of each cell of the table `raw`, but for those of a blank column."""
    cells = _cells(layout)
    [counts] = database.execute("SELECT count(COLUMNS(* EXCLUDE n)) FROM raw").fetchall()
    kept = {
        cell: name
        for cell, name, count in zip(cells, layout.header, counts, strict=True)
        if count or name.strip()
    }
    names = (sql_name(name) or f"column_{place}" for place, name in enumerate(kept.values(), 1))
    return dict(zip(kept, distinct(names), strict=True))


def _change_rows(
    database: duckdb.DuckDBPyConnection, layout: Layout, changes: RowChanges, table: Table, path: Path
) -> tuple[set[int], list[int]]:
    """Apply the edits of passages to the table `raw`, and return the edited rows and the removed ones.

    Added rows go at its end.
    """
    [(first, last)] = database.execute("SELECT coalesce(min(n), 0), coalesce(max(n), 0) FROM raw").fetchall()
    touched = [*changes.removed, *changes.changed]
    among = "n IN (SELECT unnest(CAST(? AS INTEGER[])))"
    in_table = {n for (n,) in database.execute(f"SELECT n FROM raw WHERE {among}", [touched]).fetchall()}
    numbered = [each for each in changes.changed.items() if each[0] in in_table]
    numbered += enumerate(changes.added, last + 1)
    width = len(layout.header)
    rows: list[list[object]] = [[n, *cells[:width], *[""] * (width - len(cells))] for n, cells in numbered]
    _read_as_text(database, "edited", layout, rows, path)
    database.execute(f"DELETE FROM raw WHERE {among}", [touched])
    database.execute("INSERT INTO raw FROM edited")
    if any(number < first for number in touched):
        table.description = ""  # it is the title above the header
    if changes.has_unreadable_edit:
        message = (
            "An edited passage has lines that are not rows with the header's columns. They are left out."
        )
        table.doubts.append(Doubt(message=message))
    return {n for n, _ in numbered}, sorted(in_table.intersection(changes.removed))


def _plain(cell: str) -> str:
    """With no spaces around it, and wide digits made narrow. Each is slow, so a pattern asks first."""
    return rf"""nullif(CASE
        WHEN regexp_full_match({cell}, '[{_WIDE}]+') THEN translate({cell}, '{_WIDE}', '{_NARROW}')
        WHEN regexp_matches({cell}, '^\s') OR regexp_matches({cell}, '\s$')
            THEN trim({cell}, E' \t\n')
        ELSE {cell}
    END, '')"""


def _without_totals(
    columns: Columns, names: Mapping[str, str], wanted: Reading.ValueType | None
) -> tuple[Totals, list[Choice]]:
    """A label such as Total would spoil a column of dates, so columns are first read without such rows."""
    database = columns.database
    candidates = [] if wanted == READING_KEEP_TOTALS else mark_candidates(database, list(names))
    _leave_out(database, candidates)
    choices = columns.choose(names)
    totals = check_candidates(database, _amounts(choices)) if candidates else Totals([], [], [])
    if len(dropped := _dropped(totals, wanted)) != len(candidates):
        _leave_out(database, dropped)
        choices = columns.choose(names)
    return totals, choices


def _leave_out(database: duckdb.DuckDBPyConnection, rows: Sequence[int]) -> None:
    database.execute("CREATE OR REPLACE TABLE left_out AS SELECT unnest(CAST(? AS INTEGER[])) AS n", [rows])
    database.execute("CREATE OR REPLACE VIEW body AS FROM raw ANTI JOIN left_out USING (n)")


def _amounts(choices: Sequence[Choice]) -> list[str]:
    """Return SQL for each column of numbers."""
    ways = ((each.cell, each.way or next(iter(each.fitting), None)) for each in choices)
    return [way.sql(cell) for cell, way in ways if way and way.kind == "number"]


def _dropped(totals: Totals, wanted: Reading.ValueType | None) -> list[int]:
    return sorted([*totals.certain, *(totals.unsure if wanted == READING_DROP_TOTALS else totals.likely)])


def _report_totals(totals: Totals, wanted: Reading.ValueType | None, table: Table) -> None:
    if dropped := _dropped(totals, wanted):
        table.notes.append(f"Left out as totals: {_listed(dropped)}.")
    kept = [n for n in totals.unsure if n not in totals.likely]
    for state, rows in (("left out", totals.likely), ("kept", kept)):
        if rows and not wanted:
            message = f"Like a total that doesn't quite add up, and {state} for now: {_listed(rows)}."
            table.doubts.append(Doubt(message=message, readings=[READING_DROP_TOTALS, READING_KEEP_TOTALS]))


def _listed(rows: list[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{', …' * (len(rows) > 10)}"
