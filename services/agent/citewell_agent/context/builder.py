"""The one way from a search to the sources that a model gets.

Documents that the query wants whole come first, and the search's hits and their surroundings after them.
As many of these as fit the budget are the sources.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell.v1.runs_pb2 import Notice
from citewell.v1.search_pb2 import DocumentFilter, Hit, SearchRequest
from citewell.v1.sources_pb2 import Source
from citewell_agent.citing.snapshots import as_sources
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.recency import NEWEST_DOCUMENTS, asks_what_changed, has_subject, interleave
from citewell_agent.context.selection import first_that_fit, relevant_passages, without_repeats
from citewell_agent.whole.naming import Request
from citewell_agent.whole.reader import DocumentReader
from citewell_agent.whole.subject import NOTHING_READ, Reading, find_subject
from citewell_common.auth.caller import Caller
from citewell_common.filters import filters_of
from citewell_common.internal.v1.calls_pb2 import TransientFailure
from citewell_common.internal.v1.retrieval_pb2 import (
    Excerpt,
    FindExcerptsRequest,
    FindExcerptsResponse,
    FindNewestRequest,
)
from citewell_common.rpc.stubs import RetrievalStub

_CANDIDATE_HITS = 60  # enough to fill the default budget, even with short passages
FILTER_MATCHES_NOTHING = Notice(
    code="filter_matches_nothing", message="No document that you may read matches the filter."
)


@dataclass(frozen=True)
class Context:
    sources: list[Source]  # most useful first, and not yet numbered or stored
    hits: list[Hit]  # the passage that each source was made from
    notices: list[Notice] = field(default_factory=list)
    is_degraded: bool = False
    outage: TransientFailure | None = None  # set if a later search may do better
    filter_matches_nothing: bool = False
    has_whole_documents: bool = False
    corrected_query: str = ""  # what was searched for, if the query had typos

    @classmethod
    def from_reading(cls, reading: Reading) -> "Context":
        return cls(as_sources(reading.hits), list(reading.hits), has_whole_documents=True)


@dataclass(frozen=True)
class ContextBuilder:
    retrieval: RetrievalStub

    async def build(self, caller: Caller, search: SearchRequest, budget: ContextBudget) -> Context:
        """Give a summary or comparison the documents that it names, if they fit, and otherwise search."""
        reading = await self._read_named_documents(caller, search, budget)
        if not reading.needs_search:
            return Context.from_reading(reading)
        return await self.search(caller, search, budget, reading)

    async def search(
        self, caller: Caller, search: SearchRequest, budget: ContextBudget, reading: Reading
    ) -> Context:
        """Fill what `reading` leaves of the budget. A search with a `limit` gets exactly its best hits."""
        found = await self._find_excerpts(caller, search)
        wants_newest = asks_what_changed([search.query, *search.phrasings])
        newest = await self.newest(caller, search) if wants_newest else []
        hits = without_repeats([*reading.hits, *_most_useful_first(search, found.excerpts, newest)])
        sources = first_that_fit(as_sources(hits, newest), budget.room_only() if search.limit else budget)

        notices = _notices_about(found)
        if search.limit:
            notices += sources_left_out(shown=len(sources), wanted=len(hits))
        return Context(
            sources,
            hits[: len(sources)],
            notices,
            is_degraded=bool(found.warnings),
            outage=_outage_in(found),
            filter_matches_nothing=found.filter_matches_nothing,
            has_whole_documents=bool(reading.hits),
            corrected_query=found.corrected_query,
        )

    async def newest(self, caller: Caller, search: SearchRequest) -> list[Hit]:
        """Return the openings of the most recently modified documents among those that are searched."""
        request = FindNewestRequest(
            collections=search.collections, filters=_all_filters(search), limit=NEWEST_DOCUMENTS
        )
        return list((await self.retrieval.FindNewest(request, metadata=caller.credentials)).openings)

    async def _read_named_documents(
        self, caller: Caller, search: SearchRequest, budget: ContextBudget
    ) -> Reading:
        if search.limit:
            return NOTHING_READ
        reader = DocumentReader(self.retrieval, caller, search.collections, _all_filters(search))
        subject = await find_subject(reader, Request(search.query))
        return await subject.read(reader, budget) if subject else NOTHING_READ

    async def _find_excerpts(self, caller: Caller, search: SearchRequest) -> FindExcerptsResponse:
        request = FindExcerptsRequest(search=search, with_surroundings=not search.limit)
        request.search.limit = search.limit or _CANDIDATE_HITS
        request.search.deduplicate = True
        found: FindExcerptsResponse = await self.retrieval.FindExcerpts(request, metadata=caller.credentials)
        return found


def _most_useful_first(search: SearchRequest, excerpts: Sequence[Excerpt], newest: list[Hit]) -> list[Hit]:
    """The newest documents lead, unless the question has a subject, whose hits they must not displace."""
    found = [excerpt.hit for excerpt in excerpts] if search.limit else relevant_passages(excerpts)
    if newest and not has_subject(search.query):
        ordered = interleave(newest, found)
    elif search.limit:
        ordered = found
    else:
        ordered = interleave(found, newest)
    return ordered[: search.limit or None]


def _all_filters(search: SearchRequest) -> list[DocumentFilter]:
    return [*filters_of(search), *search.filters]


def sources_left_out(*, shown: int, wanted: int) -> list[Notice]:
    if shown == wanted:
        return []
    message = f"The model's window has room for only {shown} of the {wanted} sources."
    return [Notice(code="sources_left_out", message=message)]


def _outage_in(found: FindExcerptsResponse) -> TransientFailure | None:
    if not found.HasField("retry_after_seconds"):
        return None
    return TransientFailure(cause="; ".join(found.warnings), retry_after_seconds=found.retry_after_seconds)


def _notices_about(found: FindExcerptsResponse) -> list[Notice]:
    notices = []
    if found.warnings:
        message = f"The answer may miss better sources: {'; '.join(found.warnings)}."
        notices.append(Notice(code="search_degraded", message=message))
    if found.filter_matches_nothing:
        notices.append(FILTER_MATCHES_NOTHING)
    return notices
