"""Gives each column of a table without a grid its whole name, with the header lines that span it."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.tables.captions import is_unit
from citewell_retrieval.parsing.pdf.tables.grid import Cells, Column, nearest, overlapped, plain_text
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

_PERIOD = re.compile(r"\b(?:19|20)\d\d\b")
# In heights of the type:
_UNDERLINE_DEPTH = 1.4  # from the middle of a line
_OFF_CENTER = 1.5

_LEVEL = 1  # points

Span = Sequence[int]  # of columns


def names_of(header: Sequence[Line], columns: Sequence[Column], ruling: Ruling) -> Cells:
    """Work upwards, since the names below a phrase show which columns belong together."""
    names = _Names(list(columns), [[] for _ in columns], ruling)
    for line in reversed(header):
        names.add_above(line)
    return names.cells


@dataclass(frozen=True)
class _Names:
    columns: list[Column]  # each grows to hold its own name
    cells: Cells
    ruling: Ruling

    def add_above(self, line: Line) -> None:
        for phrase, span in reversed(list(zip(line.phrases, self._spans(line), strict=True))):
            for index in span:
                self.cells[index].insert(0, phrase)
            if list(span) == [nearest(phrase, self.columns)] and len(overlapped(phrase, self.columns)) <= 1:
                self.columns[span[0]] = self.columns[span[0]].including(phrase)

    def _spans(self, line: Line) -> list[Span]:
        spans: dict[Phrase, Span] = self._repeated_groups(line)
        if line.left < self.columns[0].center_x:
            spans[line.phrases[0]] = [0]
        over_values = [phrase for phrase in line.phrases if phrase.left >= self.columns[0].center_x]
        for phrase in over_values:
            if phrase in spans:
                continue
            others = (
                spans.get(other) or self._beneath(other) for other in over_values if other is not phrase
            )
            taken = {index for span in others for index in span}
            free = [index for index in range(1, len(self.columns)) if index not in taken]
            if len(over_values) == 1 and self._is_unit_of_all(phrase):
                spans[phrase] = [0]
                continue
            spans[phrase] = (
                self._underlined(phrase, line)
                or (len(over_values) == 1 and self._over_all(phrase, line, free))
                or self._over_spanning_names(phrase)
                or self._between_tall_names(phrase, free)
                or self._centered(phrase, free)
                or [nearest(phrase, self.columns)]
            )
        return [spans.get(phrase, [0]) for phrase in line.phrases]

    def _beneath(self, phrase: Phrase) -> Span:
        """Return the columns under a phrase, or the two that it stands between."""
        after = bisect(self.columns, (phrase.center_x,))
        return overlapped(phrase, self.columns) or [after - 1, after]

    def _repeated_groups(self, line: Line) -> dict[Phrase, Span]:
        """Match one phrase to each group of names that repeats, as Shares, Amount, Shares, Amount does."""
        names = [plain_text(cell) for cell in self.cells]
        repeated = next((name for name in names[1:] if name and names.count(name) > 1), None)
        starts = [index for index, name in enumerate(names) if name == repeated]
        if not starts:
            return {}
        end = min(2 * starts[-1] - starts[-2], len(names))
        groups = [range(start, stop) for start, stop in pairwise([*starts, end])]
        above = [[each for each in line.phrases if nearest(each, self.columns) in group] for group in groups]
        # The first lines of wrapped names would repeat too.
        if len({phrases[0].text for phrases in above if len(phrases) == 1}) < len(groups):
            return {}
        return {phrase: group for (phrase,), group in zip(above, groups, strict=True)}

    def _underlined(self, phrase: Phrase, line: Line) -> Span:
        """Return the columns that a rule or a shaded cell spans, if it is under this phrase alone."""
        spans = []
        for edge in self.ruling.edges(line.middle, line.middle + _UNDERLINE_DEPTH * line.height):
            above = [other for other in line.phrases if edge.covers(other.center_x)]
            is_emphasis = edge.end - edge.start < phrase.width + line.height / 4
            if above == [phrase] and not is_emphasis and not edge.covers(self.columns[0].center_x):
                spans.append(
                    [index for index, column in enumerate(self.columns) if edge.covers(column.center_x)]
                )
        return max(spans, key=len, default=[])

    def _is_unit_of_all(self, phrase: Phrase) -> bool:
        """Such a unit is written once, over the labels."""
        is_in_middle = abs(self._middle(1, -1) - phrase.center_x) < phrase.width / 2
        return is_unit(phrase.text) and (is_in_middle or len(overlapped(phrase, self.columns)) != 1)

    def _over_all(self, phrase: Phrase, line: Line, free: Span) -> Span:
        """A lone phrase holds for all values if it is their date, or stands over groups or over years."""
        if not free:
            return []
        is_in_middle = abs(self._middle(free[0], free[-1]) - phrase.center_x) < phrase.width / 2
        left, right = self.columns[free[0]].center_x, self.columns[free[-1]].center_x
        is_ruled_off = self.ruling.spans(
            line.middle, line.middle + _UNDERLINE_DEPTH * line.height, left, right
        )
        if self._over_spanning_names(phrase):
            return free if is_in_middle or is_ruled_off else []
        if is_in_middle and _PERIOD.search(phrase.text):
            return free
        are_years = all(_PERIOD.search(plain_text(self.cells[index])) for index in free)
        return free if are_years and (is_in_middle or len(overlapped(phrase, self.columns)) != 1) else []

    def _over_spanning_names(self, phrase: Phrase) -> Span:
        """What stands over a name that spans columns spans them too."""
        tops = [cell[0] if cell else None for cell in self.cells]
        below = {top for top in tops if top and tops.count(top) > 1 and phrase.is_in_line_with(top)}
        return [index for index, top in enumerate(tops) if top in below]

    def _between_tall_names(self, phrase: Phrase, free: Span) -> Span:
        """Names that are centered beside both rows of a header show that the others belong under a phrase."""
        column = nearest(phrase, self.columns)
        levels = {index: cell[0].center_y for index, cell in enumerate(self.cells) if cell}
        if column not in levels:
            return []
        middle = (phrase.center_y + levels[column]) / 2
        if not any(abs(level - middle) < _LEVEL for level in levels.values()):
            return []
        lower = [index for index in free if abs(levels.get(index, 0) - levels[column]) < _LEVEL]
        return lower if column in lower and lower[-1] - lower[0] < len(lower) else []

    def _centered(self, phrase: Phrase, free: Span) -> Span:
        """Return the most columns that a phrase is centered over, unless it starts one column's name."""
        touched = [index for index in overlapped(phrase, self.columns) if index in free]
        is_over_one = len(touched) == 1 and phrase.left < self.columns[touched[0]].center_x < phrase.right
        if is_over_one or not any(self.cells):
            return touched
        spans = [
            range(first, last + 1)
            for first in free
            for last in free
            if first < last and abs(self._middle(first, last) - phrase.center_x) < _OFF_CENTER * phrase.height
        ]
        return max((span for span in spans if set(span) <= set(free)), key=len, default=touched)

    def _middle(self, first: int, last: int) -> float:
        return (self.columns[first].left + self.columns[last].right) / 2
