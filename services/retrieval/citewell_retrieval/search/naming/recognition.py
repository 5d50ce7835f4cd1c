"""Works out which documents a search's question names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import UUID

from citewell.v1.search_pb2 import Hit
from citewell_retrieval.search.lexicon import load_lexicon
from citewell_retrieval.search.naming.labels import series_label
from citewell_retrieval.search.naming.lookup import LabelledDocument, LabelLookup
from citewell_retrieval.search.naming.question import Mention, Question, Usage
from citewell_retrieval.search.naming.weights import UNNAMED, Wanted, weigh, weigh_passage

SAMPLE_HITS = 10  # the hits of the plain search that show how words are used
_SHARE_THAT_IMPLIES_A_SERIES = 0.8  # of the best hit's score
_CHOSEN_WEIGHT = 0.7

DocumentsByLabel = Mapping[str, set[UUID]]


@dataclass(frozen=True)
class Naming:
    documents: list[LabelledDocument]  # those that have any of the names
    wanted: Wanted
    names: set[str]  # as the question writes them
    plain: Usage  # all the hits of the plain search, whose own text counts too

    @cached_property
    def weights(self) -> dict[UUID, float]:
        return weigh(self.documents, self.wanted)

    @cached_property
    def chosen(self) -> dict[UUID, UUID]:
        """Return the ids and revisions of the documents that the question may well mean."""
        return {each.id: each.revision for each in self.documents if self.weights[each.id] >= _CHOSEN_WEIGHT}

    @cached_property
    def subjects(self) -> dict[UUID, frozenset[str]]:
        """Return which of the question's names and periods each chosen document has."""
        labels = self.wanted.names | self.wanted.periods
        return {each.id: each.labels & labels for each in self.documents if each.id in self.chosen}

    def weight_of(self, passage_id: str, document_id: UUID) -> float:
        if passage_id in self._weights_by_own_text:
            return self._weights_by_own_text[passage_id]
        return self.weights.get(document_id, UNNAMED if self.names else 1)

    @cached_property
    def _weights_by_own_text(self) -> dict[str, float]:
        """Weigh the passages that state a name which their document lacks, or a year."""
        mentioning = (hit for name in self.names for hit in self.plain.hits_with(name))
        weights = {hit.passage_id: 1.0 for hit in mentioning if UUID(hit.document_id) not in self.weights}
        if not self.wanted.periods:
            return weights
        by_names_alone = weigh(self.documents, replace(self.wanted, periods=set()))
        for hit in self.plain.hits:
            if (key := UUID(hit.document_id)) in self.weights:
                weights[hit.passage_id] = weigh_passage(
                    hit.text, self.wanted, self.weights[key], by_names_alone[key]
                )
        return weights


async def recognize(lookup: LabelLookup, texts: Sequence[str], hits: Sequence[Hit]) -> Naming | None:
    """Return what the texts name, if anything. The first text that has a name or a period decides it.

    So "and in 2023?" takes its company from a phrasing, and "what about Contoso?" leaves the old one behind.
    """
    plain = Usage(hits, await load_lexicon("en"))
    usage = replace(plain, hits=hits[:SAMPLE_HITS])
    questions = [Question(text) for text in texts]
    periods = next((question.periods for question in questions if question.periods), set())
    mentions = [list(question.mentions(usage)) for question in questions]
    leading = (hit for hit in usage.hits if hit.score >= _SHARE_THAT_IMPLIES_A_SERIES * hits[0].score)
    series = {series_label(hit.document) for hit in leading if periods}
    labels = series | {label for each in mentions for mention in each for label in mention.labels}
    if not labels:
        return None
    found = await lookup.documents_with(labels)
    for question, candidates in zip(questions, mentions, strict=True):
        if names := [mention for mention in candidates if _is_a_name(mention, found, usage)]:
            return await _by_names(lookup, names, found, plain, periods, question.words)
    return await _by_period(lookup, series & found.keys(), found, plain, periods)


def _documents_named(mention: Mention, found: DocumentsByLabel) -> set[UUID]:
    return set().union(*(found.get(label, ()) for label in mention.labels))


def _is_a_name(mention: Mention, found: DocumentsByLabel, usage: Usage) -> bool:
    """Say whether documents have this label, and it isn't mostly a word that other documents use."""
    named = _documents_named(mention, found)
    if not named:
        return False
    inside = [hit for hit in usage.hits if UUID(hit.document_id) in named]
    outside = [hit for hit in usage.hits_with(mention.text) if UUID(hit.document_id) not in named]
    return len(inside) >= len(outside)


def _is_part(mention: Mention, other: Mention) -> bool:
    return mention.text != other.text and f" {mention.text} ".lower() in f" {other.text} ".lower()


def _without_descriptions(names: Sequence[Mention]) -> list[Mention]:
    """Leave out a phrase such as "X200 manual", whose name is "X200". Its other words count as ordinary."""

    def is_description(name: Mention) -> bool:
        has_both_cases = {word.islower() for word in name.text.split()} == {True, False}
        return has_both_cases and any(_is_part(other, name) for other in names)

    return [name for name in names if not is_description(name)]


async def _by_names(
    lookup: LabelLookup,
    names: Sequence[Mention],
    found: DocumentsByLabel,
    plain: Usage,
    periods: set[str],
    words: set[str],
) -> Naming:
    names = _without_descriptions(names)
    ids = set[UUID]().union(*(_documents_named(name, found) for name in names))
    documents = await lookup.load(ids)
    labels = {label for name in names for label in name.labels}
    # Beside a document's own name, a word of its opening is more likely what the question is about.
    own_names = [name for name in names if name.label in found] or names
    longest = {name.text for name in own_names if not any(_is_part(name, other) for other in own_names)}
    return Naming(documents, Wanted(labels, periods, words), names=longest, plain=plain)


async def _by_period(
    lookup: LabelLookup, series: set[str], found: DocumentsByLabel, plain: Usage, periods: set[str]
) -> Naming | None:
    """Choose among the editions of the best hits' documents, since a period alone is no name."""
    ids = [found[label] for label in series if len(found[label]) > 1]
    editions = await lookup.load(set[UUID]().union(*ids)) if ids else []
    with_the_period = {label for each in editions if each.labels & periods for label in each.labels & series}
    documents = [each for each in editions if each.labels & with_the_period]
    if not documents:
        return None
    return Naming(documents, Wanted(series, periods, words=set()), names=set(), plain=plain)
