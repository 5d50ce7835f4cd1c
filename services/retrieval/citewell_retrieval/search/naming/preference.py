"""Ranks passages again once a question's documents are known."""

import asyncio
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

from citewell.v1.search_pb2 import (
    FUSION_RANK,
    SEARCH_MODE_KEYWORD,
    SEARCH_MODE_VECTOR,
    SearchMode,
    SearchRequest,
)
from citewell_retrieval.search.fusion import Ranking, fuse
from citewell_retrieval.search.naming.lookup import LabelLookup
from citewell_retrieval.search.naming.question import without_names
from citewell_retrieval.search.naming.recognition import Naming
from citewell_retrieval.search.naming.scoring import weighted_scores
from citewell_retrieval.search.recall import Recall

_PLAIN_SHARE = 0.2  # of a passage's score, since a name can also be what the question is about


@dataclass(frozen=True)
class Ranked:
    scores: dict[str, float]  # by passage, best first
    rankings: list[Ranking]  # those that the scores come from


async def prefer_named(naming: Naming, recall: Recall, lookup: LabelLookup, plain: Ranked) -> Ranked:
    """Search for the rest of the question, and weigh each passage by how well its document fits.

    The named documents are searched by themselves, so that others can't crowd them out. All documents are
    searched too, so that a named one with nothing on the subject still loses to another with the answer.
    """
    request = _request_without_names(recall.request, naming)
    request.mode = _working_mode(recall.request, plain)
    within, everywhere = await asyncio.gather(
        replace(recall, request=request, scope=replace(recall.scope, only=naming.chosen)).rankings(None),
        replace(recall, request=request).rankings(None),
    )
    rankings = list(_on_one_scale(within, everywhere))
    focused_scores = fuse(rankings, by_rank=request.fusion == FUSION_RANK)
    owners = await lookup.documents_of(focused_scores.keys() | plain.scores.keys())
    relevance = {
        key: (1 - _PLAIN_SHARE) * focused_scores.get(key, 0) + _PLAIN_SHARE * plain.scores.get(key, 0)
        for key in focused_scores | plain.scores
        if key in owners
    }
    return Ranked(weighted_scores(relevance, owners, naming), [*plain.rankings, *rankings])


def _working_mode(request: SearchRequest, plain: Ranked) -> SearchMode.ValueType:
    """Don't wait a second time for an embedder or an index that is down."""
    paths = {ranking.path for ranking in plain.rankings}
    if "vector" not in paths:
        return SEARCH_MODE_KEYWORD
    return request.mode if "keyword" in paths else SEARCH_MODE_VECTOR


def _request_without_names(request: SearchRequest, naming: Naming) -> SearchRequest:
    # A period that named no document, such as the year of a forecast, still helps to find the passage.
    periods = naming.wanted.periods & set[str]().union(*naming.subjects.values())
    texts = (without_names(text, naming.names, periods) for text in (request.query, *request.phrasings))
    rest = deepcopy(request)
    # A phrasing takes the place of a query that only names something, as "and in 2023?" does.
    if asking := list(filter(None, texts)):
        rest.query = asking[0]
        rest.phrasings[:] = asking[1:]
    return rest


def _on_one_scale(within: Sequence[Ranking], everywhere: Sequence[Ranking]) -> Iterator[Ranking]:
    """Merge the rankings that differ only in the documents that they looked at."""
    others = list(everywhere)
    for ranking in within:
        twin = next(
            (each for each in others if (each.path, each.query) == (ranking.path, ranking.query)), None
        )
        if twin is None:  # its path has failed meanwhile
            yield ranking
            continue
        others.remove(twin)
        yield replace(
            ranking,
            scores=dict(sorted((ranking.scores | twin.scores).items(), key=lambda item: -item[1])),
            floor=min(ranking.floor, twin.floor) if ranking.scores else twin.floor,
            languages=twin.languages | ranking.languages,
        )
    yield from others
