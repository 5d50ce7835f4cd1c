"""Reads the header of a table that has no grid: where it ends, and which columns each name spans."""

import re
from collections.abc import Sequence
from itertools import pairwise

from citewell_retrieval.parsing.pdf.tables.grid import Cells, Column, nearest, overlapped, text_of
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

MAX_HEADER_LINES = 10
_PERIOD = re.compile(r"\b(?:19|20)\d\d\b")


def header_length(lines: Sequence[Line], ruling: Ruling) -> tuple[int, bool]:
    """Return how many lines the header has, and whether anything but their position says so."""
    left = min(line.left for line in lines)
    right = max(line.right for line in lines)
    label_limit = min(line.phrases[1].left for line in lines if len(line.phrases) > 1)
    first_amounts = next((index for index, line in enumerate(lines) if line.has_amounts), len(lines))
    most_cells = max(len(line.phrases) for line in lines)

    def is_ruled_off(above: Line, below: Line) -> bool:
        rules = ruling.under(above.middle, below.middle)
        return sum(rule.end - rule.start for rule in rules) > 0.8 * (right - left)

    def is_set_off(above: Line, below: Line) -> bool:
        return is_ruled_off(above, below) or (above.is_bold and not below.is_bold)

    pairs = list(pairwise(lines[: MAX_HEADER_LINES + 1]))
    is_complete = False
    for length, (above, below) in enumerate(pairs[:first_amounts], 1):
        is_complete |= len(above.phrases) >= max(most_cells - 1, 2)
        if is_complete and below.left < left + below.height and below.has_cells and is_set_off(above, below):
            return length, True
    with_amounts = sum(line.has_amounts for line in lines)
    if (
        0 < first_amounts <= MAX_HEADER_LINES
        and 2 * with_amounts >= sum(line.has_cells for line in lines[first_amounts:]) > 0
    ):
        # Labels such as "Assets" between the header and the first amounts are rows.
        names = [
            index
            for index, line in enumerate(lines[:first_amounts])
            if line.has_cells or line.left >= label_limit - line.height or line.left > (left + right) / 2
        ]
        return (names[-1] + 1, True) if names else (0, False)
    if first_amounts == 0:
        # Figures can name columns too, as rates and sizes do.
        has_no_label = lines[0].left >= label_limit and all(line.left < label_limit for line in lines[1:])
        is_alone_bold = lines[0].is_bold and not any(line.is_bold for line in lines[1:-1]) and len(lines) > 2
        return (1, True) if has_no_label or is_alone_bold else (0, False)
    first_cells = next(index for index, line in enumerate(lines) if line.has_cells)
    return first_cells + 1, False


def header_of(lines: Sequence[Line], columns: Sequence[Column], ruling: Ruling) -> Cells:
    """Work upwards, since the names below a phrase show which columns belong together."""
    cells: Cells = [[] for _ in columns]
    for line in reversed(lines):
        names = [text_of(cell) for cell in cells]
        spans = _spans(line, columns, names, ruling)
        for phrase, span in reversed(list(zip(line.phrases, spans, strict=True))):
            for index in span:
                cells[index].insert(0, phrase)
    return cells


def _spans(
    line: Line, columns: Sequence[Column], names: Sequence[str], ruling: Ruling
) -> list[Sequence[int]]:
    own = [[nearest(phrase, columns)] for phrase in line.phrases]
    spans: list[Sequence[int]] = list(own)
    first = 0
    if columns[0].overlap(line.phrases[0]) > 0 and line.left < columns[0].center:
        spans[0] = [0]
        first = 1
    phrases = line.phrases[first:]
    groups = _repeated_groups(names)
    if len(groups) == len(phrases) == len({phrase.text for phrase in phrases}) and all(
        index in group for (index,), group in zip(own[first:], groups, strict=True)
    ):
        return [*spans[:first], *groups]
    for number, phrase in enumerate(phrases, first):
        taken = {index for other, span in enumerate(spans) if other != number for index in span}
        free = [index for index in range(1, len(columns)) if index not in taken]
        if span := _underlined(phrase, line, columns, ruling):
            spans[number] = span
        elif any(names):
            spans[number] = _centered(phrase, columns, names, free, len(phrases) == 1) or spans[number]
    return spans


def _repeated_groups(names: Sequence[str]) -> list[range]:
    """Find groups of columns that start with the same name, as in Shares, Amount, Shares, Amount."""
    starts = [index for index, name in enumerate(names) if index and name and name == names[1]]
    groups = [range(start, stop) for start, stop in pairwise([*starts, len(names)])]
    if len(groups) < 2:
        return []
    return [*groups[:-1], groups[-1][: len(groups[-2])]]


def _underlined(phrase: Phrase, line: Line, columns: Sequence[Column], ruling: Ruling) -> list[int]:
    """Return the columns that a rule spans, if it is under this phrase alone."""
    for rule in ruling.under(line.middle, line.middle + 1.4 * line.height):
        is_under = [other for other in line.phrases if rule.covers(other.center)] == [phrase]
        if is_under and rule.end - rule.start > phrase.width + 2 and not rule.covers(columns[0].center):
            return [index for index, column in enumerate(columns) if rule.covers(column.center)]
    return []


def _centered(
    phrase: Phrase, columns: Sequence[Column], names: Sequence[str], free: Sequence[int], is_alone: bool
) -> Sequence[int]:
    """Return the columns that a phrase stands over, unless it is the first line of one column's name."""
    touched = [index for index in overlapped(phrase, columns) if index in free]
    periods = [index for index in free if _PERIOD.search(names[index])]
    is_over_one = len(touched) == 1 and abs(columns[touched[0]].center - phrase.center) < phrase.width / 2
    is_in_middle = (
        bool(free)
        and abs((columns[free[0]].left + columns[free[-1]].right) / 2 - phrase.center) < phrase.width / 2
    )
    if is_alone and len(periods) == len(free) and (is_in_middle or not is_over_one):
        return free
    if is_over_one and not (
        is_alone
        and is_in_middle
        and phrase.width > 1.5 * (columns[touched[0]].right - columns[touched[0]].left)
    ):
        return touched
    tolerance = 1.5 * (phrase.bottom - phrase.top)
    for start in free:
        stop = start
        while stop + 1 in free:
            stop += 1
        for end in range(stop, start, -1):
            if abs((columns[start].left + columns[end].right) / 2 - phrase.center) < tolerance:
                return range(start, end + 1)
    return touched
