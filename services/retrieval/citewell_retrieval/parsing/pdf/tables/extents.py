"""Decides where a table that has no grid starts and ends."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from citewell_retrieval.parsing.pdf.tables.captions import is_outside_tables, is_unit
from citewell_retrieval.parsing.pdf.tables.header import MAX_HEADER_LINES
from citewell_retrieval.parsing.pdf.tables.lines import WIDEST_JUSTIFIED_SPACE, Line, Phrase
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

# Distances between the middles of lines, in heights of the type.
_NEXT_LINE = 1.4
_BLANK_LINE = 1.9
_WIDEST_HEADER_GAP = 2.4
_WIDEST_ROW_GAP = 4.5

_UNEVEN = 2.5  # times the line's other spaces; a sentence may end with two
_LARGER_TYPE = 1.3
_WIDER = 1.3  # than the distance between the rows so far
_SENTENCE_WORDS = 12
_RECENT_ROWS = 10  # that a line is compared with
_LONGEST_LABEL = 2  # lines that may run on into the columns of values


def runs_of(lines: Sequence[Line]) -> Iterator[range]:
    """Yield the ranges of lines that start and end with cells, and that nothing in between breaks."""
    run: list[int] = []
    for index, line in enumerate(lines):
        if not line.has_cells or _is_text(line):
            continue
        if run and _ends_table(
            [lines[each] for each in run[-_RECENT_ROWS:]], lines[run[-1] + 1 : index], line
        ):
            yield range(run[0], run[-1] + 1)
            run = []
        run.append(index)
    if run:
        yield range(run[0], run[-1] + 1)


def lines_above(table: Sequence[Line], before: Sequence[Line], ruling: Ruling) -> int:
    """Count the lines before a table that are its own: names over the values, and labels under them."""
    rows = [line for line in table if line.has_amounts] or [line for line in table if line.has_cells]
    left = min(row.left for row in rows)
    right = max(row.right for row in rows)
    labels_end = median(row.phrases[0].right for row in rows)
    values_start = median(row.phrases[1].left for row in rows)
    names_start = max(labels_end, left + (values_start - left) * 2 / 3)

    count = 0
    upwards = [table[0], *reversed(before[-MAX_HEADER_LINES:])]
    for number, (below, line) in enumerate(pairwise(upwards), 1):
        is_title = (
            is_outside_tables(line.text) or is_unit(line.text) or line.height > _LARGER_TYPE * below.height
        )
        if is_title or line.distance_to(below) > _WIDEST_HEADER_GAP or line.left > right:
            break
        is_centered = abs(line.left + line.right - left - right) < 2 * line.height
        is_ruled_off = ruling.spans(line.middle, below.middle, left + 1, right - 1)
        is_over_values = line.left > names_start and not (
            is_centered and (is_ruled_off or line.left < values_start)
        )
        if is_over_values or (line.left > labels_end and line.is_staggered_with(below)):
            count = number
        elif count or not table[0].has_amounts or line.right > values_start:
            break
    if count or not (before and table[0].has_amounts):
        return count
    line = before[-1]
    is_close = line.distance_to(table[0]) < _NEXT_LINE and line.right < values_start
    starts_first_label = is_close and line.phrases[-1].reads_on_in(table[0].phrases[0])
    return 1 if starts_first_label else 0


def lines_below(table: Sequence[Line], after: Sequence[Line]) -> int:
    """Count the lines after a table that carry on its last cells, or are rows with just one value."""
    last = table[-1]
    cells = [phrase for line in table if line.has_cells for phrase in line.phrases[1:]]
    pitch = max((above.distance_to(below) for above, below in pairwise(table[-3:])), default=0)
    for count, (above, line) in enumerate(pairwise([last, *after])):
        phrase, *others = line.phrases
        is_in_label = (
            last.left - 1 < line.left and line.right < last.phrases[1].left and phrase.starts_in_lowercase
        )
        is_in_column = any(_is_set_like(phrase, cell) for cell in cells)
        reach = max(_NEXT_LINE, 1.1 * pitch) if phrase.is_figure else _NEXT_LINE
        if others or not (is_in_label or is_in_column) or line.distance_to(above) > reach:
            return count
    return len(after)


def _is_set_like(phrase: Phrase, cell: Phrase) -> bool:
    shares_left = abs(phrase.left - cell.left) < 1
    shares_right = abs(phrase.right - cell.right) < 1
    return phrase.is_figure == cell.is_figure and (shares_left or (phrase.is_figure and shares_right))


def _is_text(line: Line) -> bool:
    """Tell a caption after its number, or a justified line with its wide spaces, from a row."""
    if len(line.phrases) == 2 and is_outside_tables(line.text) and not line.has_amounts:
        return True
    if line.has_amounts:
        return False
    words = [word for phrase in line.phrases for word in phrase.words]
    gaps = [after.left - before.right for before, after in pairwise(words)]
    if len(line.phrases) == 2 and len(line.phrases[0].words) >= _SENTENCE_WORDS:
        return max(gaps) < WIDEST_JUSTIFIED_SPACE * line.height
    is_even = max(gaps) < min(_UNEVEN * median(gaps), WIDEST_JUSTIFIED_SPACE * line.height)
    return is_even and sum(word.text.islower() for word in words) > max(2, len(words) / 2)


def _ends_table(rows: Sequence[Line], between: Sequence[Line], line: Line) -> bool:
    """Tell whether a table ends between its last rows and the next line with cells."""
    widest_gap = max(above.distance_to(below) for above, below in pairwise([rows[-1], *between, line]))
    if widest_gap > _WIDEST_ROW_GAP or any(is_outside_tables(each.text) for each in between):
        return True
    with_amounts = [row for row in rows if row.has_amounts]
    labels_end = median(row.phrases[0].right for row in rows)
    values_start = median(row.phrases[1].left for row in with_amounts or rows)
    across = [each for each in between if each.left < labels_end and each.right > values_start + each.height]
    pitch = min((above.distance_to(below) for above, below in pairwise(rows)), default=0)
    is_spaced = widest_gap > max(_BLANK_LINE, _WIDER * pitch)
    is_apart = is_spaced or bool(between)

    if line.has_amounts and (with_amounts or len(rows) <= MAX_HEADER_LINES // 2):
        is_prose = len(across) > _LONGEST_LABEL or any(each.text.endswith(".") for each in across)
        is_doubtful = is_apart if with_amounts else bool(across)
        return is_prose or (is_doubtful and not _fits(line, rows))
    if across:
        return True
    if with_amounts:
        return _is_next_header(line, with_amounts, is_apart) or (is_apart and not _fits(line, rows))
    if is_spaced and line.is_bold and len(rows) > 1 and not rows[-1].is_bold:
        return True
    is_body = len(rows) > 3  # a header's lines need not fit one another
    return is_body and is_spaced and not _fits(line, rows)


def _is_next_header(line: Line, rows: Sequence[Line], is_apart: bool) -> bool:
    """Words or years that stand over columns of amounts start another table."""
    values_start = min(row.phrases[1].left for row in rows)
    values = [phrase for phrase in line.phrases if phrase.right > values_start]
    if line.phrases[0] not in values and line.text[0].islower():
        return False  # a label reads on
    cells = [cell for row in rows for cell in row.phrases[1:]]
    names = [
        value for value in values if all(cell.is_amount for cell in cells if value.is_in_line_with(cell))
    ]
    has_enough_names = len(names) >= min(2, len(rows[-1].phrases) - 1)
    return has_enough_names and (is_apart or (line.is_bold and all(name.is_figure for name in names)))


def _fits(line: Line, rows: Sequence[Line]) -> bool:
    """Tell whether most of a line's values stand under cells of the rows above."""
    cells = [cell for row in rows for cell in row.phrases]
    values = line.phrases[1:]
    return 2 * sum(any(map(value.is_in_line_with, cells)) for value in values) >= len(values)
