"""Gives each figure in a table the labels, period, scale and unit of its row, column and caption."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, reduce

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.figures.bands import Band, band_of_row
from citewell_agent.evidence.figures.clauses import mentions_in
from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.facts import Fact, Position
from citewell_agent.evidence.figures.labels import NO_TERMS, TOTAL, Label, Terms, label_terms
from citewell_agent.evidence.figures.numbers import Amount, Number, is_whole
from citewell_agent.evidence.figures.periods import NO_PERIOD, Period, period_in
from citewell_agent.evidence.figures.reading import Figure, Reading, without_spans
from citewell_agent.evidence.figures.units import (
    NO_UNIT,
    StatedUnit,
    stated_rate,
    stated_unit,
    states_percent,
)

_CELL = re.compile(r"(?:\\.|[^|\\\n])+")
_BRACKETED = re.compile(r"\([^()]*\)")
_PROFIT = label_terms("income profit earnings gain")
_LONGEST_LABEL = 60  # characters. A longer cell is prose, unless it is the first.
_MOST_WORDS_IN_A_BAND = 6
_NAMES_A_TIME = re.compile(r"(?i)year|date|period|month|jahr|datum|ann[ée]e|año|\bfy\b|since|founded|年")
# A rate is no amount, but an `Interest rate swap` is one.
_NEVER_SCALED = re.compile(
    r"(?i)\bper (?!cent)|\bEPS\b|\bje aktie|每股"
    r"|\b(?:ratio|margin|rate)\b(?! (?!(?:of|on|for|to|at|in)\b)[a-z])"
)
_SHARES = re.compile(r"(?i)\bshares\b|\bnumber of\b|employees|headcount|mitarbeiter")
_MONEY = re.compile(
    r"(?i)revenue|sales|income|profit|loss|earnings|ebit|cost|expen|asset|liabilit|cash|debt|equity|tax|umsatz|收入|利润"
)


@dataclass(frozen=True)
class Cell:
    reading: Reading
    start: int
    end: int
    place: Mapping[str, int] | None = None  # in a query's result. In a passage, each figure has its span.
    is_typed: bool = False  # it came as a number, and not as text

    @cached_property
    def text(self) -> str:
        return self.reading.text[self.start : self.end].strip(" *\0")

    @cached_property
    def figures(self) -> list[Figure]:
        return self.reading.between(self.start, self.end)

    @cached_property
    def has_number(self) -> bool:
        return any(isinstance(each, Number) and not each.in_words for each in self.figures)

    @cached_property
    def terms(self) -> Terms:
        spans = ((each.start - self.start, each.end - self.start) for each in self.figures if each.kind)
        return label_terms(without_spans(self.reading.text[self.start : self.end], spans))

    @cached_property
    def names(self) -> set[Terms]:
        """`Net income (loss)` is also named by `net income` and by `net loss`."""
        names = {self.terms, self.terms & label_terms(_BRACKETED.sub(" ", self.text))}
        if "(loss)" in self.text.lower():
            names.add(self.terms - _PROFIT)
        return names - {NO_TERMS}

    @cached_property
    def period(self) -> Period:
        dates = (each for each in self.figures if isinstance(each, Date))
        return period_in(self.reading.text, self.start, self.end, dates)

    @cached_property
    def stated(self) -> StatedUnit:
        return stated_unit(self.text)

    @cached_property
    def is_percent(self) -> bool:
        return states_percent(self.text)


_EMPTY = Cell(Reading("", []), 0, 0)


def cells_in(reading: Reading, start: int, end: int) -> list[Cell]:
    """Return the cells of a Markdown row."""
    line = reading.text[start:end]
    first = start + len(line) - len(line.lstrip())
    last = start + len(line.rstrip(" \0\r"))
    return [Cell(reading, *match.span()) for match in _CELL.finditer(reading.text, first, last)]


class Table:
    """Reads rows in their order, since a row with no values heads those below it."""

    def __init__(
        self, source: Source, number: int, header: Sequence[Cell], caption: str, outer: Label
    ) -> None:
        self._source = source
        self._number = number
        self._header = header
        corner = header[0] if header else _EMPTY
        self._outer = replace(outer, wider=outer.wider | corner.terms)
        above = stated_unit(caption)
        # In a long caption, a currency with no scale or brackets may be about anything.
        is_remark = above.scale or caption.rstrip(" :*\n").endswith(")") or len(caption) < _LONGEST_LABEL
        self._stated = [corner.stated, above if is_remark else StatedUnit()]
        self._has_exceptions = "except" in f"{caption} {corner.text}".lower()
        self._is_percent = corner.is_percent or states_percent(caption)
        self._part_of_year = Period(quarters=corner.period.quarters, lengths=corner.period.lengths)
        self._section = _EMPTY
        self._section_period = NO_PERIOD

    def facts_in(self, row: int, cells: Sequence[Cell]) -> Iterator[Fact]:
        columns = [*self._header, *[_EMPTY] * (len(cells) - len(self._header))]
        filled = [(place, cell) for place, cell in enumerate(cells) if cell.text]
        naming = _labels_among(filled, columns)
        band = _band_in(cells[0], columns[0]) if len(filled) > 1 else None
        if band and not any(cells[0] is each for each in naming):
            naming.insert(0, cells[0])
        if len(filled) == 1 and len(cells) > 1 and naming:
            self._section = naming[0]
            self._section_period = naming[0].period or self._section_period
        row_name = naming[0] if naming else _EMPTY
        names = tuple(name for cell in naming for name in cell.names)
        of_row = Label(NO_TERMS.union(*names), wider=self._outer.wider, names=names)
        row_period = reduce(Period.filled_from, (cell.period for cell in naming), NO_PERIOD)
        for place, cell in filled:
            column = columns[place]
            label = replace(of_row, column=column.terms | self._section.terms)
            if cell is row_name:
                yield from (self._fact(cell, figure, label) for figure in cell.figures)
            elif len(cell.text) > _LONGEST_LABEL:
                outer = Label(wider=label.near | label.wider)
                mentions = mentions_in(cell.reading, cell.start, cell.end, outer)
                yield from (self._fact(cell, each.figure, each.label) for each in mentions)
            else:
                periods = row_period, column.period, self._section_period, self._part_of_year
                label = replace(label, period=reduce(Period.filled_from, periods))
                position = Position(self._number, row, place, row_name.text, column.text, self._section.text)
                is_label = any(cell is each for each in naming)
                for fact in self._values_in(cell, label, position, is_label=is_label):
                    if isinstance(fact.figure, Number):
                        self._add_units(fact, fact.figure, cell, row_name, column)
                    fact.band = band
                    yield fact
        if row_name.terms == self._section.terms | TOTAL:  # that ends the section
            self._section = _EMPTY

    def _values_in(self, cell: Cell, label: Label, position: Position, *, is_label: bool) -> Iterator[Fact]:
        for figure in cell.figures:
            fact = self._fact(cell, figure, label)
            fact.cell = position
            if isinstance(figure, Date) and (is_label or not figure.readings[0].year):
                fact.label = replace(label, period=NO_PERIOD)
            elif isinstance(figure, Date):
                fact.figure = _as_number(figure)
            yield fact

    def _fact(self, cell: Cell, figure: Figure, label: Label) -> Fact:
        place = cell.place or {"source_start": figure.start, "source_end": figure.end}
        return Fact(figure, label, self._source, place, may_be_percent=cell.is_typed, is_signed=cell.is_typed)

    def _add_units(self, fact: Fact, number: Number, cell: Cell, row: Cell, column: Cell) -> None:
        if cell.text.lstrip("$€£¥ ").startswith("(") and cell.text.rstrip("% ").endswith(")"):
            number = replace(number, is_negative=True)
        if not number.per:
            number = replace(number, per=stated_rate(column.text) or stated_rate(row.text))
        fact.figure = number
        if number.kind not in ("", "money"):
            return
        nearest = [row.stated, column.stated, self._section.stated]
        if not number.unit and (row.is_percent or column.is_percent):
            fact.may_be_percent = True
            if not any(each.scale for each in nearest):
                return
        fact.may_be_percent |= self._is_percent
        remarks = [*nearest, *self._stated]
        unit = number.unit or next((each.unit for each in remarks if each.unit), NO_UNIT)
        scale = next((each.scale for each in remarks if each.scale), None)
        names = f"{row.text}, {column.text}, {self._section.text}"
        is_count = bool(_SHARES.search(row.text))
        if _NEVER_SCALED.search(names) and not row.stated.scale and not is_count:
            fact.may_be_percent |= not number.unit
            # A heading such as `Per share:` may have ended by this row.
            is_sure = _NEVER_SCALED.search(row.text) or not is_whole(number.value)
            scale = None if is_sure else scale
        fact.figure = replace(number, unit=number.unit if is_count else unit)
        if scale and not number.has_scale:
            amounts = tuple(each.scaled(scale) for each in number.amounts if each.tolerance)
            may_be_exempt = self._has_exceptions and not is_whole(number.value)
            if may_be_exempt or cell.is_typed:
                amounts += number.amounts
            elif is_count or (unit and not number.unit and not _MONEY.search(names)):
                fact.plain_value = number.value
            fact.figure = replace(fact.figure, amounts=amounts, has_scale=True)


def _band_in(cell: Cell, column: Cell) -> Band | None:
    numbers = [each for each in cell.figures if isinstance(each, Number)]
    # With more words, the range is only a part of a name, as in `Debt due within 90 days`.
    if not numbers or len(cell.text.split()) > _MOST_WORDS_IN_A_BAND:
        return None
    return band_of_row(cell.reading.text, numbers, column.text)


def _labels_among(filled: Sequence[tuple[int, Cell]], columns: Sequence[Cell]) -> list[Cell]:
    """Return the cells that say what a row is of, given its filled cells and their places."""
    labels = [cell for place, cell in filled[1:] if _is_label(cell, columns[place], is_first=False)]
    for place, first in filled[:1]:
        # Words make a label even with an amount among them, as in `Debt due within 90 days`.
        has_words = first.text[0].isalpha() and len(first.terms) > 1
        heads_numbers = has_words and any(cell.has_number for _, cell in filled[1:])
        # A row of subtotals may have no label.
        if heads_numbers or _is_label(first, columns[place], is_first=not place or not first.has_number):
            labels.insert(0, first)
    return labels


def _is_label(cell: Cell, column: Cell, *, is_first: bool) -> bool:
    if cell.has_number:
        has_words = any(map(str.isalpha, cell.text)) and not cell.figures[0].kind
        is_short = len(cell.text) <= _LONGEST_LABEL
        return is_first and is_short and (has_words or not (cell.is_typed or cell.figures[0].kind))
    if cell.text.isdecimal():  # it looks like a year
        return is_first or bool(_NAMES_A_TIME.search(column.text))
    return is_first or len(cell.text) <= _LONGEST_LABEL


def _as_number(date: Date) -> Figure:
    """Read `2019` in a column of amounts as an amount."""
    if date.kind != "year":
        return date
    return Number(date.start, date.end, (Amount(Decimal(date.readings[0].year or 0), Decimal("0.5")),))
