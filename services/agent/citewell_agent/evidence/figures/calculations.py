"""Recomputes a number that is in no source from numbers that are."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from citewell_agent.evidence.figures.arithmetic import Result, results_for
from citewell_agent.evidence.figures.claimed import ClaimedFigures
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.formulas import Formula
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import NO_TERMS, TOTAL, Mention, Terms, label_terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.operands import (
    Operand,
    named_facts,
    operand_of,
    whole_lines,
    without_plainer_rows,
)
from citewell_agent.evidence.figures.periods import NO_PERIOD
from citewell_agent.evidence.figures.problems import Problem
from citewell_agent.evidence.figures.trends import STARTS_FROM, direction_of_change
from citewell_agent.evidence.figures.units import PERCENT
from citewell_agent.evidence.figures.values import rounds_to
from citewell_agent.evidence.figures.worksheet import Worksheet

# More operands would explain wrong numbers by chance.
_MOST_NAMED = 16
_MOST_STATED = 8
_MOST_EARLIER = 6
_CLAUSE_CHARACTERS = 150
_WORDS_COMPARED = 8  # on each side
_FEWEST_COPIED = 4  # words. `Revenue was` may also be said of a total.
_THAN = re.compile(r"(?i)\b(?:than|als)\b([^,;]*)")
_PARTS_FOLLOW = re.compile(r"(?i)[^,;$€£]{0,40}(?:[:(—]|,? (?:consisting|comprising|made up|split|of which))")


class Calculator:
    """Remembers the numbers that an answer has stated so far.

    `look_ahead` returns what the whole answer works out, since a result often comes before its working.
    """

    def __init__(
        self, asked: Sequence[Mention], question_terms: Terms, look_ahead: Callable[[], Worksheet]
    ) -> None:
        numbers = [(each, each.figure) for each in asked if isinstance(each.figure, Number)]
        self._asked = [_stated(mention, number) for mention, number in numbers[-_MOST_EARLIER:]]
        self._question_terms = question_terms
        self._earlier: deque[Operand] = deque(maxlen=_MOST_EARLIER)
        self._stated: deque[Operand] = deque(maxlen=_MOST_STATED)
        self._known: dict[int, Operand] = {}  # the claim's numbers that hold, by their start
        self._formulas_left: list[Formula] = []
        self._look_ahead = look_ahead
        self.worksheet = Worksheet()

    def start_claim(self, claim: ClaimedFigures) -> None:
        self._earlier.extend(self._stated)
        self._stated.clear()
        self._known.clear()
        self._formulas_left = list(claim.formulas)

    def note_found(self, mention: Mention, number: Number, fact: Fact | None) -> None:
        """Note a number that a source has, or with no fact, one that the asker gave."""
        operand = _stated(mention, number)
        if fact and isinstance(fact.figure, Number):
            operand = _with_fact(operand, mention, number, fact)
            self._stated.append(operand)
        self._known[number.start] = operand

    def note_result(self, mention: Mention, number: Number, result: Result) -> None:
        value = abs(result.value).copy_sign(-1 if number.is_negative else 1)
        operand = replace(_stated(mention, number), value=value, facts=tuple(result.facts))
        self._stated.append(operand)
        self._known[number.start] = operand
        self.worksheet.add_result(result, mention, number)

    def work_out_formulas(self, claim: ClaimedFigures) -> None:
        """Work out those of the claim's formulas whose operands all hold by now."""
        waiting = []
        for formula in self._formulas_left:
            if all(number.start in self._known for number in formula.operands):
                self.worksheet.add_formula(formula, self._known, claim.terms)
            else:
                waiting.append(formula)
        self._formulas_left = waiting

    def explain(
        self,
        mention: Mention,
        number: Number,
        claim: ClaimedFigures,
        indexes: Sequence[SourceIndex],
        *,
        is_of_another: bool,
    ) -> Result | None:
        """Return a calculation that gives the number. Its direction may be the opposite of the claim's.

        If it `is_of_another` item in a source, it was more likely miscopied than calculated.
        """
        named = named_facts(mention.label.near, number.unit, indexes)
        is_specific = any(fact.cell and fact.label.own & mention.label.near - TOTAL for fact in named)
        worked_out = next(self.worksheet.results_for(mention, number, is_specific=is_specific), None)
        direction = direction_of_change(mention, claim.mentions)
        # A formula shows no direction, so one that the claim states needs the search below.
        if worked_out and (worked_out.direction or not direction):
            return worked_out
        if not worked_out and any(formula.result == number for formula in claim.formulas):
            return None  # no other calculation can make its formula right
        related = (fact for index in indexes for fact in index.labelled_with(mention.label.near))
        is_copied = any(_has_words_of(mention, claim, fact) for fact in [*named, *related])
        fitting = [
            result
            for problem in self._problems(mention, number, claim, indexes, named, is_specific=is_specific)
            for result in results_for(problem)
            if rounds_to(result.value, mention, number) and result.facts
            if not _is_circular(result, mention, number)
            if not is_of_another or _is_beyond_chance(result)
            if not is_copied or any(not operand.facts for operand in result.operands)
        ]
        found = min(fitting, key=lambda result: result.direction * direction < 0, default=worked_out)
        return found or next(self._look_ahead().results_for(mention, number, is_specific=is_specific), None)

    def _problems(
        self,
        mention: Mention,
        number: Number,
        claim: ClaimedFigures,
        indexes: Sequence[SourceIndex],
        named: Sequence[Fact],
        *,
        is_specific: bool,
    ) -> Iterator[Problem]:
        """Yield the same problem with each set of operands, from those at hand to those only named."""
        said = mention.label.near
        if not any(fact.label.near & said for fact in named):
            said = claim.terms | mention.label.wider | self._question_terms
            named = named_facts(said, number.unit, indexes)
        than = _THAN.search(mention.after)
        stated = [*self._stated, *self._asked]
        # In `The margin fell from 20% to 18%`, the second number has no words of its own.
        subject = "" if label_terms(mention.before) else " ".join(sorted(mention.label.own))
        problem = Problem(
            wording=f"{claim.context[-200:]} {subject} {mention.before}\0{mention.after}",
            unit=number.unit or (PERCENT if mention.may_be_percent else number.unit),
            period=mention.label.period,
            years=claim.years,
            direction=direction_of_change(mention, claim.mentions),
            has_parts=bool(_PARTS_FOLLOW.match(claim.text, number.end)),
            compared_with=label_terms(than[1]) if than else NO_TERMS,
            operands=stated,
            related=stated,
            lines=cache(lambda: list(whole_lines(said, mention.label.period, indexes))),
        )
        yield problem
        # An earlier number counts unless the claim names something else.
        earlier = [each for each in self._earlier if not is_specific or each.label.near & said]
        at_hand = _distinct([*stated, *earlier])
        yield replace(problem, operands=at_hand, related=at_hand)
        rounded = [replace(each, value=each.as_written or each.value) for each in at_hand]
        yield replace(problem, operands=rounded, related=rounded)
        for group in _by_document(named):
            operands = _distinct([*stated, *map(operand_of, without_plainer_rows(group))])
            related = _distinct([*stated, *map(operand_of, group)])
            if len(operands) <= _MOST_NAMED:
                yield replace(problem, operands=operands, related=related[: 2 * _MOST_NAMED])


def _is_beyond_chance(result: Result) -> bool:
    """Tell whether the answer states the operands, or names them as cells."""
    return all(operand.is_stated or operand.cell for operand in result.operands)


def _is_circular(result: Result, mention: Mention, number: Number) -> bool:
    """Tell whether an operand was itself worked out from the value that it is to explain."""
    facts = (fact for operand in result.operands if len(operand.facts) > 1 for fact in operand.facts)
    return any(fact.figure.kind == number.kind and rounds_to(fact.value, mention, number) for fact in facts)


def _has_words_of(mention: Mention, claim: ClaimedFigures, fact: Fact) -> bool:
    """Tell whether a claim repeats a source's clause with another number. Its words then ask for nothing."""
    if fact.sentence is None or fact.figure.kind != mention.figure.kind:
        return False
    text = fact.source.text
    start, end = fact.figure.start, fact.figure.end
    before = _words_in(text[max(fact.sentence, start - _CLAUSE_CHARACTERS) : start])
    after = _words_in(text[end : end + _CLAUSE_CHARACTERS].partition(". ")[0])
    said_before = _words_in(claim.text[: mention.figure.start][-_CLAUSE_CHARACTERS:])[-_WORDS_COMPARED:]
    said_after = _words_in(claim.text[mention.figure.end :][:_CLAUSE_CHARACTERS].partition(". ")[0])[
        :_WORDS_COMPARED
    ]
    is_in_its_place = said_before[-1:] == before[-1:] and said_after[:1] == after[:1]
    said = {*said_before, *said_after}
    is_same_time = not mention.label.period or mention.label.period == fact.label.period
    return is_in_its_place and is_same_time and len(said) >= _FEWEST_COPIED and said <= {*before, *after}


def _words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _by_document(facts: Sequence[Fact]) -> list[list[Fact]]:
    """Return the facts together if they are few, and otherwise those of each source by themselves."""
    if len(facts) <= _MOST_NAMED // 2:
        return [list(facts)]
    groups: dict[int, list[Fact]] = {}
    for fact in facts:
        groups.setdefault(fact.source.number, []).append(fact)
    return list(groups.values())


def _stated(mention: Mention, number: Number) -> Operand:
    value = -number.value if number.is_negative else number.value
    is_start = bool(STARTS_FROM.search(mention.before[-30:]))
    return Operand(
        value, number.unit, mention.label, is_stated=True, is_start=is_start, per=number.per, as_written=value
    )


def _with_fact(stated: Operand, mention: Mention, number: Number, fact: Fact) -> Operand:
    """Add what the source knows of a stated number: its exact value, its row and its period."""
    found = operand_of(fact)
    # Otherwise the claim has it in another unit.
    is_rounded = any(abs(abs(found.value) - each.value) <= each.value / 10 for each in number.amounts)
    period = found.label.period if fact.cell else NO_PERIOD
    return replace(
        stated,
        value=found.value if is_rounded else stated.value,
        unit=number.unit or found.unit,
        label=replace(
            found.label,
            own=found.label.own | mention.label.own,
            period=period if period.years else mention.label.period or found.label.period,
        ),
        facts=(fact,),
        per=number.per or found.per,
        times_a_day=found.times_a_day,
    )


def _distinct(operands: Sequence[Operand]) -> list[Operand]:
    """Leave out a named number that is also stated, and a stated one that is repeated."""
    kept: dict[object, Operand] = {}
    for operand in operands:
        kept.setdefault((operand.facts, operand.value), operand)
    return list(kept.values())
