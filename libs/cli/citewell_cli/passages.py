"""Lays out the tables in a passage for a terminal."""

import re

from rich.cells import cell_len, set_cell_size

_TABLE = re.compile(r"^\|.*\n\|[ :|-]*-[ :|-]*(?:\n\|.*)*+$", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_WIDEST_PADDING = 100  # a longer cell is shown whole, and doesn't widen the other rows


def has_table_at(text: str, start: int, end: int) -> bool:
    return any(table.start() < end and start < table.end() for table in _TABLE.finditer(text))


def with_aligned_tables(text: str) -> str:
    """Pad the cells, so that each stands below its column's name. The tables are still Markdown."""
    return _TABLE.sub(lambda table: _aligned(table[0]), text)


def _aligned(table: str) -> str:
    header, _, *rows = map(_cells_in, table.split("\n"))
    columns = range(max(map(len, [header, *rows])))
    lines = [cells + [""] * (len(columns) - len(cells)) for cells in (header, *rows)]
    widths = [min(max(1, *map(cell_len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(_padded, cells, widths))} |" for cells in lines)


def _cells_in(line: str) -> list[str]:
    cells = _CELL_BORDER.split(line.rstrip().removeprefix("|"))
    return [cell.strip() for cell in (cells if cells[-1] else cells[:-1])]


def _padded(cell: str, width: int) -> str:
    return set_cell_size(cell, max(width, cell_len(cell)))
