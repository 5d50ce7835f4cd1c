"""Finds the grids that a page's rules form, and the words in each of their cells."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.page import Rect, Word
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase, phrased_lines
from citewell_retrieval.parsing.pdf.tables.rules import Rule, Ruling, between

_REACH = 2.5  # points by which a rule may stop short of the one that it meets
_NARROWEST_CELL = 4  # points; rules that are closer are a double rule
_MAX_PLACES = 50_000  # a finer grid is a drawing


@dataclass(frozen=True)
class Cell:
    rows: range
    columns: range
    lines: list[Line]

    @property
    def phrases(self) -> list[Phrase]:
        return [phrase for line in self.lines for phrase in line.phrases]


@dataclass(frozen=True)
class Lattice:
    """Rules that touch one another."""

    horizontal: list[Rule]
    vertical: list[Rule]
    xs: list[float]  # the boundaries of its columns
    ys: list[float]

    @property
    def area(self) -> Rect:
        return Rect(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def cells(self, words: Iterable[Word]) -> list[Cell]:
        """Return the rectangles that the rules enclose, in reading order, if they have text."""
        origins = self._origins()
        contents = defaultdict(list)
        for word in words:
            place = bisect(self.ys, word.center_y) - 1, bisect(self.xs, word.center_x) - 1
            if place in origins:
                contents[origins[place]].append(word)
        return [
            Cell(range(row, row + places // len(columns)), columns, phrased_lines(contents[row, columns]))
            for (row, columns), places in Counter(origins.values()).items()
            if (row, columns) in contents
        ]

    def _origins(self) -> dict[tuple[int, int], tuple[int, range]]:
        """Map each row and column to the first row and the columns of the cell that covers it."""
        xs = self.xs
        origins: dict[tuple[int, int], tuple[int, range]] = {}
        for row, (top, bottom) in enumerate(pairwise(self.ys)):
            drawn = [index for index, x in enumerate(xs[1:-1], 1) if _is_drawn(self.vertical, x, top, bottom)]
            for start, stop in pairwise([0, *drawn, len(xs) - 1]):
                columns = range(start, stop)
                origin = origins.get((row - 1, start))
                if not origin or origin[1] != columns or _is_drawn(self.horizontal, top, xs[start], xs[stop]):
                    origin = (row, columns)
                origins.update(((row, column), origin) for column in columns)
        return origins


@dataclass(eq=False)
class _Network:
    horizontal: list[Rule]
    vertical: list[Rule]


def lattices_of(ruling: Ruling) -> list[Lattice]:
    """Return those with several columns, smallest first, so that a table precedes a frame around it."""
    lattices = []
    for horizontal, vertical in _networks(ruling):
        xs = _boundaries(vertical, horizontal)
        ys = _boundaries(horizontal, vertical)
        if len(xs) > 2 and len(ys) > 1 and len(xs) * len(ys) < _MAX_PLACES:
            lattices.append(Lattice(horizontal, vertical, xs, ys))
    return sorted(lattices, key=lambda lattice: lattice.area.width * lattice.area.height)


def _networks(ruling: Ruling) -> list[tuple[list[Rule], list[Rule]]]:
    """Group the horizontal and the vertical rules that cross or meet."""
    networks: dict[Rule, _Network] = {}  # by each of their horizontal rules
    for rule in ruling.vertical:
        if rule.end - rule.start < _NARROWEST_CELL:
            continue
        near = between(ruling.horizontal, rule.start - _REACH, rule.end + _REACH)
        crossing = [each for each in near if each.start - _REACH <= rule.position <= each.end + _REACH]
        met = {networks.setdefault(each, _Network([each], [])) for each in crossing}
        if not met:
            continue
        largest, *others = sorted(met, key=lambda network: -len(network.horizontal))
        largest.vertical.append(rule)
        for other in others:
            largest.horizontal += other.horizontal
            largest.vertical += other.vertical
            networks.update(dict.fromkeys(other.horizontal, largest))
    return [(sorted(each.horizontal), sorted(each.vertical)) for each in dict.fromkeys(networks.values())]


def _boundaries(rules: Sequence[Rule], crossing: Sequence[Rule]) -> list[float]:
    """The ends of the crossing rules count too, since a table may have no frame."""
    ends = [min(rule.start for rule in crossing), max(rule.end for rule in crossing)]
    positions = sorted([*ends, *(rule.position for rule in rules)])
    return positions[:1] + [
        after for before, after in pairwise(positions) if after - before > _NARROWEST_CELL
    ]


def _is_drawn(rules: Sequence[Rule], position: float, start: float, end: float) -> bool:
    near = between(rules, position, position + _NARROWEST_CELL)
    return any(min(rule.end, end) - max(rule.start, start) > (end - start) / 2 for rule in near)
