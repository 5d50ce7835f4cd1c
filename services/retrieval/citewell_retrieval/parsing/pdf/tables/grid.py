"""A table while it is being read: phrases that have been given their rows and columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from citewell_retrieval.parsing.pdf.page import Word
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase


class Column(NamedTuple):
    left: float
    right: float

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    def overlap(self, other: "Column | Phrase") -> float:
        """Return the width that the two share, or else the distance between them as a negative number."""
        return min(self.right, other.right) - max(self.left, other.left)

    def including(self, other: "Column | Phrase") -> "Column":
        return Column(min(self.left, other.left), max(self.right, other.right))


Cells = list[list[Phrase]]  # for each column, its phrases in reading order


class PlacedLine(NamedTuple):
    line: Line
    cells: Cells


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    header: Cells  # a name that spans columns is in each of them
    rows: list[Cells]
    is_header_marked: bool  # it differs from the rows in more than coming first

    @property
    def words(self) -> list[Word]:
        cells = (cell for row in (self.header, *self.rows) for cell in row)
        return list(dict.fromkeys(word for cell in cells for word in words_of(cell)))


def words_of(cell: Iterable[Phrase]) -> list[Word]:
    return [word for phrase in cell for word in phrase.words]


def overlapped(phrase: Phrase, columns: Sequence[Column]) -> list[int]:
    return [
        index for index, (left, right) in enumerate(columns) if left < phrase.right and phrase.left < right
    ]


def nearest(phrase: Phrase | Column, columns: Sequence[Column]) -> int:
    overlaps = [column.overlap(phrase) for column in columns]
    return overlaps.index(max(overlaps))


def stacked(rows: Iterable[Cells]) -> Cells:
    """Make one row of several, column by column."""
    return [[phrase for cell in column for phrase in cell] for column in zip(*rows, strict=True)]


def plain_text(cell: Iterable[Phrase]) -> str:
    return " ".join(phrase.text for phrase in cell)
