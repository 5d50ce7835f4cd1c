"""Reads tables in Markdown."""

import re

TABLE = re.compile(r"^(?P<header>\|.*\n\|[ :|-]*-[ :|-]*\n)(?:\|.*(?:\n|\Z))*+", re.MULTILINE)

_CELL_BORDER = re.compile(r"(?<!\\)\|")


def cells_in(line: str) -> list[str]:
    """Read a row of a Markdown table."""
    cells = _CELL_BORDER.split(line.strip().removeprefix("|"))
    return [cell.strip().replace(r"\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
