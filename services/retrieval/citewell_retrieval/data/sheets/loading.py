"""Turns a spreadsheet's tables into typed tables, each in a Parquet file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import regex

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
from citewell_retrieval.data.sheets.edits import RowEdit, row_edits
from citewell_retrieval.data.sheets.raw import AMONG, RawTable
from citewell_retrieval.data.sheets.readings import CURRENCY
from citewell_retrieval.data.sheets.settled import Readings, Settled, readings_for
from citewell_retrieval.data.sheets.totals import Totals, check_candidates, check_edited, mark_candidates
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.spreadsheets.cells import unformatted
from citewell_retrieval.parsing.spreadsheets.files import Sheet, sheets_in
from citewell_retrieval.parsing.spreadsheets.layout import find_tables
from citewell_retrieval.parsing.spreadsheets.writing import listed_cells

Loaded = tuple[Table, bytes]

_NO_EDITS = EditedText()
_MAX_COLUMNS = 1000
_MAX_TABLES = 200  # of a sheet; each takes a tenth of a second or more, however small it is
_LISTED_UNITS = 5


def load(
    ending: str, file: File, settled: Settled, text: EditedText = _NO_EDITS
) -> tuple[list[Loaded], list[str]]:
    """Return the tables, which have no names yet, and warnings. Each sheet's main table comes first."""
    try:
        edits = row_edits(ending, file, text)
    except UnreadableFile as error:
        return [], [f"it can't be queried as a table: {error}"]
    tables: list[Loaded] = []
    warnings: list[str] = []
    for sheet in sheets_in(ending, file):
        own_edits = [edit for edit in edits if edit.line.sheet == sheet.name]
        what = f"the sheet {sheet.name}" if sheet.name else "it"
        try:
            loaded, is_whole = _load_sheet(sheet, settled, own_edits)
        except (UnreadableFile, duckdb.Error) as error:
            warnings.append(cut(f"{what} can't be queried as a table: {error}", 300))
            continue
        tables += loaded
        if not is_whole:
            warnings.append(
                f"{what} has over {_MAX_TABLES} tables, and only the first of them can be queried"
            )
    return tables, warnings


def _load_sheet(sheet: Sheet, settled: Settled, edits: Sequence[RowEdit]) -> tuple[list[Loaded], bool]:
    main: list[Loaded] = []
    others: list[Loaded] = []
    for index, found in enumerate(find_tables(sheet)):
        if index == _MAX_TABLES:
            return [*main, *others], False
        if found.width > _MAX_COLUMNS:
            raise UnreadableFile(f"it has {found.width:,} columns, and the limit is {_MAX_COLUMNS:,}")
        readings = readings_for(settled, sheet.name, 0 if found.is_main else len(others) + 1)
        with TemporaryDirectory() as scratch, engine.opened(scratch) as database:
            table = _load_table(sheet, RawTable(database, found, Path(scratch, "rows")), readings, edits)
            parquet = Path(scratch, "table")
            database.table("typed").write_parquet(str(parquet), compression="zstd")
            (main if found.is_main else others).append((table, parquet.read_bytes()))
    return [*main, *others], True


def _load_table(sheet: Sheet, raw: RawTable, readings: Readings, edits: Sequence[RowEdit]) -> Table:
    """Create the table `typed`, and describe it."""
    database = raw.database
    raw.fill(has_formats=not sheet.separator)
    names = _column_names(raw, raw.table.head.names)
    table = Table(
        sheet=sheet.name, description=cut(" ".join(raw.table.title_lines), 300), notes=raw.table.head.notes
    )
    if raw.table.remarks:
        table.notes.append(f"Left out as remarks: {_listed([number for number, _ in raw.table.remarks])}.")
    if row := raw.table.doubtful_end:
        message = (
            f"Row {row} is taken for the header of another table, so this one ends above it. If it is data, "
            "delete the blank row above it. If it is a header, make it bold or put a title above it."
        )
        table.doubts.append(Doubt(message=message))
    usual = READING_DECIMAL_POINT if sheet.separator == "," else READING_UNSPECIFIED
    columns = Columns(database, _by_present_names(readings, names, raw), usual)
    wanted = readings.get("")
    totals, choices = _without_totals(columns, names, wanted)
    removed: list[int] = []
    if edits:  # only now, since a total no longer adds up without the hidden rows
        applied = raw.apply(edits)
        removed = applied.removed
        if applied.lost_title:
            table.description = ""
        if applied.has_unreadable_edit:
            message = (
                "An edited passage has lines that are not rows with the header's columns. They are left out."
            )
            table.doubts.append(Doubt(message=message))
        if applied.edited and wanted != READING_KEEP_TOTALS:
            totals = check_edited(database, list(names), _amounts(choices), totals, applied.edited)
            _leave_out(database, _dropped(totals, wanted))
        choices = columns.choose_again(choices)
    _report_totals(totals, wanted, table)
    if removed:
        table.notes.append(f"Left out, since an editor hid or removed them: {_listed(removed)}.")
    table.notes.extend(_notes_on_appearance(sheet, raw))
    _create_typed(raw, columns, choices, table)
    return table


def _column_names(raw: RawTable, header: Sequence[str]) -> dict[str, str]:
    """Return the name of each cell of the table `raw`, but for those of a blank column."""
    [counts] = raw.database.execute("SELECT count(COLUMNS(* EXCLUDE n)) FROM raw").fetchall()
    kept = {
        cell: name
        for cell, name, count in zip(raw.cells, header, counts, strict=False)
        if count or name.strip()
    }
    names = (sql_name(name) or f"column_{place}" for place, name in enumerate(kept.values(), 1))
    return dict(zip(kept, distinct(names), strict=True))


def _by_present_names(readings: Readings, names: Mapping[str, str], raw: RawTable) -> Readings:
    """Keep what was settled while a header of several rows gave each column the name in one of them."""
    earlier = _column_names(raw, list(map(unformatted, raw.table.head.main_row))) if readings else {}
    renamed = {
        names[cell]: readings[name] for cell, name in earlier.items() if name in readings and cell in names
    }
    return {**renamed, **readings}


def _create_typed(raw: RawTable, columns: Columns, choices: Sequence[Choice], table: Table) -> None:
    headers = dict(zip(raw.cells, raw.table.header, strict=True))
    values: list[str] = []
    for choice in choices:
        type_name, value = columns.typed(choice)
        units = list(raw.formats[choice.cell].rows_by_unit) or choice.units
        description = _description(choice.name, headers[choice.cell], units if choice.way else [])
        table.columns.add(name=choice.name, type=type_name, description=description)
        table.doubts.extend(filter(None, [choice.doubt]))
        values.append(value)

    # Amounts in several currencies must not be summed as one, so each gets its currency beside it.
    parameters: list[object] = []
    for choice, column in zip(choices, list(table.columns), strict=True):
        by_unit = raw.formats[choice.cell].rows_by_unit
        currencies = [unit for unit in by_unit if regex.search(CURRENCY, unit)]
        if choice.way and len(currencies) > 1:
            *_, name = distinct([*(each.name for each in table.columns), f"{choice.name}_currency"])
            column.description += f"; see {name}"
            table.columns.add(name=name, type="text", description=f"The currency of {choice.name}")
            values.append(f"CASE {f'WHEN {AMONG} THEN ? ' * len(currencies)}END")
            parameters += (each for unit in currencies for each in (by_unit[unit].tolist(), unit))

    selected = ", ".join(
        f"{value} AS {quoted(each.name)}" for value, each in zip(values, table.columns, strict=True)
    )
    raw.database.execute(f"CREATE TABLE typed AS SELECT {selected} FROM body ORDER BY n", parameters)
    [[table.row_count]] = raw.database.execute("SELECT count(*) FROM typed").fetchall()
    for column in table.columns:
        column.MergeFrom(profile(raw.database, "typed", column.name))


def _description(name: str, header: str, units: Sequence[str]) -> str:
    """Give the header where the name doesn't say it all, and the unit where the header doesn't."""
    if units == ["%"]:
        unit = "as a fraction (12% is 0.12)"
    elif len(units) == 1 and units[0] in header.replace("(", " ").replace(")", " ").split():
        unit = ""
    else:
        unit = f"in {', '.join(units[:_LISTED_UNITS])}" if units else ""
    if not unit and header.lower().replace(" ", "_") == name:
        return ""
    return ", ".join(filter(None, [cut(header, 200), unit]))


def _notes_on_appearance(sheet: Sheet, raw: RawTable) -> list[str]:
    appearance = sheet.appearance
    notes = []
    if sheet.is_hidden:
        notes.append("The sheet is hidden in the workbook.")
    if appearance.has_folded_rows:
        notes.append("A filter or a collapsed group hides some of the sheet's rows. They are included.")
    columns = raw.table.columns
    for what, places in (("errors", appearance.errors), ("formulas with no saved value", appearance.unsaved)):
        found = raw.database.execute(
            f"SELECT n FROM body WHERE {AMONG}", [list({number for number, _ in places})]
        )
        numbers = {number for (number,) in found.fetchall()}
        if own := [(number, column) for number, column in places if number in numbers and column in columns]:
            notes.append(f"Sums leave out the cells that hold {what}: {listed_cells(own)}.")
    return notes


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
