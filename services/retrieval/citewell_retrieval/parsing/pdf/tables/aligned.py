"""Finds the tables that have no grid, whose cells are only aligned."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from statistics import median

from citewell_retrieval.parsing.pdf.tables.columns import columns_of, placed
from citewell_retrieval.parsing.pdf.tables.extents import lines_above, lines_below, runs_of
from citewell_retrieval.parsing.pdf.tables.figures import is_money
from citewell_retrieval.parsing.pdf.tables.flows import flows_of
from citewell_retrieval.parsing.pdf.tables.grid import Grid, plain_text
from citewell_retrieval.parsing.pdf.tables.header import header_length
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase, is_bullet
from citewell_retrieval.parsing.pdf.tables.names import names_of
from citewell_retrieval.parsing.pdf.tables.rows import rows_of
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

_ALIGNED_SHARE = 0.7  # of the values
_FILLED_SHARE = 2 / 3  # of the cells
_MANY_ROWS = 12  # more than an axis has ticks
_LAST_ROWS = 4  # too few to show that their values are aligned
_SENTENCE_WORDS = 5


def aligned_grids(lines: Sequence[Line], ruling: Ruling) -> Iterator[Grid]:
    for flow in flows_of(lines):
        done = 0
        for run in runs_of(flow):
            core = flow[run.start : run.stop]
            start = run.start - lines_above(core, flow[done : run.start], ruling)
            stop = run.stop + lines_below(core, flow[run.stop :])
            grid = _grid(flow[start:stop], ruling)
            if grid and _is_table(grid):
                yield grid
                done = stop


def _grid(lines: Sequence[Line], ruling: Ruling) -> Grid | None:
    length, is_marked = header_length(lines, ruling)
    header, body = lines[:length], lines[length:]
    if not any(line.has_cells for line in body):
        return None
    columns = columns_of(header, body, is_marked)
    if len(columns) < 2:
        return None
    rows = rows_of(placed(body, columns), columns, ruling)
    return Grid(columns, names_of(header, columns, ruling), rows, is_marked)


def _is_table(grid: Grid) -> bool:
    """Tell a table from prose, lists, a letterhead or a chart's labels, which can also stand side by side."""
    # A cell is judged by its first phrase.
    rows = [[cell[0] for cell in row if cell] for row in grid.rows]
    lone_figures = sum(len(row) == 1 and row[0].is_figure for row in rows)  # as along an axis
    rows = [row for row in rows if len(row) > 1]
    cells = [cell for row in rows for cell in row]
    if not rows or lone_figures > len(rows) or _is_running_text(cells):
        return False

    has_names = all(grid.header[1:])
    with_words = sum(not all(cell.is_figure for cell in row) for row in rows)
    has_labels = 2 * with_words >= len(rows) and any(row[0] for row in grid.rows)
    is_filled = len(cells) >= _FILLED_SHARE * len(rows) * len(grid.columns)
    if has_labels and not any(grid.header) and len(rows) <= _LAST_ROWS and all(map(_has_values, rows)):
        return True  # the end of the previous page's table
    if len(rows) == 1:
        is_marked = grid.is_header_marked or _are_names_over_details(grid)
        return has_names and is_marked and (has_labels or is_filled)
    if has_names and grid.is_header_marked and has_labels and is_filled:
        return True
    is_large = len(rows) >= _MANY_ROWS
    if not (has_labels or (has_names and is_filled) or (is_large and (has_names or is_filled))):
        return False
    columns = [[row[index][0] for row in grid.rows if row[index]] for index in range(1, len(grid.columns))]
    # A column's only value has nothing to be aligned with, but it has a name.
    aligned = sum(1 if has_names and len(column) == 1 else _count_aligned(column) for column in columns)
    return aligned >= _ALIGNED_SHARE * sum(map(len, columns))


def _has_values(row: Sequence[Phrase]) -> bool:
    return sum(cell.is_amount for cell in row) > 1 or (
        len(row) > 2 and any(is_money(cell.text) for cell in row)
    )


def _are_names_over_details(grid: Grid) -> bool:
    """An invoice's number and dates stand under their names, often in the same type."""
    names, values = (
        [re.search(r"\d", plain_text(cell)) for cell in row] for row in (grid.header, grid.rows[0])
    )
    return len(names) > 2 and not any(names) and 2 * sum(map(bool, values)) > len(values)


def _is_running_text(cells: Sequence[Phrase]) -> bool:
    are_long = median(len(cell.words) for cell in cells) >= _SENTENCE_WORDS
    start_within_sentences = 3 * sum(cell.starts_in_lowercase for cell in cells) > len(cells)
    are_list_items = 3 * sum(is_bullet(cell.words[0]) for cell in cells) > 2 * len(cells)
    return (are_long and start_within_sentences) or are_list_items


def _count_aligned(column: Sequence[Phrase]) -> int:
    """Count the phrases that share their left edge, right edge or center with another."""
    aligned: set[Phrase] = set()
    for edge in map(attrgetter, ("left", "right", "center_x")):
        for one, other in pairwise(sorted(column, key=edge)):
            if edge(other) - edge(one) < one.height:
                aligned |= {one, other}
    return len(aligned)
