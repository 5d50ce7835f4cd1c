"""Finds the tables that have no grid, whose cells are only aligned."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from citewell_retrieval.parsing.pdf.tables.captions import is_caption, is_unit
from citewell_retrieval.parsing.pdf.tables.columns import columns_of
from citewell_retrieval.parsing.pdf.tables.flows import flows_of
from citewell_retrieval.parsing.pdf.tables.grid import Grid, placed
from citewell_retrieval.parsing.pdf.tables.header import MAX_HEADER_LINES, header_length, header_of
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase
from citewell_retrieval.parsing.pdf.tables.rows import rows_of
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

# Distances between the middles of lines, in heights of the type.
_WIDEST_ROW_GAP = 4.5
_BLANK_LINE = 1.9
_NEXT_LINE = 1.4


def aligned_grids(lines: Sequence[Line], ruling: Ruling) -> Iterator[Grid]:
    for flow in flows_of(lines):
        done = 0
        for start, stop in _runs(flow):
            start = _with_lines_above(flow, start, stop, done, ruling)
            stop = _with_lines_below(flow, start, stop)
            if grid := _grid(flow[start:stop], ruling):
                yield grid
                done = stop


def _runs(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Yield the ranges of lines that start and end with cells, and that nothing in between breaks."""
    indexes = [index for index, line in enumerate(lines) if line.has_cells and not _is_text(line)]
    run: list[int] = []
    for position, index in enumerate(indexes):
        following = [lines[each] for each in indexes[position : position + 3]]
        if run and _breaks(
            [lines[each] for each in run[-MAX_HEADER_LINES:]], lines[run[-1] : index + 1], following
        ):
            yield run[0], run[-1] + 1
            run = []
        run.append(index)
    if run:
        yield run[0], run[-1] + 1


def _is_text(line: Line) -> bool:
    """Tell a caption after its number, or a justified line with its even gaps, from a row."""
    if len(line.phrases) == 2 and is_caption(line.text):
        return True
    gaps = [after.left - before.right for before, after in pairwise(line.phrases)]
    return (
        not line.has_amounts
        and max(gaps) < 1.2 * line.height
        and sum(word.text.islower() for phrase in line.phrases for word in phrase.words)
        > max(3, len(gaps) / 2)
    )


def _breaks(rows: Sequence[Line], stretch: Sequence[Line], following: Sequence[Line]) -> bool:
    """Tell whether a table ends in the stretch from its last row to the next line with cells."""
    last, *between, line = stretch
    widest_gap = max(above.distance_to(below) for above, below in zip(stretch, stretch[1:], strict=False))
    if widest_gap > _WIDEST_ROW_GAP or any(is_caption(each.text) for each in between):
        return True
    with_amounts = [row for row in rows if row.has_amounts]
    values_start = median(row.phrases[1].left for row in with_amounts or rows)
    across = [
        each
        for each in between
        if each.left < values_start - each.height
        and each.right > values_start + each.height
        and each.left < min(row.phrases[0].right for row in rows)
    ]
    is_apart = bool(between) or widest_gap > _BLANK_LINE
    if not with_amounts:
        return bool(across) or (
            is_apart
            and widest_gap > _BLANK_LINE
            and not line.has_amounts
            and not _fits(line, rows)
            and len(rows) > 3
        )
    if line.has_amounts:
        is_prose = len(across) > 2 or any(each.text.endswith(".") for each in across)
        return is_prose or (is_apart and not _fits(line, with_amounts))
    # Words or years over a column of amounts are the next table's header.
    over_amounts = [phrase for phrase in line.phrases[1:] if _is_over_amounts(phrase, with_amounts)]
    is_header = len(over_amounts) >= min(2, len(last.phrases) - 1) and (
        is_apart or (all(each.is_figure for each in over_amounts) and line.is_bold)
    )
    return bool(across) or is_header or (is_apart and not _fits(line, rows))


def _is_over_amounts(phrase: Phrase, rows: Sequence[Line]) -> bool:
    above = [
        each for row in rows for each in row.phrases if each.left < phrase.right and phrase.left < each.right
    ]
    return all(each.is_amount for each in above)


def _fits(line: Line, rows: Sequence[Line]) -> bool:
    """Tell whether most of a line's cells stand under cells of the rows above."""
    cells = [phrase for row in rows for phrase in row.phrases[1:]]
    fitting = sum(
        any(each.left < phrase.right and phrase.left < each.right for each in cells)
        for phrase in line.phrases[1:]
    )
    return 2 * fitting >= len(line.phrases) - 1


def _with_lines_above(lines: Sequence[Line], start: int, stop: int, limit: int, ruling: Ruling) -> int:
    """Take in the header's upper lines, which stand over the values, and any labels under them."""
    rows = [line for line in lines[start:stop] if line.has_cells]
    rows = [row for row in rows if row.has_amounts] or rows
    left = min(row.left for row in rows)
    right = max(row.right for row in rows)
    labels_end = median(row.phrases[0].right for row in rows)
    values_start = median(row.phrases[1].left for row in rows)
    found = start
    for index in range(start - 1, max(limit, start - MAX_HEADER_LINES) - 1, -1):
        line, below = lines[index], lines[index + 1]
        is_title = is_caption(line.text) or is_unit(line.text) or line.height > 1.3 * below.height
        if is_title or line.distance_to(below) > 2.4 or line.left > right:
            break
        is_ruled_off = any(
            rule.covers(left + 1) and rule.covers(right - 1)
            for rule in ruling.under(line.middle, below.middle)
        )
        is_centered = abs(line.left + line.right - left - right) < 2 * line.height
        if line.left > max(labels_end, values_start - 0.35 * (values_start - left)) and not (
            is_centered and (is_ruled_off or line.left < values_start)
        ):
            found = index
        elif not (lines[start].has_amounts and found == start and line.right < values_start):
            break
    if found == start and start > limit and lines[start].has_amounts and lines[start].text[0].islower():
        return start - 1
    return found


def _with_lines_below(lines: Sequence[Line], start: int, stop: int) -> int:
    """Take in the further lines of the last row's cells, and last rows that have only one value."""
    last = lines[stop - 1]
    cells = [phrase for line in lines[start:stop] if line.has_cells for phrase in line.phrases[1:]]
    while stop < len(lines) and len(lines[stop].phrases) == 1:
        line = lines[stop]
        phrase = line.phrases[0]
        distance = line.distance_to(lines[stop - 1])
        is_in_label = (
            line.left > last.left - 1 and line.right < last.phrases[1].left and line.text[0].islower()
        )
        is_value = any(
            abs(phrase.right - each.right) < 1 and each.is_figure
            if phrase.is_figure
            else abs(phrase.left - each.left) < 1 and not each.is_figure
            for each in cells
        )
        if not ((is_in_label or is_value) and distance < (_BLANK_LINE if phrase.is_figure else _NEXT_LINE)):
            break
        stop += 1
    return stop


def _grid(lines: Sequence[Line], ruling: Ruling) -> Grid | None:
    if len(lines) < 2:
        return None
    length, is_marked = header_length(lines, ruling)
    header, body = lines[:length], lines[length:]
    columns = columns_of(header, body) if any(line.has_cells for line in body) else []
    if len(columns) < 2:
        return None
    rows = rows_of([placed(line, columns) for line in body], columns, ruling)
    grid = Grid(columns, header_of(header, columns, ruling), rows, is_marked)
    return grid if _is_table(grid) else None


def _is_table(grid: Grid) -> bool:
    """Tell a table from prose, a letterhead or a chart's labels, which can also stand side by side."""
    rows = [row for row in grid.rows if sum(map(bool, row)) > 1]
    cells = [cell for row in rows for cell in row if cell]
    has_amounts = any(cell[0].is_amount for row in rows for cell in row[1:] if cell)
    has_header = sum(map(bool, grid.header)) >= len(grid.columns) - 1
    if len(rows) + (has_header and grid.is_header_marked) < (2 if has_amounts else 3 - has_header):
        return False
    has_labels = 2 * sum(not all(cell[0].is_figure for cell in row if cell) for row in rows) >= len(rows)
    if not (has_labels or has_header):
        return False
    is_prose = (
        median(len(cell[0].words) for cell in cells) > 4
        and sum(cell[0].text[0].islower() for cell in cells) > len(cells) / 3
    )
    if is_prose:
        return False
    aligned = sum(
        _aligned_count([row[index][0] for row in rows if row[index]]) for index in range(1, len(grid.columns))
    )
    values = sum(bool(cell) for row in rows for cell in row[1:])
    return len(rows) == 1 or aligned >= 0.7 * values


def _aligned_count(phrases: Sequence[Phrase]) -> int:
    """Count the phrases that share the column's usual left edge, right edge or middle."""
    if len(phrases) < 2:
        return 0
    edges = [
        [each.left for each in phrases],
        [each.right for each in phrases],
        [each.center for each in phrases],
    ]
    tolerance = phrases[0].bottom - phrases[0].top
    middles = [median(xs) for xs in edges]
    return sum(
        any(abs(x - middle) < tolerance for x, middle in zip(xs, middles, strict=True))
        for xs in zip(*edges, strict=True)
    )
