"""What a workbook says of a sheet besides its values. Rows are counted from 1, and columns from 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lxml import etree

from citewell_retrieval.parsing.spreadsheets.number_formats import NumberFormat

Place = tuple[int, int]  # a row and a column


@dataclass
class Appearance:
    formats: dict[int, Sequence[NumberFormat]] = field(default_factory=dict)  # by row
    merges: dict[Place, Place] = field(default_factory=dict)  # the last cell of each, by its first
    bold_rows: set[int] = field(default_factory=set)  # in each cell that is filled
    hidden_rows: set[int] = field(default_factory=set)  # by hand
    hidden_columns: set[int] = field(default_factory=set)
    has_folded_rows: bool = False  # a filter or a collapsed group hides them, which is only a way of viewing
    errors: dict[Place, str] = field(default_factory=dict)  # such as `#DIV/0!`
    own_texts: dict[Place, str] = field(default_factory=dict)  # of cells that a shape is anchored in
    unsaved: list[Place] = field(default_factory=list)  # formulas that were never calculated
    comments: dict[Place, str] = field(default_factory=dict)
    text_boxes: list[str] = field(default_factory=list)
    charts: list[etree._Element] = field(default_factory=list)  # in DrawingML
    pictures: list[str] = field(
        default_factory=list
    )  # the archive's parts: each a picture, or a drawing of some
    unread: list[str] = field(default_factory=list)  # such as "a chart"

    def fold(self, rows: range) -> None:
        """Take the hidden rows within a filter's range for filtered ones."""
        filtered = {number for number in self.hidden_rows if number in rows}
        self.hidden_rows -= filtered
        self.has_folded_rows |= bool(filtered)
