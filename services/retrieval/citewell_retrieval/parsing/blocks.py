r"""The blocks that every format is read into, in reading order.

A block's text is what a person sees, with these conventions for what plain text can't show:

- A footnote's mark is `[^2]`, and an exponent `10^6`. An index is `CO2`, or `1010_2` after a number.
- An equation is LaTeX between `\(` and `\)`.
- A tick box is `[x]` or `[ ]`, before its label.
- Struck text is `~~45~~`. Hidden text and tracked deletions are left out.
- A table's title and unit are headings or short paragraphs right before the table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle on a page as it is displayed, in fractions of the page's size from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, slots=True, kw_only=True)
class OnPage:
    """Where something stands, in a format that has pages. Nothing spans two pages but a table."""

    page: int | None = None  # counted from 1
    boxes: tuple[Box, ...] = ()  # one for each line, in reading order, if the reader knows the lines


@dataclass(frozen=True, slots=True)
class Heading(OnPage):
    text: str
    level: int = 1  # 1 is the highest


@dataclass(frozen=True, slots=True)
class Paragraph(OnPage):
    text: str


@dataclass(frozen=True, slots=True)
class ListItem(OnPage):
    text: str
    marker: str = "-"  # as displayed, such as `8.1` or `(b)`
    depth: int = 0


@dataclass(frozen=True, slots=True)
class Answer(OnPage):
    """An entry in a list of questions and answers. Its text includes the question."""

    text: str
    question: str


@dataclass(frozen=True, slots=True)
class Row(OnPage):
    cells: Sequence[str]  # a blank cell is an empty string


@dataclass(frozen=True, slots=True)
class Table:
    """A table whose header is one row. A reader joins several header rows, so each name stands alone."""

    header: Row  # blank if the table has none
    rows: Sequence[Row]

    @classmethod
    def from_cells(cls, cells: Iterable[Sequence[str]], page: int | None = None) -> "Table":
        """Take the first row that is not blank for the header."""
        rows = [Row(row, page=page) for row in cells if any(map(str.strip, row))]
        return cls(rows[0] if rows else Row((), page=page), rows[1:])


Block = Heading | Paragraph | ListItem | Answer | Table


def under_heading(text: str, blocks: Iterable[Block]) -> list[Block]:
    """Make blocks a section of a larger document, as an attachment is of its message."""
    nested = (replace(each, level=each.level + 1) if isinstance(each, Heading) else each for each in blocks)
    return [Heading(text), *nested]
