"""Writes a file's sheets as blocks, and records which cells each block comes from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from citewell_retrieval.parsing.blocks import Answer, Block, Heading, Paragraph, Row, Table
from citewell_retrieval.parsing.row_blocks import RowBlock, pack_rows
from citewell_retrieval.parsing.spreadsheets.answers import AnswerForm
from citewell_retrieval.parsing.spreadsheets.appearance import Place
from citewell_retrieval.parsing.spreadsheets.cells import Cells, NumberedRow, address, cell_at, displayed
from citewell_retrieval.parsing.spreadsheets.files import Sheet
from citewell_retrieval.parsing.spreadsheets.layout import SheetTable, displayed_line, find_tables

# As passages, the rows of a longer table would take hours to embed, and drown the rest.
_MAX_ROWS = 10_000
_MAX_CELLS = 500_000  # of a file; a wide row is cut into passages of about 15 cells, and 100,000 are allowed
_FIRST_ROWS = 100
_FIRST_CELLS = 10_000
_MAX_HEADING_CHARACTERS = 200
_LISTED_CELLS = 5


@dataclass(frozen=True)
class Origin:
    """The rows and columns of a sheet that a block shows. A table's first row is its header."""

    sheet: str
    numbers: Sequence[int]
    columns: Sequence[int]
    form: AnswerForm | None = None  # of an answer
    cells: Cells = field(default_factory=list)  # of an answer, as displayed


@dataclass
class Written:
    blocks: list[Block] = field(default_factory=list)
    origins: dict[int, Origin] = field(default_factory=dict)  # by the `id` of a block; two may be equal
    warnings: list[str] = field(default_factory=list)
    row_blocks: list[RowBlock] = field(default_factory=list)  # with the rows that `blocks` leaves out
    cell_count: int = 0

    def add(self, block: Block, origin: Origin) -> None:
        self.blocks.append(block)
        self.origins[id(block)] = origin


def write_sheets(sheets: Iterable[Sheet]) -> Written:
    written = Written()
    for sheet in sheets:
        comments = [f"{address(*place)}: {text}" for place, text in sorted(sheet.appearance.comments.items())]
        comments += sheet.appearance.text_boxes
        tables = [(table, _rows_for_passages(sheet, table, written)) for table in find_tables(sheet)]
        if tables or comments or sheet.charts:
            written.blocks.append(Heading(sheet.heading))
        for number, (table, rows) in enumerate(tables, 1):
            _write_title(sheet.name, table, number if len(tables) > 1 else None, written)
            _write_table(sheet.name, table, rows, written)
        if comments:
            written.blocks.append(Heading("Comments", level=2))
            written.blocks += map(Paragraph, comments)
        for chart in sheet.charts:
            _write_chart(sheet.name, chart, written)
        written.warnings += _warnings(sheet)
    return written


def listed_cells(places: Sequence[Place]) -> str:
    listed = ", ".join(address(*place) for place in places[:_LISTED_CELLS])
    more = len(places) - _LISTED_CELLS
    return f"{listed} and {more:,} more" if more > 0 else listed


def _warnings(sheet: Sheet) -> list[str]:
    warnings = [
        f"in the sheet {sheet.name}, {what} could not be read"
        for what in dict.fromkeys(sheet.appearance.unread)
    ]
    if unsaved := sheet.appearance.unsaved:
        warnings.append(
            f"in the sheet {sheet.name}, formulas have no saved value and read as blank "
            f"({listed_cells(unsaved)}); open the file in a spreadsheet program and save it"
        )
    return warnings


def _rows_for_passages(sheet: Sheet, table: SheetTable, written: Written) -> list[NumberedRow]:
    if AnswerForm.of(table.head.labels):
        return list(table.rows)
    rows = []
    cell_count = 0
    for number, row in table.rows:
        rows.append((number, row))
        cell_count += len(row) - row.count("")
        is_short = len(rows) <= _FIRST_ROWS and cell_count <= _FIRST_CELLS
        if len(rows) > _MAX_ROWS or (written.cell_count + cell_count > _MAX_CELLS and not is_short):
            cause = (
                f"over {_MAX_ROWS:,} rows"
                if len(rows) > _MAX_ROWS
                else f"rows past the file's first {_MAX_CELLS:,} cells"
            )
            kept = max(min(_FIRST_ROWS, _FIRST_CELLS // table.width), 1)
            others = _as_displayed(sheet, chain(rows[kept:], table.rows))
            written.row_blocks += pack_rows(sheet.heading, table.header, others)
            del rows[kept:]
            written.warnings.append(
                f"{sheet.name or 'it'} has {cause}, so its text has only the first {len(rows)}; "
                "keyword search and queries read them all"
            )
            written.cell_count += len(rows) * table.width
            return rows
    written.cell_count += cell_count
    return rows


def _as_displayed(sheet: Sheet, rows: Iterable[NumberedRow]) -> Iterable[NumberedRow]:
    if sheet.separator:  # a CSV file has no formats, and may have millions of cells
        return rows
    return ((number, list(map(displayed, row))) for number, row in rows)


def _write_title(sheet: str, table: SheetTable, number: int | None, written: Written) -> None:
    """Number those of several tables that have no title, or the notes above would be their caption."""
    lines = table.title_lines
    has_heading = bool(lines) and len(lines[0]) <= _MAX_HEADING_CHARACTERS
    if number and not has_heading:
        written.blocks.append(Heading(f"Table {number}", level=2))
    for index, ((row_number, _), line) in enumerate(zip(table.head.titles, lines, strict=True)):
        block = Heading(line, level=2) if has_heading and index == 0 else Paragraph(line)
        written.add(block, Origin(sheet, [row_number], table.columns))


def _write_chart(sheet: str, chart: list[Block], written: Written) -> None:
    written.blocks.append(Heading("Chart", level=2))
    for block in chart:
        if isinstance(block, Table) and len(block.rows) * len(block.header.cells) > _FIRST_CELLS:
            written.blocks.append(Table(block.header, block.rows[:_FIRST_ROWS]))
            written.warnings.append(
                f"searches find only the first {_FIRST_ROWS} points of a chart in {sheet}"
            )
        else:
            written.blocks.append(block)


def _write_table(sheet: str, table: SheetTable, rows: list[NumberedRow], written: Written) -> None:
    shown = [(number, list(map(displayed, row))) for number, row in rows]
    if rows and (form := AnswerForm.of(table.head.labels)):
        for number, row in shown:
            cells = [*row, *[""] * (table.width - len(row))]
            origin = Origin(sheet, [number], range(table.left, table.left + len(cells)), form, cells)
            written.add(Answer(form.write(cells), cells[form.question]), origin)
    else:
        _write_grid(sheet, table, shown, written)

    for number, row in table.remarks:
        written.add(Paragraph(displayed_line(row)), Origin(sheet, [number], table.columns))


def _write_grid(sheet: str, table: SheetTable, rows: list[NumberedRow], written: Written) -> None:
    """Leave out blank columns here, since the place of each one that is rendered must be known."""
    header_number = table.head.rows[0][0] if table.head.rows else 0
    lines = [(header_number, table.header), *rows]
    filled = chain.from_iterable(
        (column for column, cell in enumerate(row) if cell.strip()) for _, row in lines
    )
    columns = sorted(set(filled))
    header, *body = (Row([cell_at(row, column) for column in columns]) for _, row in lines)
    origin = Origin(sheet, [number for number, _ in lines], [table.left + column for column in columns])
    written.add(Table(header, body), origin)
