"""Finds the columns of a table that has no grid, from the white space that runs down between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.tables.grid import Column, PlacedLine, nearest, overlapped
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase

_LINES_PER_SPANNING_CELL = 6  # one line in so many may run across a gap between columns


def columns_of(header: Sequence[Line], body: Sequence[Line], is_header_marked: bool) -> list[Column]:
    lines = [line for line in body if len(line.phrases) > 1]
    phrases = [phrase for line in lines for phrase in line.phrases]
    columns = _covered(phrases, more_than=len(lines) // _LINES_PER_SPANNING_CELL)
    lone_figures = [line.phrases[0] for line in body if len(line.phrases) == 1 and line.phrases[0].is_figure]
    for phrase in sorted(phrases + lone_figures, key=lambda phrase: phrase.width):
        _include(phrase, columns)
    columns = [part for column in columns for part in _divided(column, lines)]

    # A column may have a name and no values.
    names = max(reversed(header), key=lambda line: len(line.phrases)).phrases if header else []
    columns += [Column(name.left, name.right) for name in names if not overlapped(name, columns)]
    return _merged(sorted(columns), _lowest_names(header, columns) + names, body, is_header_marked)


def placed(body: Sequence[Line], columns: Sequence[Column]) -> list[PlacedLine]:
    rows = [line for line in body if len(line.phrases) > 1]
    with_text = {nearest(phrase, columns) for row in rows for phrase in row.phrases if not phrase.is_figure}
    lines = [PlacedLine(line, [[] for _ in columns]) for line in body]
    for line, cells in lines:
        for phrase in line.phrases:
            index = _column_of(phrase, columns)
            # A line of words over columns of figures is a centered label.
            is_label = len(line.phrases) == 1 and not (phrase.is_figure or phrase.starts_in_lowercase)
            cells[0 if is_label and index not in with_text else index].append(phrase)
    return lines


def _column_of(phrase: Phrase, columns: Sequence[Column]) -> int:
    """A figure is in the column that it overlaps most, and text is in the column where it starts."""
    touched = overlapped(phrase, columns)
    return touched[0] if len(touched) > 1 and not phrase.is_figure else nearest(phrase, columns)


def _covered(phrases: Sequence[Phrase], more_than: int) -> list[Column]:
    """Return the stretches across the page over which more than so many phrases stand."""
    edges = sorted([(phrase.left, 1) for phrase in phrases] + [(phrase.right, -1) for phrase in phrases])
    columns = []
    depth = 0
    start = 0.0
    for x, step in edges:
        depth += step
        if step > 0 and depth == more_than + 1:
            start = x
        elif step < 0 and depth == more_than:
            columns.append(Column(start, x))
    return columns


def _include(phrase: Phrase, columns: list[Column]) -> None:
    """Widen the column that a phrase is in, or add one. A phrase that spans columns changes nothing."""
    match overlapped(phrase, columns):
        case []:
            columns.append(Column(phrase.left, phrase.right))
            columns.sort()
        case [index]:
            columns[index] = columns[index].including(phrase)


def _divided(column: Column, lines: Sequence[Line]) -> list[Column]:
    """Divide a column in which amounts stand side by side, under cells that span them."""
    side_by_side = []
    for line in lines:
        inside = [phrase for phrase in line.phrases if column.left < phrase.center_x < column.right]
        if len(inside) > 1 and inside[-1].is_amount:
            side_by_side += inside
    parts = _covered(side_by_side, more_than=0)
    if len(parts) < 2:
        return [column]
    return [Column(column.left, parts[0].right), *parts[1:-1], Column(parts[-1].left, column.right)]


def _lowest_names(header: Sequence[Line], columns: Sequence[Column]) -> list[Phrase]:
    """Return the phrases that stand right over a column, with no other in between."""
    names: list[Phrase] = []
    below: list[Phrase] = []
    for line in reversed(header):
        names += [phrase for phrase in line.phrases if not any(map(phrase.is_in_line_with, below))]
        below += line.phrases
    return [
        name
        for name in names
        if any(
            name.left < column.center_x < name.right or column.left < name.center_x < column.right
            for column in columns
        )
    ]


@dataclass(frozen=True)
class _Candidate:
    column: Column
    lines: set[Line]  # that have a phrase in it
    has_name: bool

    def complements(self, other: "_Candidate", are_names_sure: bool) -> bool:
        """No line fills both, and only one has a name. The names keep a debit apart from a credit."""
        if not self.lines.isdisjoint(other.lines) or (self.has_name and other.has_name):
            return False
        # What was taken for names may be a row that goes on from the previous page, with blank cells.
        return are_names_sure or not (self.lines and other.lines)


def _merged(
    columns: Sequence[Column], names: Sequence[Phrase], body: Sequence[Line], are_names_sure: bool
) -> list[Column]:
    """Merge neighbors that are one column set in two ways, as a centered name is over amounts set right."""
    if not columns:
        return []
    named = {nearest(name, columns) for name in names if overlapped(name, columns)}
    if 1 in named:
        named.add(0)  # the labels need no name
    candidates = [_Candidate(column, set(), index in named) for index, column in enumerate(columns)]
    for line in body:
        for phrase in line.phrases:
            candidates[nearest(phrase, columns)].lines.add(line)

    while (index := _next_to_merge(candidates, are_names_sure)) is not None:
        left, right = candidates[index : index + 2]
        column = left.column.including(right.column)
        candidates[index : index + 2] = [
            _Candidate(column, left.lines | right.lines, left.has_name or right.has_name)
        ]
    return [candidate.column for candidate in candidates]


def _next_to_merge(candidates: Sequence[_Candidate], are_names_sure: bool) -> int | None:
    """Return the left index of a pair: first those where one has no other choice, then the nearest."""
    gaps = {
        index: right.column.left - left.column.right
        for index, (left, right) in enumerate(pairwise(candidates))
        if left.complements(right, are_names_sure)
    }
    forced = [
        index
        for index in gaps
        if (not candidates[index].has_name and index - 1 not in gaps)
        or (not candidates[index + 1].has_name and index + 1 not in gaps)
    ]
    return min(forced or gaps, key=gaps.__getitem__, default=None)
