"""Finds the borders between columns that stand hardly further apart than words do.

Such a border is a gap that has no space drawn in it, and that runs on as a white channel through other rows.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from citewell_retrieval.parsing.pdf.lines import Line
from citewell_retrieval.parsing.pdf.page import Word

# Gaps are in heights of the type. A space is about 0.25, and 0.55 in a typewriter's face.
CELL_GAP = 0.65  # sets cells apart by itself
_WIDER_THAN_SPACE = 0.42
_NARROWEST_BORDER = 0.15  # a spreadsheet leaves about 0.18, and a browser 0.23 in a table that has no style
_WIDER = 1.5  # than the page's usual space

_WIDEST_ROW_GAP = 3  # between the middles of lines, in heights of the type
_NEAR_LINES = 12  # on each side, among which other rows are looked for
_BORDER_SHARE = 2 / 3  # of a line's narrow breaks. In prose, few of them line up.
_ROW_BESIDE = 1 / 3  # what a row counts for if it has cells on only one side of a gap
_ROWS_WITHOUT_SPACES = 3  # that must share a border which only its width tells from a space


class _Gap(NamedTuple):
    left: float
    right: float
    word: Word  # after it
    size: float  # in heights of the type


def words_after_borders(lines: Sequence[Line]) -> set[Word]:
    pairs = (pair for line in lines for pair in pairwise(line.words))
    if not any(_is_narrow(gap_between(before, word)) for before, word in pairs if not word.follows_space):
        return set()  # as on most pages
    gaps = [_gaps(line) for line in lines]
    narrow = [gap for each in gaps for gap in each if _is_narrow(gap.size)]
    empty = sum(not gap.word.follows_space for gap in narrow)
    if not empty:
        return set()
    if empty < len(narrow):
        borders = _Channels(lines, gaps, _NARROWEST_BORDER, has_spaces=True).borders()
        if 2 * len(borders) >= empty:
            return borders
    # The empty gaps are mostly between words, so this page doesn't draw its spaces. TeX never does.
    space = sorted(gap.size for gap in narrow)[len(narrow) // 3]
    return _Channels(lines, gaps, max(_WIDER_THAN_SPACE, _WIDER * space), has_spaces=False).borders()


def gap_between(before: Word, word: Word) -> float:
    return (word.left - before.right) / max(word.bottom - word.top, before.bottom - before.top, 1)


def _is_narrow(gap: float) -> bool:
    return _NARROWEST_BORDER < gap <= CELL_GAP


def _gaps(line: Line) -> list[_Gap]:
    gaps = [_Gap(one.right, word.left, word, gap_between(one, word)) for one, word in pairwise(line.words)]
    return [gap for before, gap in zip(line.words, gaps, strict=False) if not _binds(before, gap)]


def _binds(before: Word, gap: _Gap) -> bool:
    """A figure's sign, decimals or note, or a field's value, may be placed by itself just to align it."""
    if before.text == "$":
        return True
    is_note = gap.word.text[0] == "(" and gap.word.size < before.size
    return gap.size <= CELL_GAP and (is_note or gap.word.text[0] == "." or before.text[-1] == ":")


class _Channels:
    def __init__(
        self, lines: Sequence[Line], gaps: Sequence[Sequence[_Gap]], narrowest: float, has_spaces: bool
    ) -> None:
        self._lines = lines
        self._has_spaces = has_spaces
        # A break is a gap that may be more than a space.
        self._breaks = [
            [
                gap
                for gap in each
                if gap.size > (CELL_GAP if gap.word.follows_space else min(narrowest, CELL_GAP))
            ]
            for each in gaps
        ]

    def borders(self) -> set[Word]:
        found: set[Word] = set()
        for index, breaks in enumerate(self._breaks):
            first, *rest = self._lines[index].words
            if first.text.isdigit() and [gap.word for gap in breaks] == rest[:1]:
                continue  # a numbered item
            narrow = [gap for gap in breaks if gap.size <= CELL_GAP]
            borders = [gap.word for gap in narrow if self._is_border(gap, index)]
            if len(borders) >= _BORDER_SHARE * len(narrow):
                found.update(borders)
        return found

    def _is_border(self, gap: _Gap, index: int) -> bool:
        if self._has_spaces:
            return self._runs_through(gap, index, rows_needed=1)
        # The wide gaps of a justified line can run on into those of a table beside it.
        return not gap.word.text[0].islower() and self._runs_through(gap, index, _ROWS_WITHOUT_SPACES)

    def _runs_through(self, gap: _Gap, index: int, rows_needed: int) -> bool:
        """Follow a gap up and down, as far as a line that runs across it."""
        height = gap.word.height
        rows = 0.0
        for others in (range(index - 1, -1, -1), range(index + 1, len(self._lines))):
            left, right = gap.left, gap.right
            for last, other in pairwise([index, *others[:_NEAR_LINES]]):
                line = self._lines[other]
                left, right = self._white_part(left, right, other)
                distance = abs(line.center_y - self._lines[last].center_y)
                if right - left < _NARROWEST_BORDER * height or distance > _WIDEST_ROW_GAP * height:
                    break
                if self._breaks[other]:
                    rows += 1 if line.left < left and right < line.right else _ROW_BESIDE
                if rows >= rows_needed:
                    return True
        return False

    def _white_part(self, left: float, right: float, index: int) -> tuple[float, float]:
        """Return the widest part of a stretch that is beside a line, or in one of its breaks."""
        line = self._lines[index]
        parts = [(left, min(right, line.left)), (max(left, line.right), right)]
        parts += [
            (max(left, gap.left), min(right, gap.right))
            for gap in self._breaks[index]
            if gap.left < right and left < gap.right
        ]
        return max(parts, key=lambda part: part[1] - part[0])
