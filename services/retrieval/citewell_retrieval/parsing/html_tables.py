"""Lays out the cells of an HTML table in a grid."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from bs4 import Tag

from citewell_retrieval.parsing.blocks import Block
from citewell_retrieval.parsing.grids import Cell, Grid, grid_blocks, prose_of

_MAX_SPAN = 1000  # HTML's own limit

ReadCell = tuple[Tag, list[Block]]


def table_blocks(table: Tag, cells: Iterable[ReadCell]) -> list[Block]:
    by_row: dict[int, list[ReadCell]] = {}
    for cell in cells:
        by_row.setdefault(id(cell[0].find_parent(["tr", "table"])), []).append(cell)
    rows = sorted(by_row.values(), key=lambda row: _part_of(row) == "tfoot")  # it may be written first
    grid = _grid(rows)
    if table.get("role") in ("presentation", "none"):
        return prose_of(grid)
    header_rows = len(list(takewhile(_is_header, rows)))
    if header_rows == len(rows):
        return grid_blocks(grid, 0)
    return grid_blocks(grid, header_rows, has_row_labels=rows[header_rows][0][0].name == "th")


def _part_of(row: Sequence[ReadCell]) -> str:
    part = row[0][0].find_parent(["thead", "tfoot", "table"])
    return part.name if part else ""


def _is_header(row: Sequence[ReadCell]) -> bool:
    return _part_of(row) == "thead" or {cell.name for cell, blocks in row if blocks} == {"th"}


def _grid(rows: Sequence[Sequence[ReadCell]]) -> Grid:
    places: list[dict[int, Cell]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for element, blocks in row:
            while column in places[number]:
                column += 1
            columns = range(column, column + _span(element, "colspan"))
            cell = Cell(blocks)
            for covered in places[number : number + _rows_covered(element)]:
                covered.update(dict.fromkeys(columns, cell))
    width = max((max(row) + 1 for row in places), default=0)
    return [[row.get(column) or Cell() for column in range(width)] for row in places]


def _rows_covered(cell: Tag) -> int:
    """A row that lies wholly under merged cells has no cell of its own, and is not in the grid."""
    span = _span(cell, "rowspan")
    below = cell.parent.find_next_siblings("tr", limit=span - 1) if cell.parent and span > 1 else []
    return span - sum(row.find(["td", "th"]) is None for row in below)


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, "")).strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
