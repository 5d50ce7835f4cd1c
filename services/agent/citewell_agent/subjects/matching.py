"""Searches for each message by itself, to learn what it has to do with the documents."""

import asyncio
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import TTLCache

from citewell.errors import FailedPrecondition, Unavailable
from citewell.v1.search_pb2 import Hit, SearchRequest, SearchResponse
from citewell_agent.citing.quotes import terms
from citewell_agent.subjects.tracking import Passage, Question
from citewell_agent.subjects.wording import form_of, topic_terms
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.languages_pb2 import Languages
from citewell_common.internal.v1.retrieval_pb2 import SearchReadableRequest
from citewell_common.rpc.stubs import RetrievalStub

_HITS = 20
_SEARCHES_AT_ONCE = 4
# So that a turn searches only for its own message. An entry takes about 50 kB.
_CACHED_SEARCHES = 600
_CACHE_SECONDS = 1800

# Each embedder has its own scale, so similarity is measured from that of a message about nothing.
_ABOUT_NOTHING = "Thank you, that makes sense. Please tell me more."
_CLOSE_IN_MEANING = 0.15  # of the way from there to 1
_SHARE_OF_TERMS = 0.4  # in one passage, where the embedder doesn't know the language

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """The documents that a caller's question is put to."""

    caller: Caller
    search: SearchRequest  # without a query
    languages: Languages

    @property
    def language(self) -> str:
        return next(iter(self.languages.of_documents), "en")


@dataclass(frozen=True)
class _Found:
    terms: frozenset[str]  # of the message, with its typos corrected
    passages: Sequence[Passage]
    similarity: float


class Matcher:
    def __init__(self, retrieval: RetrievalStub) -> None:
        self._retrieval = retrieval
        self._cache: TTLCache[tuple[object, ...], _Found] = TTLCache(_CACHED_SEARCHES, _CACHE_SECONDS)

    async def match(self, corpus: Corpus, messages: Sequence[str], *, fresh: str = "") -> list[Question]:
        """Return each message with what it finds. The `fresh` one is searched for even if it is cached."""
        slots = asyncio.Semaphore(_SEARCHES_AT_ONCE)

        async def find(message: str) -> _Found:
            async with slots:
                return await self._find(corpus, message, may_be_cached=message != fresh)

        distinct = list(dict.fromkeys([_ABOUT_NOTHING, *messages]))
        found = dict(zip(distinct, await asyncio.gather(*map(find, distinct)), strict=True))
        noise = found[_ABOUT_NOTHING].similarity
        return [
            Question(
                text=message,
                terms=found[message].terms,
                form=form_of(message),
                passages=found[message].passages,
                matches_documents=_matches_documents(found[message], corpus, noise),
            )
            for message in messages
        ]

    async def _find(self, corpus: Corpus, message: str, *, may_be_cached: bool) -> _Found:
        search = SearchRequest(query=message, rerank=False, explain=True)
        search.MergeFrom(corpus.search)
        search.limit = _HITS
        key = (*corpus.caller.subjects, corpus.language, search.SerializeToString(deterministic=True))
        if may_be_cached and (cached := self._cache.get(key)):
            return cached
        try:
            response = await self._retrieval.SearchReadable(
                SearchReadableRequest(search=search), metadata=corpus.caller.credentials
            )
        except (FailedPrecondition, Unavailable) as error:  # if it lasts, the answer's own search reports it
            log.warning("a message is read without the documents: %s", error)
            response = SearchResponse(degraded=True)
        found = _Found(
            terms=topic_terms(response.corrected_query or message, corpus.language),
            passages=_passages(response.hits, corpus.language),
            similarity=_best_similarity(response.hits),
        )
        if response.hits and not response.degraded:
            self._cache[key] = found
        return found


def share_in_one_passage(wanted: frozenset[str], passages: Sequence[Passage]) -> float:
    """Return the largest share of the terms that one passage has."""
    most = max((len(wanted & passage.terms) for passage in passages), default=0)
    return most / len(wanted) if wanted else 0


def _matches_documents(found: _Found, corpus: Corpus, noise: float) -> bool:
    if not (corpus.languages.known_to_embedders and found.similarity):
        return share_in_one_passage(found.terms, found.passages) >= _SHARE_OF_TERMS
    identifiers = frozenset(term for term in found.terms if not term.isalpha())
    if share_in_one_passage(identifiers, found.passages) == 1:  # an embedder makes little of them
        return True
    return found.similarity - noise >= _CLOSE_IN_MEANING * (1 - noise)


def _passages(hits: Sequence[Hit], language: str) -> list[Passage]:
    best = max((hit.score for hit in hits), default=0)
    passages = []
    for hit in hits:
        words = terms(" ".join([hit.title, *hit.headings, hit.text]), language)
        passages.append(Passage(frozenset(map(sys.intern, words)), hit.score / best if best else 0))
    return passages


def _best_similarity(hits: Sequence[Hit]) -> float:
    placings = (placing for hit in hits for placing in hit.explanation)
    return max((placing.score for placing in placings if placing.ranking == "vector"), default=0)
