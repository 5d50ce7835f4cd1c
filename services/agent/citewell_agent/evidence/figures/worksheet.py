"""The values that an answer has worked out, which it may then repeat or calculate with."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from citewell_agent.evidence.figures.arithmetic import Result, written
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.formulas import Formula, written_value
from citewell_agent.evidence.figures.labels import NO_TERMS, Mention, Terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.operands import Operand
from citewell_agent.evidence.figures.periods import Period
from citewell_agent.evidence.figures.units import NO_UNIT, Unit, dimension_of, units_agree
from citewell_agent.evidence.figures.values import rounds_to

_MOST_ENTRIES = 60  # more would match wrong numbers by chance


@dataclass(frozen=True)
class _Entry:
    result: Result
    unit: Unit
    terms: Terms  # of the claim that worked it out
    formula: Formula | None = None
    written_value: Decimal | None = None  # from the numbers as they were written: rounded, or with no scale
    is_step: bool = False  # only a part of its formula

    def values_in(self, unit: Unit) -> list[Decimal]:
        if not self.formula or self.written_value is None:
            return [self.result.value] if _are_alike(unit, self.unit) else []
        if dimension_of(unit) == "money" and not units_agree(unit, self.unit):
            return []
        values = self.result.value, self.written_value
        return [each for value in values for each in self.formula.in_unit(value, unit)]


class Worksheet:
    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque(maxlen=_MOST_ENTRIES)

    def add_result(self, result: Result, mention: Mention, number: Number) -> None:
        self._entries.append(_Entry(result, number.unit, mention.label.near))

    def add_formula(self, formula: Formula, known: Mapping[int, Operand], terms: Terms) -> None:
        """Work a formula out. `known` has each of its operands, by its start."""
        operands = [known[number.start] for number in formula.operands]
        exact = [_exact_value(number, known.get(number.start)) for number in formula.numbers]
        shown = [
            written(abs(known[each.start].value) if each.start in known else each.value, each.unit)
            for each in formula.numbers
        ]
        currency = NO_UNIT.union(*(each.unit for each in operands if dimension_of(each.unit) == "money"))
        as_written = formula.steps([written_value(number) for number in formula.numbers])
        steps = list(zip(formula.steps(exact), as_written, strict=False))
        for place, (value, rounded) in enumerate(steps, 1):
            is_step = place < len(steps)
            result = Result(value, "" if is_step else formula.shown(shown), operands)
            self._entries.append(_Entry(result, currency, terms, formula, rounded, is_step))

    def results_for(self, mention: Mention, number: Number, *, is_specific: bool) -> Iterator[Result]:
        """Yield the results that a number repeats. If it `is_specific`, its claim names a table's row."""
        for entry in reversed(self._entries):
            if entry.is_step and not mention.is_operand:
                continue
            facts = entry.result.facts
            terms = entry.terms.union(*(fact.label.near for fact in facts))
            if not _is_for_period(facts, mention.label.period) or (
                is_specific and terms.isdisjoint(mention.label.near)
            ):
                continue
            values = entry.values_in(number.unit)
            if any(rounds_to(value, mention, number) for value in values):
                yield replace(entry.result, value=values[0])


def _is_for_period(facts: Sequence[Fact], period: Period) -> bool:
    """Each row must give a value for the period. It may give others too, as a change or an average needs."""
    rows: dict[Terms, bool] = {}
    for fact in facts:
        row = fact.label.own if fact.cell else NO_TERMS
        rows[row] = rows.get(row, False) or not period.conflicts_with(fact.label.period)
    return all(rows.values())


def _are_alike(first: Unit, second: Unit) -> bool:
    if {dimension_of(first), dimension_of(second)} & {"percent", "points"}:
        return first == second
    return units_agree(first, second)


def _exact_value(number: Number, operand: Operand | None) -> Decimal:
    return written_value(number) if not operand or number.kind == "percent" else abs(operand.value)
