"""Finds the tables in a passage: those in Markdown, and those that are aligned with spaces or tabs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from citewell_agent.evidence.figures.reading import Reading
from citewell_agent.evidence.figures.tables import Cell, cells_in

_MARKDOWN_TABLE = re.compile(r"(?m)^[ ]*\|.*\n[ ]*\|[ :|-]*-[ :|]*\r?$(?:\n[ ]*\|.*)*")
_LINE = re.compile(r".+")
_ALIGNED_LINES = re.compile(r"(?m)(?:^(?:(?=.*\S(?:  |\t)[ \t]*+\S)[^|\n]+|[ =-]{5,}\r?)$\n?){3,}")
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
_LONGEST_ALIGNED_CELL = 50  # characters. Prose may have two spaces after a full stop.


@dataclass(frozen=True)
class Layout:
    start: int
    end: int
    header: list[Cell]
    rows: list[list[Cell]]


def tables_in(reading: Reading) -> list[Layout]:
    return sorted([*_in_markdown(reading), *_aligned(reading)], key=lambda table: table.start)


def _in_markdown(reading: Reading) -> Iterator[Layout]:
    for match in _MARKDOWN_TABLE.finditer(reading.text):
        lines = _LINE.finditer(reading.text, *match.span())
        header, _, *rows = (cells_in(reading, *line.span()) for line in lines)
        yield Layout(*match.span(), header, rows)


def _aligned(reading: Reading) -> Iterator[Layout]:
    for match in _ALIGNED_LINES.finditer(reading.text):
        lines = [
            [Cell(reading, *cell.span()) for cell in _ALIGNED_CELL.finditer(reading.text, *line.span())]
            for line in _LINE.finditer(reading.text, *match.span())
            if line[0].strip(" =-\r")
        ]
        if len(lines) < 3 or not _are_columns(lines[1:]):
            continue
        first, *rows = lines
        missing = len(rows[0]) - len(first)
        if missing == 0 and first[-1].has_number:  # there is no header
            yield Layout(*match.span(), [], lines)
        elif missing in (0, 1):  # the column of labels may have no name
            corner = [Cell(reading, match.start(), match.start())] if missing else []
            yield Layout(*match.span(), [*corner, *first], rows)


def _are_columns(rows: list[list[Cell]]) -> bool:
    """With a cell missing, it isn't known which column the others of its row are in."""
    is_short = all(len(cell.text) <= _LONGEST_ALIGNED_CELL for row in rows for cell in row)
    return is_short and len({len(row) for row in rows}) == 1
