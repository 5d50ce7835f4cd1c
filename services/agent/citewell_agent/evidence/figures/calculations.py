"""Recomputes a number that is in no source from numbers that are."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache

from citewell_agent.evidence.figures.arithmetic import Result, results_for
from citewell_agent.evidence.figures.claimed import ClaimedFigures
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import NO_TERMS, Mention, Terms, label_terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.operands import (
    Operand,
    named_facts,
    operand_of,
    whole_lines,
    without_plainer_rows,
)
from citewell_agent.evidence.figures.problems import Problem
from citewell_agent.evidence.figures.trends import direction_of_change
from citewell_agent.evidence.figures.values import hedged_range

# More operands would explain wrong numbers by chance.
_MOST_NAMED = 16
_MOST_STATED = 8
_MOST_EARLIER = 6
_FROM = re.compile(r"(?i)\b(?:from|von)\W*$")
_THAN = re.compile(r"(?i)\b(?:than|als)\b([^,;]*)")


class Calculator:
    """Remembers the numbers that an answer has stated so far."""

    def __init__(self, asked: Sequence[Mention], question_terms: Terms) -> None:
        numbers = [(each, each.figure) for each in asked if isinstance(each.figure, Number)]
        self._asked = [_stated(mention, number, ()) for mention, number in numbers[-_MOST_EARLIER:]]
        self._question_terms = question_terms
        self._earlier: deque[Operand] = deque(maxlen=_MOST_EARLIER)
        self._stated: deque[Operand] = deque(maxlen=_MOST_STATED)

    def start_claim(self) -> None:
        self._earlier.extend(self._stated)
        self._stated.clear()

    def remember(
        self, mention: Mention, number: Number, facts: Sequence[Fact], *, is_result: bool = False
    ) -> None:
        """Note a number that was found, or calculated from `facts`."""
        operand = _stated(mention, number, facts)
        if not is_result and facts:
            found = operand_of(facts[0])
            label = replace(found.label, own=found.label.own | mention.label.own)
            label = replace(label, period=mention.label.period or label.period)
            is_rounded = abs(abs(found.value) - number.value) <= number.value / 10
            value = found.value if is_rounded else operand.value
            operand = replace(
                operand, value=value, label=label, unit=number.unit or found.unit, per=number.per or found.per
            )
        self._stated.append(operand)

    def explain(
        self, mention: Mention, number: Number, claim: ClaimedFigures, indexes: Sequence[SourceIndex]
    ) -> Result | None:
        """Return a calculation that gives the number. Its direction may be the opposite of the claim's."""
        direction = direction_of_change(mention, claim.mentions)
        fitting = [
            result
            for problem in self._problems(mention, number, claim, indexes, direction)
            for result in results_for(problem)
            if _gives(result.value, mention, number) and any(each.facts for each in result.operands)
        ]
        return min(fitting, key=lambda result: result.direction * direction < 0, default=None)

    def _problems(
        self,
        mention: Mention,
        number: Number,
        claim: ClaimedFigures,
        indexes: Sequence[SourceIndex],
        direction: int,
    ) -> list[Problem]:
        said = mention.label.near
        named = named_facts(said, indexes)
        if not any(fact.label.near & said for fact in named):
            said = claim.terms | mention.label.wider | self._question_terms
            named = named_facts(said, indexes)
        period = mention.label.period
        than = _THAN.search(mention.after)
        stated = [*self._stated, *self._asked]
        problem = Problem(
            wording=f"{claim.context[-200:]} {mention.before}\0{mention.after}",
            unit=number.unit or (frozenset({"percent"}) if mention.may_be_percent else number.unit),
            period=period,
            years=frozenset(each.year for date in claim.reading.dates for each in date.readings if each.year),
            direction=direction,
            compared_with=label_terms(than[1]) if than else NO_TERMS,
            operands=stated,
            related=stated,
            lines=cache(lambda: list(whole_lines(said, period, indexes))),
        )
        # An earlier number counts unless the claim names something else.
        is_specific = any(fact.cell and fact.label.own & mention.label.near - {"total"} for fact in named)
        earlier = [each for each in self._earlier if not is_specific or each.label.near & said]
        problems = [
            problem,
            replace(problem, operands=_distinct([*stated, *earlier]), related=_distinct([*stated, *earlier])),
        ]
        for group in _by_document(named):
            operands = _distinct([*stated, *map(operand_of, without_plainer_rows(group))])
            related = _distinct([*stated, *map(operand_of, group)])
            if len(operands) <= _MOST_NAMED:
                problems.append(replace(problem, operands=operands, related=related[: 2 * _MOST_NAMED]))
        return problems


def _by_document(facts: Sequence[Fact]) -> list[list[Fact]]:
    """Return the facts together if they are few, and otherwise those of each source by themselves."""
    if len(facts) <= _MOST_NAMED // 2:
        return [list(facts)]
    groups: dict[int, list[Fact]] = {}
    for fact in facts:
        groups.setdefault(fact.source.number, []).append(fact)
    return list(groups.values())


def _stated(mention: Mention, number: Number, facts: Sequence[Fact]) -> Operand:
    value = -number.value if number.is_negative else number.value
    is_start = bool(_FROM.search(mention.before[-12:]))
    return Operand(value, number.unit, mention.label, tuple(facts), True, is_start, number.per)


def _distinct(operands: Sequence[Operand]) -> list[Operand]:
    """Leave out a named number that is also stated, and a stated one that is repeated."""
    kept: dict[object, Operand] = {}
    for operand in operands:
        kept.setdefault((operand.facts, operand.value), operand)
    return list(kept.values())


def _gives(value: Decimal, mention: Mention, number: Number) -> bool:
    for amount in number.amounts:
        low, high = hedged_range(mention, amount) or (amount.value, amount.value)
        if value and min(low, amount.value - amount.tolerance) <= abs(value) <= max(
            high, amount.value + amount.tolerance
        ):
            return True
    return False
