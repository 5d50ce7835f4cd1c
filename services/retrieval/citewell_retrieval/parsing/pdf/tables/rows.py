"""Decides which lines of a table start a row, and which carry on the cells of the line above."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.tables.grid import Cells, Column, PlacedLine, stacked
from citewell_retrieval.parsing.pdf.tables.lines import Phrase
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

_TIGHTER = 0.85  # of the distance between rows, which have padding that a cell's lines lack
_WIDEST_LEADING = 1.6  # in heights of the type
_OPEN_ENDING = re.compile(r"(?:[,&/]|\w-|\b(?:and|or|of|to|in|for|from|by|on|the|with|at))$")


def rows_of(lines: Sequence[PlacedLine], columns: Sequence[Column], ruling: Ruling) -> list[Cells]:
    pairs = list(pairwise(lines))
    is_separated = [
        ruling.separates(above.line.middle, below.line.middle, below.line.phrases[0].center)
        for above, below in pairs
    ]
    # How the lines that surely start a row are set shows how to tell the others.
    starts = [index for index, pair in enumerate(pairs) if _both_have_amounts(pair[0].cells, pair[1].cells)]
    starts = starts or [index for index, (_, below) in enumerate(pairs) if _looks_like_start(below)]
    pitches = sorted(pairs[index][1].line.middle - pairs[index][0].line.middle for index in starts)
    style = _Style(
        columns,
        pitch=pitches[len(pitches) // 3] if pitches else 0,
        is_banded=sum(is_separated[index] for index in starts) > max(0.8 * len(starts), 1),
    )
    rows = [line.cells for line in lines[:1]]
    for (above, below), separated in zip(pairs, is_separated, strict=True):
        if not separated and style.continues(rows[-1], above, below):
            rows[-1] = stacked([rows[-1], below.cells])
        else:
            rows.append(below.cells)
    return rows


@dataclass(frozen=True)
class _Style:
    columns: Sequence[Column]
    pitch: float  # the usual distance from a row's last line to the next row's first
    is_banded: bool  # rules or shading set all rows apart

    def continues(self, row: Cells, above: PlacedLine, below: PlacedLine) -> bool:
        if _both_have_amounts(row, below.cells):
            return False
        label, next_label = row[0], below.cells[0]
        has_values, adds_values = any(row[1:]), any(below.cells[1:])
        if (
            label
            and next_label
            and _is_section_label(label[-1] if not has_values else next_label[0], adds_values != has_values)
        ):
            return False
        if self.is_banded or below.line.middle - above.line.middle < _TIGHTER * self.pitch:
            return True
        if above.line.distance_to(below.line) > _WIDEST_LEADING:
            return False
        shared = [index for index, cell in enumerate(below.cells) if cell and row[index]]
        if has_values and adds_values and next_label:
            return (
                bool(shared)
                and bool(label)
                and _runs_on(label[-1], next_label[0])
                and not label[0].text[0].islower()
            )
        if has_values and next_label:
            return bool(label) and _runs_on(label[-1], next_label[0])
        return any(self._wraps(row[index][-1], below.cells[index][0], index) for index in shared)

    def _wraps(self, above: Phrase, below: Phrase, column: int) -> bool:
        """Tell whether a phrase reads on in the next, or ends where the next word would not have fitted."""
        if above.words[-1].is_bold != below.words[0].is_bold:
            return False
        word = below.words[0]
        is_full = above.right + word.right - word.left > self.columns[column].right
        return _runs_on(above, below) or (is_full and len(above.words) > (4 if column == 0 else 1))


def _is_section_label(phrase: Phrase, stands_alone: bool) -> bool:
    return stands_alone and phrase.text.endswith(":") and not phrase.text[0].islower()


def _runs_on(above: Phrase, below: Phrase) -> bool:
    return below.text.lstrip("(")[:1].islower() or _OPEN_ENDING.search(above.text) is not None


def _both_have_amounts(above: Cells, below: Cells) -> bool:
    return any(
        upper and lower and upper[0].is_figure and lower[0].is_figure
        for upper, lower in zip(above, below, strict=True)
    )


def _looks_like_start(placed: PlacedLine) -> bool:
    label, *values = placed.cells
    return bool(label) and any(values) and not label[0].text[0].islower()
