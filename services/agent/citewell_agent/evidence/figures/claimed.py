"""Reads the figures of a claim, each with what the claim says that it belongs to."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.figures.bands import Band, bands_in
from citewell_agent.evidence.figures.clauses import mentions_in
from citewell_agent.evidence.figures.exemptions import is_claim, only_claims, without_links
from citewell_agent.evidence.figures.formulas import Formula, formulas_in
from citewell_agent.evidence.figures.labels import NO_TERMS, Label, Mention, Terms, label_terms
from citewell_agent.evidence.figures.names import capitalised_in, names_in
from citewell_agent.evidence.figures.numbers import Amount, Number
from citewell_agent.evidence.figures.periods import NO_PERIOD, Period, period_in
from citewell_agent.evidence.figures.reading import Figure, Reading, read, without_spans
from citewell_agent.evidence.figures.tables import Table, cells_in
from citewell_agent.evidence.figures.units import TABLE_SCALES, stated_unit

_WHOLE_WORD = re.compile(r"\w+")
_LATEX_COMMAND = re.compile(r"\\[a-z]+")
_LONGEST_CONTEXT = 1000  # characters, since it is read again for each claim under it


@dataclass(frozen=True)
class ClaimedFigures:
    """Places are counted from the claim's start."""

    reading: Reading
    context: str
    mentions: list[Mention]
    formulas: Sequence[Formula] = ()
    question: str = ""  # if this is the claim that answers it, which is the first with a number

    @property
    def text(self) -> str:
        return self.reading.text

    @cached_property
    def terms(self) -> Terms:
        """All that the claim names."""
        return NO_TERMS.union(_terms_of(self.reading), *(each.label.near for each in self.mentions))

    @cached_property
    def numbers(self) -> list[tuple[Mention, Number]]:
        return [(each, each.figure) for each in self.mentions if isinstance(each.figure, Number)]

    @cached_property
    def capitalised(self) -> Terms:
        return capitalised_in(self.text)

    @cached_property
    def names(self) -> Terms:
        return names_in(self.text)

    @cached_property
    def bands(self) -> list[Band]:
        return list(bands_in(self.text, self.reading.numbers))

    @cached_property
    def bands_asked(self) -> list[Band]:
        return list(bands_in(self.question, read(self.question).numbers))

    @cached_property
    def years(self) -> frozenset[int]:
        return frozenset(each.year for date in self.reading.dates for each in date.readings if each.year)


def claimed_figures(claim: Claim, names: Container[str], question: str) -> ClaimedFigures:
    """`names` are words with digits that name a source, such as `3M`. `question` may state a scale."""
    figures = _claims_in(only_claims(claim.text, claim.context), names)
    reading = Reading(without_links(claim.text), figures)  # an identifier still names its row
    if not reading.figures:
        return ClaimedFigures(reading, "", [])
    context = claim.context[-_LONGEST_CONTEXT:]
    above, _, header = context.rstrip().rpartition("\n")
    if "|" in header and "|" in reading.text:
        mentions = _in_row(reading, header, above)
    else:
        around = read(context)
        terms = _terms_of(around)
        outer = Label(own=terms, wider=terms, period=single_period(around))
        mentions = list(mentions_in(reading, 0, len(reading.text), outer))
    scale = stated_unit(f"{question}\n{context}\n{reading.text}").scale if "|" not in header else None
    mentions = [_with_scale(each, scale) for each in mentions] if scale else mentions
    formulas = formulas_in(reading)
    mentions = sorted(_with_operands(mentions, formulas, reading), key=lambda each: each.figure.start)
    return ClaimedFigures(reading, context, mentions, formulas)


def single_period(reading: Reading) -> Period:
    """Return the period that a heading or a question names, unless it names several."""
    if len({date.readings for date in reading.dates}) != 1:
        return NO_PERIOD
    return period_in(reading.text, 0, len(reading.text), reading.dates)


def _claims_in(text: str, names: Container[str]) -> list[Figure]:
    def is_claimed(figure: Figure) -> bool:
        if not isinstance(figure, Number):
            return True
        word = _WHOLE_WORD.match(text, figure.start)
        is_name = word and not figure.unit and word[0].casefold() in names
        return not is_name and is_claim(text, figure)

    return list(filter(is_claimed, read(text).figures))


def _terms_of(reading: Reading) -> Terms:
    return label_terms(without_spans(reading.text, ((each.start, each.end) for each in reading.figures)))


def _in_row(reading: Reading, header: str, above: str) -> list[Mention]:
    around = read(above)
    terms = _terms_of(around)
    period = single_period(around)
    table = Table(Source(), 0, cells_in(read(header), 0, len(header)), above, Label(wider=terms))
    mentions = []
    for fact in table.facts_in(0, cells_in(reading, 0, len(reading.text))):
        label = fact.label if fact.label.near else replace(fact.label, own=terms)
        figure = fact.figure
        if isinstance(figure, Number):
            label = replace(label, period=label.period or period) if fact.cell else label
            figure = _as_written(figure, reading)
        names = f"{fact.cell.row_name} {fact.cell.column_name} " if fact.cell else ""
        sign = "+" if reading.text[: figure.start].rstrip("$€£¥").endswith("+") else ""
        mentions.append(Mention(figure, label, before=names + sign, may_be_percent=fact.may_be_percent))
    return mentions


def _as_written(number: Number, reading: Reading) -> Number:
    """Brackets in an answer may hold a remark, so only a minus makes its number negative."""
    [written, *_] = reading.between(number.start, number.end)
    return replace(number, is_negative=isinstance(written, Number) and written.is_negative)


def _with_operands(
    mentions: Sequence[Mention], formulas: Sequence[Formula], reading: Reading
) -> Iterator[Mention]:
    """Leave out the formulas' constants, and let their operands be a table's digits without its scale."""
    by_start = {mention.figure.start: mention for mention in mentions}
    for formula in formulas:
        first, *_, last = formula.numbers
        inside = _LATEX_COMMAND.sub(" ", reading.text[first.start : last.end])
        is_bare = not _terms_of(read(inside))
        for number in formula.numbers:
            mention = by_start.pop(number.start, None)
            if mention and number in formula.operands:
                yield _as_operand(mention, number, is_bare=is_bare)
    yield from by_start.values()


def _as_operand(mention: Mention, number: Number, *, is_bare: bool) -> Mention:
    if not number.has_scale and number.kind in ("", "money"):
        scaled = (Amount(number.value * scale, Decimal(0)) for scale in TABLE_SCALES)
        number = replace(number, amounts=(*number.amounts, *scaled))
    # In `Profit in 2023 = 120 - 100`, the words and the year are those of the result.
    label = Label(wider=mention.label.near | mention.label.wider) if is_bare else mention.label
    # A minus before it is the formula's.
    return Mention(replace(number, is_negative=False), label, is_operand=True)


def _with_scale(mention: Mention, scale: int) -> Mention:
    number = mention.figure
    if not isinstance(number, Number) or number.has_scale or number.kind not in ("", "money"):
        return mention
    scaled = tuple(each.scaled(scale) for each in number.amounts)
    return replace(mention, figure=replace(number, amounts=number.amounts + scaled))
