"""Checks the numbers and dates of an answer's claims against their sources."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import localcontext
from functools import cache, cached_property

from citewell.v1.evidence_pb2 import Calculation, EvidenceFinding, Support
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.figures import outcomes
from citewell_agent.evidence.figures.arithmetic import Result
from citewell_agent.evidence.figures.asker import Asker
from citewell_agent.evidence.figures.calculations import Calculator
from citewell_agent.evidence.figures.calendar import Calendar
from citewell_agent.evidence.figures.claimed import ClaimedFigures, claimed_figures
from citewell_agent.evidence.figures.comparisons import Comparison, comparisons_in
from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import Mention, label_terms
from citewell_agent.evidence.figures.numbers import PRECISION
from citewell_agent.evidence.figures.outcomes import Outcome
from citewell_agent.evidence.figures.reading import Figure, read, without_spans
from citewell_agent.evidence.figures.trends import direction_of_change, wrong_way_changes
from citewell_agent.evidence.figures.verification import Verifier
from citewell_agent.evidence.figures.worksheet import Worksheet

_NAME_WITH_DIGITS = re.compile(r"\b\d+[a-z]+\b")
_REFERS_TO_ANOTHER_TIME = re.compile(
    r"(?i)prior|previous|earlier|before|\bago\b|\blast\b|\bonly\b|latest|recent"
)
_LATEX = re.compile(r"\\(?:text|[,;])?|[{}]")
_ARTICLE = re.compile(r"(?i)\b(?:le|el|il|am|den)(?= $)")  # as in `le 4 mars`
_STARTS_WITH_PRONOUN = re.compile(r"\W*(?:Its|It (?:is|was|has|costs|includes|allows|comes))\b")
_SUBJECT_WORDS = 4
_LONGEST_CONTEXT = 1000  # characters, since it is read again for each claim under it
_MOST_OPERANDS_KEPT = 50
_MOST_ROUNDS = 4  # of calculations in one claim that each rest on the one before


@dataclass
class CheckedFigures:
    supports: list[Support] = field(default_factory=list)
    calculations: list[Calculation] = field(default_factory=list)
    findings: list[EvidenceFinding] = field(default_factory=list)
    contradiction: Support | None = None  # where a source has another value for the same thing


class FigureChecker:
    """Checks one answer's claims, in their order. `given` is what the asker said, and today's date.

    With `claims`, which are all of the answer's, a result may be stated before it is worked out.
    """

    def __init__(self, sources: Sequence[Source], given: str, claims: Sequence[Claim] = ()) -> None:
        indexes = {source.number: SourceIndex(source) for source in sources}
        calendars = {number: Calendar(index) for number, index in indexes.items()}
        with localcontext(prec=PRECISION):
            asker = Asker(given)

        @cache
        def look_ahead() -> Worksheet:
            """This takes a pass of its own, which only an unexplained number needs."""
            trial = _Pass(indexes, calendars, asker, Worksheet)
            for claim in claims:
                trial.check(claim)
            return trial.calculator.worksheet

        self._pass = _Pass(indexes, calendars, asker, look_ahead)

    def check(self, claim: Claim) -> CheckedFigures:
        return self._pass.check(claim)


class _Pass:
    """One pass through an answer. What a claim states may be an operand of those after it."""

    def __init__(
        self,
        indexes: Mapping[int, SourceIndex],
        calendars: Mapping[int, Calendar],
        asker: Asker,
        look_ahead: Callable[[], Worksheet],
    ) -> None:
        self._indexes = indexes
        self._calendars = calendars
        self._asker = asker
        self._has_seen_a_number = False
        self._subject = label_terms(asker.question.text)  # what `It` stands for
        self.calculator = Calculator(asker.mentions, label_terms(asker.question.text), look_ahead)

    def check(self, claim: Claim) -> CheckedFigures:
        with localcontext(prec=PRECISION):
            figures = claimed_figures(claim, self._names, self._asker.question.text)
            figures = self._for_question(self._with_subject(figures))
            checked = CheckedFigures()
            indexes = [self._indexes[source.number] for source in claim.scope]
            context = f"{self._asker.question.text}\n{claim.context}"[-_LONGEST_CONTEXT:]
            for comparison in comparisons_in(figures.text, context, indexes):
                _record_comparison(checked, claim, comparison)
            if figures.mentions:
                found = self._outcomes(figures, indexes)
                for mention in figures.mentions:
                    _record(checked, claim, mention, found[mention.figure.start])
            return checked

    def _outcomes(self, figures: ClaimedFigures, indexes: Sequence[SourceIndex]) -> dict[int, Outcome]:
        """Return the outcome for each figure, by its start."""
        verifier = Verifier(figures, indexes, list(self._indexes.values()), self._calendars, self._asker)
        found = {mention.figure.start: verifier.verify(mention) for mention in figures.mentions}
        self.calculator.start_claim(figures)
        for mention, number in figures.numbers:
            if not found[number.start].fault:
                self.calculator.note_found(mention, number, found[number.start].fact)
        # A result may rest on a later one, as in `fell 2 points, from 20% to 18%`.
        for _ in range(_MOST_ROUNDS):
            self.calculator.work_out_formulas(figures)
            calculated = dict(self._calculated(figures, indexes, found))
            found |= calculated
            if not calculated:
                break
        for old, new in wrong_way_changes(figures.text, figures.numbers):
            if not found[old.start].fault and not found[new.start].fault:
                found[new.start] = Outcome(fault=outcomes.WRONG_WAY, contradiction=found[old.start].fact)
        return found

    def _calculated(
        self, figures: ClaimedFigures, indexes: Sequence[SourceIndex], found: Mapping[int, Outcome]
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield a new outcome for each number that was not found, but that a calculation gives."""
        for mention, number in figures.numbers:
            if found[number.start].fault in ("", outcomes.OPPOSITE):
                continue
            is_of_another = found[number.start].fault == outcomes.MISATTRIBUTED
            result = self.calculator.explain(mention, number, figures, indexes, is_of_another=is_of_another)
            if not result:
                continue
            if result.facts and result.direction * direction_of_change(mention, figures.mentions) < 0:
                yield number.start, Outcome(fault=outcomes.OPPOSITE, contradiction=result.facts[0])
            else:
                self.calculator.note_result(mention, number, result)
                yield number.start, Outcome(calculation=result)

    def _with_subject(self, figures: ClaimedFigures) -> ClaimedFigures:
        """In `The Pro plan is for teams. It costs $25`, the second claim is about the first one's subject."""
        if not _STARTS_WITH_PRONOUN.match(figures.text):
            self._subject = label_terms(" ".join(figures.text.split()[:_SUBJECT_WORDS]))
            return figures
        mentions = [
            replace(each, label=replace(each.label, implied=self._subject)) for each in figures.mentions
        ]
        return replace(figures, mentions=mentions)

    def _for_question(self, figures: ClaimedFigures) -> ClaimedFigures:
        """An answer's first number is for the period in the question, unless its claim speaks of a time."""
        if self._has_seen_a_number or not figures.numbers:
            return figures
        self._has_seen_a_number = True
        figures = replace(figures, question=self._asker.question.text)
        if len(figures.mentions) != 1 or _REFERS_TO_ANOTHER_TIME.search(figures.text):
            return figures
        [mention] = figures.mentions
        label = replace(mention.label, period=mention.label.period or self._asker.period)
        return replace(figures, mentions=[replace(mention, label=label)])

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
    if outcome.calculation and outcome.calculation.formula:  # a mere step of a formula has none
        checked.calculations.append(_calculation(claim, figure, outcome.calculation))
    if outcome.fault:
        code = "unsupported_date" if isinstance(figure, Date) else "unsupported_number"
        message = f"{claim.text[figure.start : figure.end]} {outcome.fault}"
        checked.findings.append(EvidenceFinding(code=code, message=message, start=start, end=end))
    if outcome.contradiction and checked.contradiction is None:
        checked.contradiction = outcome.contradiction.support_at(start, end)


def _record_comparison(checked: CheckedFigures, claim: Claim, comparison: Comparison) -> None:
    start = claim.start + comparison.start
    end = claim.start + comparison.end
    cell = comparison.cell.support_at(start, end)
    if comparison.holds:
        checked.supports.append(cell)
        return
    message = f'"{claim.text[comparison.start : comparison.end]}" {outcomes.OPPOSITE_CHANGE}'
    finding = EvidenceFinding(
        code="contradicted_statement", message=message, start=claim.start, end=claim.end
    )
    checked.findings.append(finding)
    if checked.contradiction is None:
        checked.contradiction = cell


def _calculation(claim: Claim, number: Figure, result: Result) -> Calculation:
    start = claim.start + number.start
    end = claim.start + number.end
    return Calculation(
        start=start,
        end=end,
        expression=f"{result.expression} = {_LATEX.sub('', claim.text[number.start : number.end])}",
        operands=[fact.support_at(start, end) for fact in result.facts[:_MOST_OPERANDS_KEPT]],
    )
