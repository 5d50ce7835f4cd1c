"""Compares a table's cells for a claim that has a direction but no amount, such as `Revenue fell in 2024`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell_agent.evidence.figures.attribution import names_row
from citewell_agent.evidence.figures.claimed import single_period
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import NO_TERMS, TOTAL, Terms, label_terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.periods import NO_PERIOD, Period, period_in
from citewell_agent.evidence.figures.reading import read, without_spans
from citewell_agent.evidence.figures.trends import change_between, direction_words, previous_of

_CLAUSE = re.compile(r"(?i)(?:(?![;:]|, and\b|\b(?:but|while|whereas)\b).)+")
_AND = re.compile(r"(?i)\band\b")
_REASON = re.compile(r"(?i)\b(?:due to|because|driven by|owing to|thanks to|helped by|despite|reflecting)\b")
_NO_PLAIN_FACT = re.compile(
    r"(?i)\b(?:not|never|no|if|unless|when|will|would|may|might|could|should|can|must|rank\w*)\b|n['’]t\b"
)
_BASELINE = re.compile(
    r"(?i)\b(?:than|compared (?:with|to)|versus|vs\.?|against|since|from|between)\s(.*?)(?=\b(?:to|and)\b|$)"
)
_OF_WHAT = re.compile(r"(?i) (?:in|of) ")
_THAN = re.compile(r"(?i)\s*than\b")
_EARLIER_TIME = re.compile(r"(?i)prior|previous|earlier|before|\bago\b|\blast\b")
_OF_NO_WEIGHT = label_terms(
    "also again overall company group did has have slightly sharply significantly strongly markedly "
    "substantially considerably modestly mainly primarily largely partly first second third fourth"
)


@dataclass(frozen=True)
class Comparison:
    """What the cells make of one word of direction. Its place is counted from the claim's start."""

    start: int
    end: int
    cell: Fact
    holds: bool


@dataclass(frozen=True)
class _Change:
    """What a clause says has risen or fallen, and when."""

    subject: Terms
    period: Period
    baseline: Period
    other_row: Terms = NO_TERMS  # as in `higher than costs`


def comparisons_in(text: str, context: str, indexes: Sequence[SourceIndex]) -> Iterator[Comparison]:
    """Yield a comparison for each clause that names a row and a direction, and nothing else."""
    if not direction_words(text) or _NO_PLAIN_FACT.search(text):
        return
    default_period = single_period(read(text)) or single_period(read(context))
    for start, clause in _clauses_in(text):
        words = direction_words(clause)
        if len(words) != 1:
            continue
        [(word, direction)] = words
        change = _change_in(clause[: word.start()], clause[word.end() :], default_period)
        if not change:
            continue
        shown = [
            (new, difference * direction > 0)
            for series in _named_series(change.subject, indexes)
            for old, new in (
                _across_rows(series, change, indexes) if change.other_row else _pairs_in(series, change)
            )
            if (difference := change_between(old, new, clause))
        ]
        if not shown:
            continue
        # Where several tables or baselines fit, one that agrees is enough.
        cell, holds = max(shown, key=lambda each: each[1])
        if not holds or not _REASON.search(text):  # cells can't bear out a reason
            yield Comparison(start + word.start(), start + word.end(), cell, holds)


def _clauses_in(text: str) -> Iterator[tuple[int, str]]:
    """Yield each clause with its start. An `and` parts two only if both have a direction."""
    for clause in _CLAUSE.finditer(text):
        words = _REASON.split(clause[0])[0]
        directions = [word for word, _ in direction_words(words)]
        joint = len(directions) == 2 and _AND.search(words, directions[0].end(), directions[1].start())
        if joint:
            yield clause.start(), words[: joint.start()]
            yield clause.start() + joint.end(), words[joint.end() :]
        else:
            yield clause.start(), words


def _change_in(before: str, after: str, default_period: Period) -> _Change | None:
    """Return nothing for `Revenue fell in Asia`, which may be about a part of the row."""
    subject = _terms_in(before)
    rest = _terms_in(_BASELINE.sub(r"\1", after))
    if not subject and _OF_WHAT.match(after):  # as in `a fall in revenue`
        subject, rest = rest, NO_TERMS
    clause = f"{before} {after}"
    if not subject or read(clause).numbers:
        return None
    if rest:
        return (
            _Change(subject, _period_in(clause) or default_period, NO_PERIOD, rest)
            if _THAN.match(after)
            else None
        )
    compared_with = " ".join(_BASELINE.findall(clause))
    baseline = _period_in(compared_with)
    period = _period_in(_BASELINE.sub(" ", clause))
    if not period and _EARLIER_TIME.search(_BASELINE.sub(" ", clause)):
        return None
    return _Change(subject, period if period or baseline else default_period, baseline)


def _terms_in(text: str) -> Terms:
    words = without_spans(text, ((date.start, date.end) for date in read(text).dates))
    return label_terms(words) - _OF_NO_WEIGHT


def _period_in(text: str) -> Period:
    return period_in(text, 0, len(text), read(text).dates)


def _named_series(subject: Terms, indexes: Sequence[SourceIndex]) -> Iterator[list[Fact]]:
    """Yield the cells of each thing that the subject names, one for each period."""
    for index in indexes:
        series = defaultdict(list)
        for fact in index.labelled_with(subject):
            if fact.cell and isinstance(fact.figure, Number) and _is_named(fact, subject, index):
                series[fact.cell.table, fact.series, fact.figure.kind == "percent"].append(fact)
        for cells in series.values():
            if len({cell.label.period.order for cell in cells}) == len(cells):
                yield cells


def _is_named(fact: Fact, subject: Terms, index: SourceIndex) -> bool:
    label = fact.label
    if not any(label.period.order) or subject - label.near - label.wider - index.name_terms - TOTAL:
        return False
    return names_row(subject, label) if label.own else label.column - TOTAL <= subject


def _pairs_in(series: Sequence[Fact], change: _Change) -> Iterator[tuple[Fact, Fact]]:
    """Yield the old and the new cell of each comparison that may be meant."""
    if change.period:
        current = _cells_for(change.period, series)
    elif change.baseline or len(series) == 2:
        current = [max(series, key=lambda cell: cell.label.period.order)]
    else:
        return
    if len(current) != 1:
        return
    [new] = current
    if change.baseline:
        yield from ((old, new) for old in _cells_for(change.baseline, series) if old is not new)
        return
    if previous := previous_of(new, series, frozenset()):
        yield previous, new
    year, *time_of_year = new.label.period.order
    yield from ((old, new) for old in series if old.label.period.order == (year - 1, *time_of_year))


def _across_rows(
    series: Sequence[Fact], change: _Change, indexes: Sequence[SourceIndex]
) -> Iterator[tuple[Fact, Fact]]:
    """Yield the other row's cell and the subject's, where they share a column."""
    others = [cell for cells in _named_series(change.other_row, indexes) for cell in cells]
    for cell in _cells_for(change.period, series):
        for other in others:
            is_in_column = other.label.period == cell.label.period and other.label.column == cell.label.column
            if (
                is_in_column
                and other.shares_table_with(cell)
                and other.unit == cell.unit
                and min(other.value, cell.value) >= 0
            ):
                yield other, cell


def _cells_for(period: Period, series: Sequence[Fact]) -> list[Fact]:
    """A year's cell says nothing about one of its quarters or months."""
    return [
        cell
        for cell in series
        if not period.conflicts_with(cell.label.period)
        if all(has or not wanted for wanted, has in zip(period.order, cell.label.period.order, strict=True))
        if cell.label.period.lengths or not period.lengths - {12}
    ]
