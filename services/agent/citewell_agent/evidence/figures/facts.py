"""A figure in a source, with what it belongs to and where it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from citewell.v1.evidence_pb2 import Support
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.figures.bands import Band
from citewell_agent.evidence.figures.labels import Label, Terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.reading import Figure
from citewell_agent.evidence.figures.units import NO_UNIT, Unit


@dataclass(frozen=True)
class Position:
    """Where a cell is in its source."""

    table: int
    row: int
    column: int
    row_name: str
    column_name: str
    section_name: str  # of the row that heads its part of the table


@dataclass(eq=False)
class Fact:
    figure: Figure
    label: Label
    source: Source
    place: Mapping[str, Any] = field(default_factory=dict)  # the fields of `Support` that say where it is
    cell: Position | None = None
    sentence: int | None = None  # in prose, where its sentence starts
    band: Band | None = None  # the range that its row or sentence is for, such as `2 to 4 years`
    may_be_percent: bool = False  # with no sign, in a result or under such a heading
    is_signed: bool = False  # it would have a minus if it were negative, unlike prose, where it `fell by 5`
    plain_value: Decimal | None = None  # its value, if its row is a count that the table's scale isn't for

    def support_at(self, start: int, end: int) -> Support:
        source = self.source
        return Support(
            start=start, end=end, source=source.number, source_hash=source.source_hash, **self.place
        )

    @property
    def value(self) -> Decimal:
        """Its likeliest value, with its sign."""
        if not isinstance(self.figure, Number):
            return Decimal(self.figure.readings[0].year or 0)
        return -self.figure.value if self.figure.is_negative else self.figure.value

    @property
    def unit(self) -> Unit:
        return self.figure.unit if isinstance(self.figure, Number) else NO_UNIT

    @property
    def series(self) -> tuple[Terms, Terms, frozenset[int]]:
        """What it has in common with the same thing's values for other periods."""
        return self.label.own, self.label.column, self.label.period.lengths

    def shares_table_with(self, other: "Fact") -> bool:
        if not self.cell or not other.cell:
            return False
        return self.source is other.source and self.cell.table == other.cell.table
