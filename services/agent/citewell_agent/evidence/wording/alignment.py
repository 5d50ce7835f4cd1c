"""Finds the few excerpts that bear on a claim."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.wording.excerpts import Excerpt, excerpts_of
from citewell_agent.evidence.wording.words import Reader

_MAX_ALIGNED = 5
_CONTEXT_WEIGHT = 0.5  # of a term in a heading, against one in the sentence
_UNCITED_WEIGHT = 0.9
_LENGTH_PENALTY = 0.001  # for each word, so that the shorter of two equal excerpts wins


class ExcerptIndex:
    """Indexes each source when a claim first needs it."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._excerpts: dict[int, list[Excerpt]] = {}
        self._postings: dict[int, dict[str, list[Excerpt]]] = {}

    def excerpts(self, source: Source) -> list[Excerpt]:
        if source.number not in self._excerpts:
            self._excerpts[source.number] = excerpts_of(source, self._reader)
        return self._excerpts[source.number]

    def containing(self, term: str, sources: Iterable[Source]) -> list[Excerpt]:
        return [excerpt for source in sources for excerpt in self._postings_of(source).get(term, ())]

    def align(
        self, terms: Collection[str], scope: Sequence[Source], cited: Sequence[Source]
    ) -> list[Excerpt]:
        """Return the excerpt with most of the terms, then the one with most of the others, and so on."""
        aligned: list[Excerpt] = []
        while len(aligned) < _MAX_ALIGNED and (best := self.rank(terms, scope, cited, 1)):
            aligned += best
            terms = [term for term in terms if term not in best[0].terms]
        return aligned

    def rank(
        self, terms: Iterable[str], scope: Sequence[Source], cited: Sequence[Source], count: int
    ) -> list[Excerpt]:
        """Return the excerpts that have most of the terms. A rare term weighs more."""
        postings = {term: found for term in terms if (found := self.containing(term, scope))}
        total = sum(len(self.excerpts(source)) for source in scope)
        weights = {term: math.log(1 + total / len(found)) for term, found in postings.items()}
        cited_numbers = {source.number for source in cited}
        candidates = dict.fromkeys(excerpt for found in postings.values() for excerpt in found)
        return heapq.nlargest(count, candidates, key=lambda excerpt: _score(excerpt, weights, cited_numbers))

    def _postings_of(self, source: Source) -> dict[str, list[Excerpt]]:
        if source.number not in self._postings:
            postings = defaultdict(list)
            for excerpt in self.excerpts(source):
                for term in excerpt.terms:
                    postings[term].append(excerpt)
            self._postings[source.number] = postings
        return self._postings[source.number]


def _score(excerpt: Excerpt, weights: dict[str, float], cited_numbers: set[int]) -> float:
    score = -_LENGTH_PENALTY * len(excerpt.words)
    for term, weight in weights.items():
        if term in excerpt.terms:
            score += weight
        elif term in excerpt.context_terms:
            score += _CONTEXT_WEIGHT * weight
    if excerpt.is_labels:
        score *= _CONTEXT_WEIGHT
    return score if excerpt.source.number in cited_numbers else _UNCITED_WEIGHT * score
