"""Says how well each of the documents that a question may mean fits it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from uuid import UUID

from citewell_retrieval.search.naming.labels import COVERED, IN_OPENING, is_series
from citewell_retrieval.search.naming.lookup import LabelledDocument
from citewell_retrieval.search.naming.periods import is_period, period_labels, unit_of, years_among

UNNAMED = 0.5  # the weight of a document that lacks a name, and the least that any has
_OTHER_PERIOD = 0.6
_UNDATED = 0.9  # it may still be about the period
_ONLY_PUBLISHED_THEN = 0.9  # it is named for the year, but reports on the one before
_NOT_IN_OPENING = 0.9
_WITHOUT_A_WORD = 0.95  # an ordinary word, such as "manual"
_NARROWER_PERIOD = 0.95  # a quarter's report, when the question is about the year
_SUPERSEDED = 0.95  # an earlier edition, when the question has no period


@dataclass(frozen=True)
class Wanted:
    """The labels that a question has."""

    names: set[str]
    periods: set[str]
    words: set[str]


def weigh(documents: Sequence[LabelledDocument], wanted: Wanted) -> dict[UUID, float]:
    """Return a weight of at most 1 for each document.

    A document loses weight only to one that matches all that it matches, and more. So a question that names
    two companies or two years gets both, and a year that no document has changes nothing.
    """
    telling = wanted.names | wanted.periods
    matches = {document.id: document.labels & (telling | wanted.words) for document in documents}
    rivals = {match: _plain(match) for match in matches.values()}
    weights = {}
    for document in documents:
        own = matches[document.id]
        required = _plain(own & telling)
        better = (rival for rival, labels in rivals.items() if required <= labels)
        weight = min(_weight_without(rival - own, document, wanted) for rival in better)
        weights[document.id] = weight * _weight_for_its_period(document, wanted)
    if not wanted.periods:
        for key in _superseded(documents):
            weights[key] *= _SUPERSEDED
    best = max(weights.values(), default=1)
    return {key: max(weight / best, UNNAMED) for key, weight in weights.items()}


def weigh_passage(text: str, wanted: Wanted, by_document: float, by_names_alone: float) -> float:
    """Correct its document's weight by the latest year that a passage states.

    A report may be named for the year after its figures, and a plan speaks of the year to come. An earlier
    year than its latest is only what a passage compares with.
    """
    own_periods = period_labels(text)
    own_years = years_among(own_periods)
    wanted_years = years_among(wanted.periods)
    if not (own_years and wanted_years):
        return by_document
    if max(own_years) in wanted_years and wanted.periods <= own_periods:
        return max(by_document, by_names_alone)
    if max(own_years) == min(wanted_years) - 1:
        return min(by_document, _ONLY_PUBLISHED_THEN)
    return by_document


def _superseded(documents: Sequence[LabelledDocument]) -> Iterator[UUID]:
    years_by_series: dict[str, dict[UUID, int]] = defaultdict(dict)
    for document in documents:
        years = years_among(document.labels)
        for series in filter(is_series, document.labels if years else ()):
            years_by_series[series][document.id] = max(years)
    for editions in years_by_series.values():
        latest = max(editions.values())
        yield from (key for key, year in editions.items() if year < latest)


def _plain(labels: frozenset[str]) -> set[str]:
    return {label.removeprefix(IN_OPENING) for label in labels}


def _weight_without(missing: frozenset[str], document: LabelledDocument, wanted: Wanted) -> float:
    """Return the weight of a document that lacks these labels. Each kind counts once."""
    return prod({_weight_without_label(label, document, wanted) for label in missing})


def _weight_without_label(label: str, document: LabelledDocument, wanted: Wanted) -> float:
    if is_period(label):
        has_another = any(unit_of(own) == unit_of(label) for own in document.labels - wanted.periods)
        is_also_wanted = any(unit_of(own) == unit_of(label) for own in document.labels & wanted.periods)
        if is_also_wanted:
            return 1
        return _OTHER_PERIOD if has_another else _UNDATED
    if label.removeprefix(IN_OPENING) in document.labels or IN_OPENING + label in document.labels:
        return 1
    if label.startswith(IN_OPENING):
        return _NOT_IN_OPENING
    return UNNAMED if label in wanted.names else _WITHOUT_A_WORD


def _weight_for_its_period(document: LabelledDocument, wanted: Wanted) -> float:
    own_units = {unit_of(label) for label in document.labels if is_period(label)}
    wanted_units = set(map(unit_of, wanted.periods))
    covered = {label.removeprefix(COVERED) for label in document.labels if label.startswith(COVERED)}
    if covered and covered.isdisjoint(wanted.periods) and wanted_units == {"year"}:
        return _ONLY_PUBLISHED_THEN
    return _NARROWER_PERIOD if wanted_units == {"year"} and own_units > wanted_units else 1
