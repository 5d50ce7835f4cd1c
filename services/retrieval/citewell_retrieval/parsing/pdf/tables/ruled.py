"""Finds the tables whose cells are drawn as a grid."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.page import Word
from citewell_retrieval.parsing.pdf.tables.grid import (
    Cells,
    Column,
    Grid,
    PlacedLine,
    nearest,
    text_of,
)
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase, lines_of
from citewell_retrieval.parsing.pdf.tables.rows import rows_of
from citewell_retrieval.parsing.pdf.tables.rules import Rule, Ruling, between

_REACH = 2.5  # points by which a rule may stop short of the one that it meets
_NARROWEST_CELL = 4  # points; rules that are closer are a double rule
_MAX_HEADER_ROWS = 5
_MAX_REPEATED_CHARACTERS = 100  # of a cell that spans rows, and is repeated in each


@dataclass(frozen=True)
class _Cell:
    rows: range
    columns: range
    lines: list[Line]

    @property
    def phrases(self) -> list[Phrase]:
        return [phrase for line in self.lines for phrase in line.phrases]


def ruled_grids(words: Sequence[Word], ruling: Ruling) -> Iterator[Grid]:
    """Yield the grids from the smallest, so that a frame around a table does not take its words."""
    for horizontal, vertical in sorted(_networks(ruling), key=lambda network: _area(*network)):
        xs = _boundaries(vertical, horizontal)
        ys = _boundaries(horizontal, vertical)
        if len(xs) < 3 or len(ys) < 2:
            continue
        inside = [
            word
            for word in words
            if 2 * xs[0] < word.left + word.right < 2 * xs[-1]
            and 2 * ys[0] < word.top + word.bottom < 2 * ys[-1]
        ]
        cells = _cells(inside, xs, ys, horizontal, vertical)
        if _is_table(cells) and (grid := _grid(cells, [Column(*pair) for pair in pairwise(xs)], ys)):
            yield grid
            taken = set(map(id, inside))
            words = [word for word in words if id(word) not in taken]


def _networks(ruling: Ruling) -> list[tuple[list[Rule], list[Rule]]]:
    """Group the horizontal and vertical rules that touch one another."""
    networks: list[tuple[set[Rule], list[Rule]]] = []
    for rule in ruling.vertical:
        crossing = between(ruling.horizontal, rule.start - _REACH, rule.end + _REACH)
        horizontal = {each for each in crossing if each.covers(rule.position, _REACH)}
        if not horizontal or rule.end - rule.start < _NARROWEST_CELL:
            continue
        vertical = [rule]
        for network in [each for each in networks if not each[0].isdisjoint(horizontal)]:
            networks.remove(network)
            horizontal |= network[0]
            vertical += network[1]
        networks.append((horizontal, vertical))
    return [(sorted(horizontal), sorted(vertical)) for horizontal, vertical in networks]


def _area(horizontal: Sequence[Rule], vertical: Sequence[Rule]) -> float:
    return (horizontal[-1].position - horizontal[0].position) * (vertical[-1].position - vertical[0].position)


def _boundaries(rules: Sequence[Rule], crossing: Sequence[Rule]) -> list[float]:
    """The ends of the crossing rules count too, since a table may have no frame."""
    ends = [min(rule.start for rule in crossing), max(rule.end for rule in crossing)]
    positions = sorted([*ends, *(rule.position for rule in rules)])
    return [
        positions[0],
        *(after for before, after in pairwise(positions) if after - before > _NARROWEST_CELL),
    ]


def _is_drawn(rules: Sequence[Rule], position: float, start: float, end: float) -> bool:
    near = between(rules, position - 0.01, position + 1.5 * _NARROWEST_CELL)
    return any(min(rule.end, end) - max(rule.start, start) > (end - start) / 2 for rule in near)


def _cells(
    words: Iterable[Word],
    xs: Sequence[float],
    ys: Sequence[float],
    horizontal: Sequence[Rule],
    vertical: Sequence[Rule],
) -> list[_Cell]:
    """Return the rectangles that the rules enclose, in reading order, if they have text."""
    origins: dict[
        tuple[int, int], tuple[int, range]
    ] = {}  # of each place: its cell's first row, and its columns
    heights: dict[tuple[int, range], int] = defaultdict(int)
    for row, (top, bottom) in enumerate(pairwise(ys)):
        inner = [index for index, x in enumerate(xs[1:-1], 1) if _is_drawn(vertical, x, top, bottom)]
        for start, stop in pairwise([0, *inner, len(xs) - 1]):
            origin = origins.get((row - 1, start))
            if (
                not origin
                or origin[1] != range(start, stop)
                or _is_drawn(horizontal, top, xs[start], xs[stop])
            ):
                origin = (row, range(start, stop))
            heights[origin] += 1
            origins.update(((row, column), origin) for column in range(start, stop))
    contents = defaultdict(list)
    for word in words:
        place = bisect(ys, (word.top + word.bottom) / 2) - 1, bisect(xs, (word.left + word.right) / 2) - 1
        contents[origins[place]].append(word)
    cells = (
        _Cell(range(row, row + height), columns, lines_of(contents[row, columns]))
        for (row, columns), height in heights.items()
    )
    return [cell for cell in cells if cell.lines]


def _is_table(cells: Sequence[_Cell]) -> bool:
    """A chart's grid is mostly empty, and a table with few rules is better read by its alignment."""
    rows = {cell.rows.start for cell in cells}
    columns = {cell.columns.start for cell in cells}
    if len(columns) < 2 or len(cells) < max(len(rows) + 1, len(rows) * len(columns) / 4):
        return False
    lines = [line for cell in cells for line in cell.lines]
    undivided = sum(line.has_cells and line.has_amounts for line in lines)
    return undivided <= len(lines) / 8


def _grid(cells: Sequence[_Cell], columns: list[Column], ys: Sequence[float]) -> Grid | None:
    starting: dict[int, list[_Cell]] = defaultdict(list)
    for cell in cells:
        starting[cell.rows.start].append(cell)
    bands = list(starting.values())
    # A title or a note in a cell as wide as the table is text beside the table.
    while bands and _is_full_width(bands[0], columns):
        del bands[0]
    while bands and _is_full_width(bands[-1], columns):
        del bands[-1]
    if not bands:
        return None
    length = _header_length(bands)
    header: Cells = [[] for _ in columns]
    for cell in (cell for band in bands[:length] for cell in band):
        for column in cell.columns:
            header[column] += cell.phrases
    rows = list(_rows(bands[length:], columns, ys))
    if not rows:
        return (
            Grid(columns, [[] for _ in columns], [header], is_header_marked=False)
            if len(columns) > 2
            else None
        )
    used = sorted({cell.columns.start for band in bands for cell in band})
    is_marked = (
        length > 1
        or any(map(_has_amounts, bands[length:]))
        or (_is_bold(bands[0]) and not _is_bold(bands[-1]))
    )
    return Grid(
        [columns[index] for index in used],
        [header[index] for index in used],
        [[row[index] for index in used] for row in rows],
        bool(length and is_marked),
    )


def _is_full_width(band: Sequence[_Cell], columns: Sequence[Column]) -> bool:
    return len(band[0].columns) == len(columns) and not any(line.has_amounts for line in band[0].lines)


def _is_bold(band: Sequence[_Cell]) -> bool:
    return all(cell.lines[0].is_bold for cell in band)


def _has_amounts(band: Sequence[_Cell]) -> bool:
    return any(cell.columns.start and all(phrase.is_amount for phrase in cell.phrases) for cell in band)


def _header_length(bands: Sequence[Sequence[_Cell]]) -> int:
    """The header goes on while its cells reach down, or span columns that the next row names one by one."""
    first = bands[0]
    if (
        _has_amounts(first)
        and first[0].columns.start == 0
        and not (_is_bold(first) and not _is_bold(bands[1 % len(bands)]))
    ):
        return 0
    length = 1
    while length < min(len(bands) - 1, _MAX_HEADER_ROWS):
        above, band = bands[length - 1], bands[length]
        reaches_down = any(band[0].rows.start in cell.rows for each in bands[:length] for cell in each)
        divides = any(sum(each.columns.start in cell.columns for each in band) > 1 for cell in above)
        has_no_label = (
            band[0].columns.start > 0
            and len(band) > 1
            and _has_amounts(bands[-1])
            and not any(cell.phrases[0].is_figure for cell in band)
        )
        if not (reaches_down or divides or has_no_label) or (
            _has_amounts(band) and band[0].columns.start == 0
        ):
            break
        length += 1
    return length


def _rows(
    bands: Sequence[Sequence[_Cell]], columns: Sequence[Column], ys: Sequence[float]
) -> Iterator[Cells]:
    """Take the bands that cells join together, since their lines may be rows that no rule divides."""
    group: list[Sequence[_Cell]] = []
    for band in bands:
        if group and not any(band[0].rows.start in cell.rows for each in group for cell in each):
            yield from _rows_of_group(group, columns)
            group = []
        group.append(band)
    if group:
        yield from _rows_of_group(group, columns)


def _rows_of_group(bands: Sequence[Sequence[_Cell]], columns: Sequence[Column]) -> Iterator[Cells]:
    cells = [cell for band in bands for cell in band]
    stacks = [
        cell
        for cell in cells
        if sum(line.phrases[-1].is_figure for line in cell.lines) > max(1, len(cell.lines) / 2)
    ]
    tallest = max((len(cell.lines) for cell in stacks), default=0)
    if (
        stacks
        and (len(bands) > 1 or tallest > 2 or len(stacks) > 1)
        and sum(len(cell.lines) >= tallest for cell in cells) > 1
        and len(cells[0].lines) > 1
    ):
        yield from rows_of(_lines_across(cells, columns), columns, Ruling([], [], []))
        return
    for band in bands:
        row: Cells = [[] for _ in columns]
        for cell in cells:
            is_repeated = (
                band[0].rows.start in cell.rows
                and len(text_of(cell.phrases)) <= _MAX_REPEATED_CHARACTERS
                and not cell.phrases[0].is_amount
            )
            if cell.rows.start == band[0].rows.start or is_repeated:
                for line in cell.lines:
                    for phrase in line.phrases:
                        row[_column_of(phrase, cell, columns)].append(phrase)
        yield row


def _column_of(phrase: Phrase, cell: _Cell, columns: Sequence[Column]) -> int:
    """A cell that spans columns is in the first, unless only the rules between its values are left out."""
    if len(cell.columns) > 1 and any(line.has_cells for line in cell.lines):
        return cell.columns[nearest(phrase, [columns[index] for index in cell.columns])]
    return cell.columns.start


def _lines_across(cells: Sequence[_Cell], columns: Sequence[Column]) -> list[PlacedLine]:
    parts = sorted(((line, cell) for cell in cells for line in cell.lines), key=lambda part: part[0].middle)
    across: list[PlacedLine] = []
    for line, cell in parts:
        if not across or across[-1].line.distance_to(line) > 0.4:
            across.append(PlacedLine(line, [[] for _ in columns]))
        for phrase in line.phrases:
            across[-1].cells[_column_of(phrase, cell, columns)].append(phrase)
    return across
