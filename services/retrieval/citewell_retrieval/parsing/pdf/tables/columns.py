"""Finds the columns of a table that has no grid, from the white space that runs down between them."""

from collections.abc import Sequence
from itertools import pairwise

from citewell_retrieval.parsing.pdf.tables.grid import Column, nearest, overlapped
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase

_LINES_PER_SPANNING_CELL = 6  # one line in so many may run across a gap between columns


def columns_of(header: Sequence[Line], body: Sequence[Line]) -> list[Column]:
    lines = [line for line in body if len(line.phrases) > 1]
    phrases = [phrase for line in lines for phrase in line.phrases]
    columns = _covered(phrases, more_than=len(lines) // _LINES_PER_SPANNING_CELL)
    lone = [line.phrases[0] for line in body if len(line.phrases) == 1]
    for phrase in sorted(phrases + lone, key=lambda phrase: phrase.width):
        _include(phrase, columns)
    columns = [part for column in columns for part in _divided(column, lines)]
    return _with_names(columns, header, body)


def _covered(phrases: Sequence[Phrase], more_than: int) -> list[Column]:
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
            left, right = columns[index]
            columns[index] = Column(min(left, phrase.left), max(right, phrase.right))


def _divided(column: Column, lines: Sequence[Line]) -> list[Column]:
    """Divide a column in which amounts stand side by side, under cells that span them."""
    inside = ([each for each in line.phrases if column.left < each.center < column.right] for line in lines)
    side_by_side = [
        phrase for phrases in inside if len(phrases) > 1 and phrases[-1].is_amount for phrase in phrases
    ]
    parts = _covered(side_by_side, more_than=0)
    if len(parts) < 2:
        return [column]
    return [Column(column.left, parts[0].right), *parts[1:-1], Column(parts[-1].left, column.right)]


def _with_names(columns: list[Column], header: Sequence[Line], body: Sequence[Line]) -> list[Column]:
    """Add the columns that have only a name, and join those that are one column set in two ways."""
    if not columns:
        return []
    names = max(reversed(header), key=lambda line: len(line.phrases)).phrases if header else []
    named = {index for line in header for name in line.phrases for index in overlapped(name, columns)}
    blank = []
    for name in names:
        if not overlapped(name, columns):
            # A name may be set to the left of amounts that are set to the right.
            unnamed = [
                index
                for index, column in enumerate(columns)
                if index
                and index not in named
                and not any(
                    min(name.left, column.left) < left < max(name.left, column.left)
                    for left in [each.left for each in names] + [each.left for each in columns]
                )
            ]
            if unnamed:
                index = unnamed[nearest(name, [columns[each] for each in unnamed])]
                named.add(index)
                columns[index] = Column(
                    min(name.left, columns[index].left), max(name.right, columns[index].right)
                )
            else:
                blank.append(Column(name.left, name.right))
    columns = sorted(columns + blank)
    used = [{nearest(phrase, columns) for phrase in line.phrases} for line in body]
    name_lines = [{nearest(phrase, columns) for phrase in line.phrases} for line in header]
    users = [
        {row for row, indexes in enumerate(used + name_lines) if index in indexes}
        for index in range(len(columns))
    ]
    has_name = [any(index in indexes for indexes in name_lines) for index in range(len(columns))]
    joined = columns[:1]
    for index, (before, column) in enumerate(pairwise(columns), 1):
        is_near = column.left - before.right < body[0].height
        is_one = (
            not users[index - 1] & users[index]
            and not (has_name[index - 1] and has_name[index])
            and (is_near or bool(header))
        )
        if is_one:
            joined[-1] = Column(joined[-1].left, column.right)
            users[index] |= users[index - 1]
            has_name[index] |= has_name[index - 1]
        else:
            joined.append(column)
    return joined
