"""Tables in Markdown."""

import re
from collections.abc import Iterable, Sequence

TABLE = re.compile(r"^(?P<header>\|.*\n\|[ :|-]*-[ :|-]*\n)(?:\|.*(?:\n|\Z))*+", re.MULTILINE)

_CELL_BORDER = re.compile(r"(?<!\\)\|")


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header. Empty rows and columns are left out."""
    filled = [row for row in rows if _width(row)]
    columns = _filled_columns(filled)
    return "\n".join(_line(row, columns, is_header=not index) for index, row in enumerate(filled))


def cell_text(text: str) -> str:
    return " ".join(text.split())


def cells_in(line: str) -> list[str]:
    """Read a row of a Markdown table."""
    cells = _CELL_BORDER.split(line.strip().removeprefix("|"))
    return [cell.strip().replace(r"\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def _line(row: Sequence[str], columns: Sequence[int], *, is_header: bool) -> str:
    cells = [cell_text(_cell_at(row, place)).replace("|", r"\|") for place in columns]
    lines = [cells, ["-"] * len(columns)] if is_header else [cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell_at(row: Sequence[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    return sorted({place for row in rows for place, cell in enumerate(row) if cell.strip()})


def _width(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
