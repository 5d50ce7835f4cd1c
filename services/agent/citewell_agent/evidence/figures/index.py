"""The facts of one source, to be looked up by value or by label."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from pathlib import PurePosixPath

from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell.values import unpacked
from citewell_agent.citing.metadata import ADDRESS_KEY
from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.labels import Label, Terms, label_terms
from citewell_agent.evidence.figures.names import capitalised_in, lower_case_in, names_in, owners_in
from citewell_agent.evidence.figures.numbers import Amount, Number
from citewell_agent.evidence.figures.numerals import implied_numbers
from citewell_agent.evidence.figures.passages import facts_in_text, unlabelled_facts
from citewell_agent.evidence.figures.periods import NO_PERIOD, Period, period_in
from citewell_agent.evidence.figures.reading import read
from citewell_agent.evidence.figures.results import ResultFacts, is_number, number_of
from citewell_agent.evidence.figures.trends import directions_in
from citewell_agent.evidence.figures.units import NO_UNIT, unit_named

_WORD_BREAK_IN_PATH = re.compile(r"[_/]|(?<=[^\W\d])-|-(?=[^\W\d])")
_HEADING_IN_TEXT = re.compile(r"(?m)^#+ .*|\A.{1,80}(?<![.:|])$")
# These bound the work for one figure, however often a source repeats a value or a word.
_MOST_FOR_A_VALUE = 200
_MOST_FOR_A_TERM = 400


class SourceIndex:
    """Reads its source when it is first asked."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def name(self) -> str:
        """The title and the path, as words."""
        path = self.source.document.removesuffix(PurePosixPath(self.source.document).suffix)
        return f"{self.source.title}\n{_WORD_BREAK_IN_PATH.sub(' ', path)}"

    @cached_property
    def name_terms(self) -> Terms:
        return frozenset(term for term in label_terms(self.name) if len(term) > 1 and not term.isdecimal())

    @cached_property
    def title_words(self) -> set[str]:
        """The words of its title and its file's name, which similar documents have in common."""
        stem = PurePosixPath(self.source.document).stem
        return set(re.findall(r"[^\W_]{3,}", f"{self.source.title} {stem}".casefold()))

    @cached_property
    def heading_names(self) -> Terms:
        headings = [*self.source.headings, *_HEADING_IN_TEXT.findall(self.source.text)]
        return frozenset(term for term in capitalised_in("\n".join(headings)) if not term.isdecimal())

    @cached_property
    def owners(self) -> Terms:
        return owners_in(self.source.text)

    @cached_property
    def names(self) -> Terms:
        """The words that may say whom it is about."""
        return self.name_terms | self.heading_names | names_in(self.source.text)

    @cached_property
    def common_words(self) -> Terms:
        return lower_case_in(self.source.text)

    def shares_document_with(self, other: "SourceIndex") -> bool:
        return other is self or (bool(self.source.document) and self.source.document == other.source.document)

    @cached_property
    def all_terms(self) -> Terms:
        source = self.source
        return label_terms("\n".join([self.name, *source.headings, *source.metadata.values(), source.text]))

    @cached_property
    def result(self) -> ResultFacts | None:
        return ResultFacts(self.source, self._outer) if self.source.kind == SOURCE_KIND_QUERY else None

    @cached_property
    def facts(self) -> list[Fact]:
        source = self.source
        facts = unlabelled_facts(source, " | ".join([source.title, *source.headings]))
        if self.result:
            count = Number(0, 0, (Amount(Decimal(len(source.result.rows)), Decimal(0)),))
            parameters = unlabelled_facts(source, source.query.parameters.text)
            return [*self.result.first_facts(), *facts, Fact(count, Label(), source), *parameters]
        if source.kind != SOURCE_KIND_METRIC:
            return [*facts_in_text(source, self._outer), *facts, *self._implied_facts()]
        value = unpacked(source.value)
        label = Label(own=label_terms(source.document))
        if is_number(value):
            facts.append(Fact(number_of(value), label, source, may_be_percent=True, is_signed=True))
        return [*facts, *(replace(fact, label=label) for fact in unlabelled_facts(source, source.text))]

    @cached_property
    def dates(self) -> list[Fact]:
        """Those of its text, and those of its path, metadata and query."""
        source = self.source
        values = [value for key, value in source.metadata.items() if key != ADDRESS_KEY]
        others = unlabelled_facts(source, " | ".join([self.name, *values, source.query.sql]))
        return [fact for fact in [*self.facts, *others] if isinstance(fact.figure, Date)]

    def between(self, low: Decimal, high: Decimal) -> list[tuple[Amount, Fact]]:
        first = bisect_left(self._by_value, low, key=_value_of)
        last = bisect_right(self._by_value, high, key=_value_of)
        return self._by_value[first : min(last, first + _MOST_FOR_A_VALUE)]

    def later_between(self, low: Decimal, high: Decimal) -> list[tuple[Amount, Fact]]:
        """Look in the rows of a long result that `between` leaves out."""
        facts = self.result.later_facts_between(low, high) if self.result else ()
        return [pair for fact in facts for pair in _amounts_of(fact) if low <= pair[0].value <= high]

    def labelled_with(self, terms: Terms) -> list[Fact]:
        """Return the facts whose clause, row or column has any of some terms."""
        lists = (self._by_term.get(term, [])[:_MOST_FOR_A_TERM] for term in sorted(terms))
        return list(dict.fromkeys(fact for facts in lists for fact in facts))

    def cells_in_line_with(self, fact: Fact) -> list[Fact]:
        """Return the other facts in a cell's row and column."""
        return [each for line in _lines_of(fact) for each in self._by_line[line] if each is not fact]

    @cached_property
    def is_one_value(self) -> bool:
        if self.result:
            return sum(bool(fact.cell) and isinstance(fact.figure, Number) for fact in self.facts) == 1
        return self.source.kind == SOURCE_KIND_METRIC

    @cached_property
    def directions(self) -> set[int]:
        """The directions of change that it has words for: 1 for up, and -1 for down."""
        return directions_in(self.source.text)

    @cached_property
    def quarters(self) -> frozenset[int]:
        """All that it names anywhere."""
        text = "\n".join([self.name, *self.source.headings, self.source.text])
        in_labels = (fact.label.period.quarters for fact in self.facts)
        return period_in(text, 0, len(text), ()).quarters.union(*in_labels)

    @property
    def period(self) -> Period:
        return self._outer.period

    @cached_property
    def _outer(self) -> Label:
        """The words of its name and headings, and the year that they give, if they give just one."""
        period = NO_PERIOD
        for text in (*reversed(self.source.headings), self.name):
            years = frozenset(date.readings[0].year or 0 for date in read(text).dates) - {0}
            if years:
                period = Period(years) if len(years) == 1 else NO_PERIOD
                break
        return Label(wider=self.name_terms | label_terms(" ".join(self.source.headings)), period=period)

    def _implied_facts(self) -> Iterator[Fact]:
        for start, end, value, unit in implied_numbers(self.source.text):
            number = Number(start, end, (Amount(value, Decimal(0)),), unit_named(unit) if unit else NO_UNIT)
            yield Fact(number, Label(), self.source, {"source_start": start, "source_end": end})

    @cached_property
    def _by_value(self) -> list[tuple[Amount, Fact]]:
        return sorted((pair for fact in self.facts for pair in _amounts_of(fact)), key=_value_of)

    @cached_property
    def _by_term(self) -> dict[str, list[Fact]]:
        facts = defaultdict(list)
        for fact in self.facts:
            for term in fact.label.near:
                facts[term].append(fact)
        return facts

    @cached_property
    def _by_line(self) -> dict[tuple[str, int, int], list[Fact]]:
        facts = defaultdict(list)
        for fact in self.facts:
            for line in _lines_of(fact):
                facts[line].append(fact)
        return facts


def index_of(fact: Fact, indexes: Iterable[SourceIndex]) -> SourceIndex:
    return next(index for index in indexes if index.source is fact.source)


def _lines_of(fact: Fact) -> list[tuple[str, int, int]]:
    cell = fact.cell
    return [("row", cell.table, cell.row), ("column", cell.table, cell.column)] if cell else []


def _value_of(pair: tuple[Amount, Fact]) -> Decimal:
    return pair[0].value


def _amounts_of(fact: Fact) -> Iterator[tuple[Amount, Fact]]:
    if not isinstance(fact.figure, Number):
        return
    yield from ((amount, fact) for amount in fact.figure.amounts)
    for part in fact.figure.parts:
        place = (
            {"source_start": part.start, "source_end": part.end}
            if "source_start" in fact.place
            else fact.place
        )
        yield from _amounts_of(Fact(part, Label(), fact.source, place))
    if fact.plain_value is not None:
        amount = Amount(fact.plain_value, Decimal("0.5"))
        count = replace(fact.figure, amounts=(amount,), unit=frozenset({"count"}), has_scale=False)
        yield amount, replace(fact, figure=count)
