"""Decides which lines of a table start a row, and which carry on the cells of the line above."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from citewell_retrieval.parsing.pdf.tables.grid import Cells, Column, PlacedLine, stacked
from citewell_retrieval.parsing.pdf.tables.lines import Phrase, is_bullet
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

TIGHTER = 0.85  # of the distance between rows, which have padding that a cell's lines lack
_WIDEST_LEADING = 1.6  # in heights of the type
_BANDED_SHARE = 0.8  # of the rows
_LONG_LABEL_WORDS = 5  # a shorter label that fills its column is just the longest


def rows_of(lines: Sequence[PlacedLine], columns: Sequence[Column], ruling: Ruling) -> list[Cells]:
    def is_separated(above: PlacedLine, below: PlacedLine) -> bool:
        edges = ruling.edges(above.line.middle, below.line.middle)
        return any(edge.covers(below.line.phrases[0].center_x) for edge in edges)

    # How the lines that surely start a row are set shows how to tell the others.
    pairs = list(pairwise(lines))
    starts = [(above, below) for above, below in pairs if _have_figures_in_line(above.cells, below.cells)]
    starts = starts or _widest_gaps(lines)
    pitches = sorted(below.line.middle - above.line.middle for above, below in starts)
    # The median would be too large, as groups of rows are further apart.
    pitch = pitches[len(pitches) // 3] if pitches else 0
    style = _Style(
        columns,
        pitch,
        is_padded=any(below.line.middle - above.line.middle < TIGHTER * pitch for above, below in pairs),
        is_banded=sum(is_separated(*pair) for pair in starts) > max(_BANDED_SHARE * len(starts), 1),
    )

    rows = [line.cells for line in lines[:1]]
    for (above, below), after in zip_longest(pairs, lines[2:]):
        starts_row = is_separated(above, below) or (
            after and _starts_tall_cell(rows[-1], above, below, after)
        )
        if not starts_row and style.continues(rows[-1], above, below):
            rows[-1] = stacked([rows[-1], below.cells])
        else:
            rows.append(below.cells)
    return rows


def _widest_gaps(lines: Sequence[PlacedLine]) -> list[tuple[PlacedLine, PlacedLine]]:
    """Return the lines that are furthest apart between two labels, which may be centered in their rows."""
    labeled = [index for index, line in enumerate(lines) if _looks_like_row(line.cells)]
    return [
        max(pairwise(lines[start : end + 1]), key=lambda pair: pair[1].line.middle - pair[0].line.middle)
        for start, end in pairwise(labeled)
    ]


@dataclass(frozen=True)
class _Style:
    columns: Sequence[Column]
    pitch: float  # the usual distance from a row's last line to the next row's first
    is_padded: bool  # the lines of a cell are closer than that
    is_banded: bool  # rules or shading set all rows apart

    def continues(self, row: Cells, above: PlacedLine, below: PlacedLine) -> bool:
        if _have_figures_in_line(row, below.cells) or _is_section_boundary(row, below.cells):
            return False
        if self.is_banded or below.line.middle - above.line.middle < TIGHTER * self.pitch:
            return True
        if above.line.is_staggered_with(below.line):
            return True
        if above.line.distance_to(below.line) > _WIDEST_LEADING:
            return False
        # Evenly spaced lines leave only the wording to go by.
        label, next_label = row[0], below.cells[0]
        if any(row[1:]) and next_label:
            return bool(label) and label[-1].reads_on_in(next_label[0]) and not label[0].starts_in_lowercase
        filled = [index for index, cell in enumerate(below.cells) if cell]
        if len(filled) == 1 and not next_label and row[filled[0]] and not self.is_padded:
            return True  # such as a reference under a payment's description
        cells = enumerate(zip(row, below.cells, strict=True))
        return any(
            self._wraps(upper[-1], lower[0], index) for index, (upper, lower) in cells if upper and lower
        )

    def _wraps(self, above: Phrase, below: Phrase, column: int) -> bool:
        """Tell whether a phrase reads on in the next, or ends where the next word would not have fitted."""
        if above.words[-1].is_bold != below.words[0].is_bold:
            return False
        is_full = not self.is_padded and above.right + below.words[0].width > self.columns[column].right
        is_long = len(above.words) >= (_LONG_LABEL_WORDS if column == 0 else 2)
        return above.reads_on_in(below) or (is_full and is_long) or (column > 0 and is_bullet(below.words[0]))


def _starts_tall_cell(row: Cells, above: PlacedLine, line: PlacedLine, after: PlacedLine) -> bool:
    """Tell whether a line stands half a line above the next row's label, which is centered beside it."""
    is_between_labels = bool(row[0] and after.cells[0]) and not line.cells[0]
    return (
        is_between_labels
        and line.line.is_staggered_with(after.line)
        and not above.line.is_staggered_with(line.line)
    )


def _is_section_boundary(row: Cells, line: Cells) -> bool:
    """A label such as "Current assets:", or one in bold over plain rows, has a row to itself."""
    if not (row[0] and line[0]):
        return False
    label, next_label = row[0][-1], line[0][0]
    if next_label.starts_in_lowercase and not label.text.endswith(":"):
        return False
    if not any(row[1:]):
        return label.text.endswith(":") or (label.words[0].is_bold and not next_label.words[0].is_bold)
    return not any(line[1:]) and next_label.text.endswith(":")


def _have_figures_in_line(above: Cells, below: Cells) -> bool:
    pairs = zip(above, below, strict=True)
    return any(upper[0].is_figure and lower[0].is_figure for upper, lower in pairs if upper and lower)


def _looks_like_row(cells: Cells) -> bool:
    label, *values = cells
    return bool(label) and any(values) and not label[0].starts_in_lowercase
