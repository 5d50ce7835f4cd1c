"""Checks the numbers and dates of an answer's claims against their sources."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import localcontext
from functools import cached_property

from citewell.v1.evidence_pb2 import Calculation, EvidenceFinding, Support
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.figures import outcomes
from citewell_agent.evidence.figures.arithmetic import Result
from citewell_agent.evidence.figures.asker import Asker
from citewell_agent.evidence.figures.calculations import Calculator
from citewell_agent.evidence.figures.calendar import Calendar
from citewell_agent.evidence.figures.claimed import ClaimedFigures, claimed_figures
from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import Mention, label_terms
from citewell_agent.evidence.figures.numbers import PRECISION, Number
from citewell_agent.evidence.figures.outcomes import Outcome
from citewell_agent.evidence.figures.reading import read, without_spans
from citewell_agent.evidence.figures.trends import direction_of_change
from citewell_agent.evidence.figures.verification import Verifier

_NAME_WITH_DIGITS = re.compile(r"\b\d+[a-z]+\b")
_REFERS_TO_ANOTHER_TIME = re.compile(
    r"(?i)prior|previous|earlier|before|\bago\b|\blast\b|\bonly\b|latest|recent"
)
_ARTICLE = re.compile(r"(?i)\b(?:le|el|il|am|den)(?= $)")  # as in `le 4 mars`
_MOST_OPERANDS_KEPT = 50


@dataclass
class CheckedFigures:
    supports: list[Support] = field(default_factory=list)
    calculations: list[Calculation] = field(default_factory=list)
    findings: list[EvidenceFinding] = field(default_factory=list)
    contradiction: Support | None = None  # where a source has another value for the same thing


class FigureChecker:
    """Checks one answer's claims, in their order. `given` is what the asker said, and today's date."""

    def __init__(self, sources: Sequence[Source], given: str) -> None:
        self._indexes = {source.number: SourceIndex(source) for source in sources}
        self._calendars = {number: Calendar(index) for number, index in self._indexes.items()}
        self._given = given
        self._has_seen_a_number = False

    def check(self, claim: Claim) -> CheckedFigures:
        with localcontext(prec=PRECISION):
            figures = self._for_period_asked(claimed_figures(claim, self._names, self._asker.question.text))
            checked = CheckedFigures()
            if figures.mentions:
                self._check_figures(claim, figures, checked)
            return checked

    def _check_figures(self, claim: Claim, figures: ClaimedFigures, checked: CheckedFigures) -> None:
        indexes = [self._indexes[source.number] for source in claim.scope]
        verifier = Verifier(figures, indexes, self._calendars, self._asker)
        verified = [(mention, verifier.verify(mention)) for mention in figures.mentions]
        self._calculator.start_claim()
        for mention, outcome in verified:
            if (
                outcome.fact
                and isinstance(mention.figure, Number)
                and isinstance(outcome.fact.figure, Number)
            ):
                self._calculator.remember(mention, mention.figure, [outcome.fact])
        for mention, outcome in verified:
            number = mention.figure
            result = None
            if outcome.fault and outcome.fault != outcomes.OPPOSITE and isinstance(number, Number):
                result = self._calculator.explain(mention, number, figures, indexes)
            if not result or not isinstance(number, Number):
                _record(checked, claim, mention, outcome)
                continue
            facts = list(dict.fromkeys(fact for operand in result.operands for fact in operand.facts))
            if result.direction * direction_of_change(mention, figures.mentions) < 0:
                _record(checked, claim, mention, Outcome(fault=outcomes.OPPOSITE, contradiction=facts[0]))
            else:
                self._calculator.remember(mention, number, facts, is_result=True)
                checked.calculations.append(_calculation(claim, number, result))

    def _for_period_asked(self, figures: ClaimedFigures) -> ClaimedFigures:
        """An answer's first number is for the period in the question, unless its claim speaks of a time."""
        numbers = figures.reading.numbers
        is_first = not self._has_seen_a_number
        self._has_seen_a_number |= bool(numbers)
        if (
            not is_first
            or len(figures.mentions) != 1
            or not numbers
            or _REFERS_TO_ANOTHER_TIME.search(figures.text)
        ):
            return figures
        [mention] = figures.mentions
        label = replace(mention.label, period=mention.label.period or self._asker.period)
        return replace(figures, mentions=[replace(mention, label=label)])

    @cached_property
    def _asker(self) -> Asker:
        return Asker(self._given)

    @cached_property
    def _calculator(self) -> Calculator:
        return Calculator(self._asker.mentions, label_terms(self._asker.question.text))

    @cached_property
    def _names(self) -> set[str]:
        names = (index.name.casefold() for index in self._indexes.values())
        return {word for name in names for word in _NAME_WITH_DIGITS.findall(name)}


def without_figures(text: str) -> str:
    """Blank the numbers and dates, with their scales and currencies."""
    with localcontext(prec=PRECISION):
        reading = read(text)
    spans = [(figure.start, figure.end) for figure in reading.figures]
    spans += (number.currency_span for number in reading.numbers)
    articles = (_ARTICLE.search(text, max(0, date.start - 4), date.start) for date in reading.dates)
    spans += (article.span() for article in articles if article)
    return without_spans(text, spans)


def _record(checked: CheckedFigures, claim: Claim, mention: Mention, outcome: Outcome) -> None:
    figure = mention.figure
    start = claim.start + figure.start
    end = claim.start + figure.end
    if outcome.fact:
        checked.supports.append(outcome.fact.support_at(start, end))
    if outcome.fault:
        code = "unsupported_date" if isinstance(figure, Date) else "unsupported_number"
        message = f"{claim.text[figure.start : figure.end]} {outcome.fault}"
        checked.findings.append(EvidenceFinding(code=code, message=message, start=start, end=end))
    if outcome.contradiction and checked.contradiction is None:
        checked.contradiction = outcome.contradiction.support_at(start, end)


def _calculation(claim: Claim, number: Number, result: Result) -> Calculation:
    start = claim.start + number.start
    end = claim.start + number.end
    facts = list(dict.fromkeys(fact for operand in result.operands for fact in operand.facts))
    return Calculation(
        start=start,
        end=end,
        expression=f"{result.expression} = {claim.text[number.start : number.end]}",
        operands=[fact.support_at(start, end) for fact in facts[:_MOST_OPERANDS_KEPT]],
    )
