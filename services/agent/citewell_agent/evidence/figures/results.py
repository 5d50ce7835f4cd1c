"""Finds the facts in a query's result, which may have 100,000 rows."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from citewell.v1.sources_pb2 import Source
from citewell.values import unpacked
from citewell_agent.evidence.figures.dates import Date, Moment
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.labels import Label
from citewell_agent.evidence.figures.numbers import Amount, Number
from citewell_agent.evidence.figures.reading import Figure, Reading, read
from citewell_agent.evidence.figures.tables import Cell, Table
from citewell_common.evidence import NO_TABLE

# A model is shown fewer. The rows after these are read only when a figure is looked up in them.
_ROWS_READ_AT_ONCE = 200
_MOST_ROWS_FOR_A_VALUE = 50
_YEAR_COLUMNS = "year", "jahr", "fy", "yr"


class ResultFacts:
    def __init__(self, source: Source, outer: Label) -> None:
        self._source = source
        self._made_up = {abs(each) for each in source.result.constants}
        self._count = len(source.result.rows) if source.document != NO_TABLE else 0
        header = [_text_cell(name.replace("_", " "), {}) for name in source.result.columns]
        self._table = Table(source, 0, header, "", outer)

    def first_facts(self) -> Iterator[Fact]:
        for name in self._source.result.columns:
            yield from (
                Fact(figure, Label(), self._source)
                for figure in read(name.replace("_", " ")).figures
                if not self._is_made_up(figure)
            )
        for row in range(min(self._count, _ROWS_READ_AT_ONCE)):
            yield from self._facts_in(row)

    def later_facts_between(self, low: Decimal, high: Decimal) -> Iterator[Fact]:
        """Yield the facts of the later rows that have a number in a range."""
        first = bisect_left(self._later_values, (float(low), 0))
        last = bisect_right(self._later_values, (float(high), self._count))
        for _, row in self._later_values[first : min(last, first + _MOST_ROWS_FOR_A_VALUE)]:
            yield from self._facts_in(row)

    @cached_property
    def later_dates(self) -> list[Fact]:
        return [
            Fact(figure, Label(), self._source, {"row": row, "column": column})
            for figures, row, column in self._later_texts
            for figure in figures
            if isinstance(figure, Date)
        ]

    @cached_property
    def later_totals(self) -> dict[int, tuple[Decimal, int]]:
        """The sum and the count of each column's numbers in the later rows."""
        columns = defaultdict(list)
        for value, _, column in self._later_cells():
            if is_number(value):
                columns[column].append(Decimal(str(value)))
        return {column: (sum(values, Decimal(0)), len(values)) for column, values in columns.items()}

    @cached_property
    def _rows(self) -> list[list[Any]]:
        return [unpacked(row) for row in self._source.result.rows[: self._count]]

    def _later_cells(self) -> Iterator[tuple[Any, int, int]]:
        for row in range(_ROWS_READ_AT_ONCE, self._count):
            for column, value in enumerate(self._rows[row]):
                yield value, row, column

    @cached_property
    def _later_texts(self) -> list[tuple[list[Figure], int, int]]:
        """The figures of each distinct text, with the first cell that has it."""
        texts: dict[str, tuple[int, int]] = {}
        for value, row, column in self._later_cells():
            if isinstance(value, str) and any(map(str.isdecimal, value)):
                texts.setdefault(value, (row, column))
        return [(read(text).figures, *place) for text, place in texts.items()]

    @cached_property
    def _later_values(self) -> list[tuple[float, int]]:
        values = [(abs(value), row) for value, row, _ in self._later_cells() if is_number(value)]
        values += (
            (float(figure.value), row)
            for figures, row, _ in self._later_texts
            for figure in figures
            if isinstance(figure, Number)
        )
        return sorted(values)

    def _facts_in(self, row: int) -> Iterator[Fact]:
        values = unpacked(self._source.result.rows[row])
        cells = [self._cell(value, row, column) for column, value in enumerate(values)]
        return (fact for fact in self._table.facts_in(row, cells) if not self._is_made_up(fact.figure))

    def _is_made_up(self, figure: Figure) -> bool:
        return isinstance(figure, Number) and float(figure.value) in self._made_up

    def _cell(self, value: Any, row: int, column: int) -> Cell:
        place = {"row": row, "column": column}
        if not is_number(value):
            return _text_cell(value if isinstance(value, str) else str(value or ""), place)
        text = str(value)
        names = self._source.result.columns
        is_year = (
            column < len(names) and names[column].lower().endswith(_YEAR_COLUMNS) and 1000 <= value <= 2200
        )
        figure = Date(0, len(text), (Moment(int(value)),)) if is_year else number_of(value)
        return Cell(Reading(text, [figure]), 0, len(text), place, is_typed=not is_year)


def number_of(value: float) -> Number:
    amount = Amount(abs(Decimal(str(value))), Decimal("0.5"))
    return Number(0, len(str(value)), (amount,), is_negative=value < 0)


def is_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool)


def _text_cell(text: str, place: dict[str, int]) -> Cell:
    return Cell(read(text), 0, len(text), place)
