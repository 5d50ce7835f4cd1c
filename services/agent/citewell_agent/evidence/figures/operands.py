"""Chooses the numbers that a claim may have calculated with.

Almost any value is some combination of a table's numbers. So an operand must be stated in the answer or the
question, or be named by its row and column or by its own clause.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from citewell_agent.evidence.figures.attribution import names_row
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import TOTAL, Label, Terms, coverage, label_terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.periods import Period
from citewell_agent.evidence.figures.trends import STARTS_FROM
from citewell_agent.evidence.figures.units import NO_UNIT, PERCENT, Unit, stated_rate

_TOTAL_ROW = re.compile(r"(?i)\b(?:(?:sub)?total|sum|gesamt\w*|summe|average)\b|合计")
_MARGIN = label_terms("margin")
_PROFIT = label_terms("income profit earnings")
_REVENUE = label_terms("revenue sales turnover")
_TOTAL_OR_NET = label_terms("total net")
_STAFF = label_terms("headcount workforce jobs")
_TIMES = {"twice": 2, "two times": 2, "three times": 3, "four times": 4}
_TIMES_A_DAY = re.compile(
    rf"(?i)[^\d,;.]{{0,20}}?\b({'|'.join(_TIMES)}|\d times) (?:daily|(?:a|per|each) day)"
)
_CHARACTERS_AROUND = 40
_SHORTEST_ROOT = 4  # letters, as in `fail` for `failure`


@dataclass(frozen=True)
class Operand:
    value: Decimal
    unit: Unit
    label: Label
    facts: tuple[Fact, ...] = ()  # none for the asker's number, and several for an earlier result
    is_stated: bool = False
    is_start: bool = False  # the claim or its source says `from` it
    per: Unit = NO_UNIT
    times_a_day: int = 1  # as in `50 mg twice daily`
    as_written: Decimal | None = None  # if it is stated, and so may be rounded
    count: int = 1  # of the values in it, if it is the sum of the rest of a long column

    @property
    def cell(self) -> Fact | None:
        """The cell that it is, if it was only named."""
        return self.facts[0] if not self.is_stated and self.facts[0].cell else None


def operand_of(fact: Fact) -> Operand:
    assert isinstance(fact.figure, Number)
    figure = fact.figure
    operand = Operand(fact.value, figure.unit, fact.label, (fact,), per=figure.per)
    if fact.sentence is None:
        return operand
    before = fact.source.text[max(fact.sentence, figure.start - _CHARACTERS_AROUND) : figure.start]
    if times := _TIMES_A_DAY.match(fact.source.text, figure.end):
        operand = replace(operand, times_a_day=_TIMES.get(times[1].lower()) or int(times[1][0]))
    return replace(operand, per=figure.per or stated_rate(before), is_start=bool(STARTS_FROM.search(before)))


def named_facts(said: Terms, unit: Unit, indexes: Sequence[SourceIndex]) -> list[Fact]:
    """Return the numbers whose row and column, or whose clause, a claim names."""
    is_margin = said >= _MARGIN
    if is_margin:
        said |= _PROFIT | _REVENUE
    if said & _STAFF:
        said |= _STAFF
    is_sum = bool(said & TOTAL) and unit != PERCENT
    named = []
    for index in indexes:
        numbers = [fact for fact in index.facts if isinstance(fact.figure, Number) and fact.figure.amounts]
        cells = [fact for fact in numbers if fact.cell and _is_row_named(fact, said, is_margin=is_margin)]
        # A claim that names no row of a table is about its total.
        cells = cells or [fact for fact in numbers if fact.cell and _TOTAL_ROW.fullmatch(fact.cell.row_name)]
        named += _in_best_columns(cells, said)
        named += _named_in_prose([fact for fact in numbers if fact.sentence is not None], said, is_sum=is_sum)
    return named


def without_plainer_rows(facts: Sequence[Fact]) -> list[Fact]:
    """Leave out `Revenue` if `Cost of revenue` is named too, since the one is part of the other's name."""
    names = {fact.label.own for fact in facts if fact.cell}
    return [fact for fact in facts if not fact.cell or not any(fact.label.own < name for name in names)]


def whole_lines(said: Terms, period: Period, indexes: Sequence[SourceIndex]) -> Iterator[list[Operand]]:
    """Yield each column that a claim names, without its totals, and each row that it names."""
    for index in indexes:
        cells = [fact for fact in index.facts if fact.cell and isinstance(fact.figure, Number)]
        cells = [fact for fact in cells if not period.conflicts_with(fact.label.period)]
        columns = defaultdict(list)
        rows = defaultdict(list)
        for fact in _in_best_columns(cells, said):
            assert fact.cell
            if not _TOTAL_ROW.search(fact.cell.row_name):
                columns[fact.cell.table, fact.cell.column].append(fact)
            if names_row(said, fact.label) and not _TOTAL_ROW.search(fact.cell.column_name):
                rows[fact.cell.table, fact.cell.row, fact.figure.kind].append(fact)
        yield from ([operand_of(fact) for fact in facts] for facts in rows.values())
        for (_, column), facts in columns.items():
            if named := [fact for fact in facts if names_row(said, fact.label)]:
                yield [operand_of(fact) for fact in named]
            if len(named) > 1:  # then a sum is of those rows, and not of all
                continue
            if not index.source.result.truncated:
                yield _whole_column(facts, index.result.later_totals.get(column) if index.result else None)


def _whole_column(facts: Sequence[Fact], later: tuple[Decimal, int] | None) -> list[Operand]:
    operands = [operand_of(fact) for fact in facts]
    if later:
        total, count = later
        operands.append(replace(operands[0], value=total, count=count))
    return operands


def _is_row_named(fact: Fact, said: Terms, *, is_margin: bool) -> bool:
    own = fact.label.own
    if is_margin and own & _REVENUE and own <= _REVENUE | _TOTAL_OR_NET:
        return True
    return not own or names_row(said, fact.label)


def _named_in_prose(facts: Sequence[Fact], said: Terms, *, is_sum: bool) -> list[Fact]:
    """Where several numbers count patients, `patients` names only the largest, which is their whole."""
    counts = [fact for fact in facts if not fact.figure.kind]
    nouns = Counter(term for fact in counts for term in fact.label.noun)
    # A sum may be of all of them.
    shared = frozenset(term for term, times in nouns.items() if times > 1 and not is_sum)
    named = [fact for fact in facts if _is_clause_named(fact, said, shared)]
    for noun in sorted(shared & said.union(*(fact.label.noun for fact in named))):
        named.append(max((fact for fact in counts if noun in fact.label.noun), key=lambda fact: fact.value))
    chosen = set(named)
    return [fact for fact in facts if fact in chosen]


def _is_clause_named(fact: Fact, said: Terms, shared_nouns: Terms) -> bool:
    own = fact.label.own - shared_nouns - TOTAL or fact.label.own & TOTAL
    roots = {
        term for term in own if len(term) >= _SHORTEST_ROOT and any(each.startswith(term) for each in said)
    }
    return coverage(own, said | roots) >= 1 / 3 or bool((fact.label.noun - shared_nouns) & said)


def _in_best_columns(cells: Sequence[Fact], said: Terms) -> list[Fact]:
    """Keep the columns that are named. In a table where none is, keep those with the plainest names."""
    tables = defaultdict(list)
    for fact in cells:
        assert fact.cell
        tables[fact.cell.table].append(fact)
    kept: list[Fact] = []
    for facts in tables.values():
        names = {fact.label.column for fact in facts}
        common = frozenset.intersection(*names)
        named = {name for name in names if coverage(name - common, said) >= 0.5}
        named = {name for name in named if not any(name & said < other & said for other in named)}
        fewest = min(len(name) for name in names)
        chosen = named or {name for name in names if len(name) == fewest}
        kept += (fact for fact in facts if fact.label.column in chosen)
    return kept
