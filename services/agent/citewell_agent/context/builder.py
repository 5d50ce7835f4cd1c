"""The one way from a search to the sources that a model gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from citewell.v1.runs_pb2 import Notice
from citewell.v1.search_pb2 import Hit, SearchRequest
from citewell.v1.sources_pb2 import Source
from citewell_agent.citing.snapshots import as_sources
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.recency import NEWEST_DOCUMENTS, asks_what_changed, has_subject, interleave
from citewell_agent.context.selection import first_that_fit, relevant_passages
from citewell_agent.whole.naming import Request
from citewell_agent.whole.reader import DocumentReader
from citewell_agent.whole.subject import NOTHING_READ, Reading, find_subject
from citewell_common.auth.caller import Caller
from citewell_common.filters import filters_of
from citewell_common.internal.v1.retrieval_pb2 import FindExcerptsRequest, FindNewestRequest
from citewell_common.rpc.stubs import RetrievalStub

_CANDIDATE_HITS = 60  # enough to fill the default budget, even with short passages
FILTER_MATCHES_NOTHING = Notice(
    code="filter_matches_nothing", message="No document that you may read matches the filter."
)


@dataclass(frozen=True)
class Context:
    sources: list[Source]  # most useful first, and not yet numbered or stored
    hits: list[Hit]  # the passage that each source was made from
    notices: list[Notice]
    is_degraded: bool = False
    filter_matches_nothing: bool = False
    has_whole_documents: bool = False
    corrected_query: str = ""  # what was searched for, if the query had typos


@dataclass(frozen=True)
class ContextBuilder:
    retrieval: RetrievalStub

    async def build(self, caller: Caller, search: SearchRequest, budget: ContextBudget) -> Context:
        """Give a summary or comparison the documents that it names, if they fit, and otherwise search."""
        filters = [*filters_of(search), *search.filters]
        reader = DocumentReader(self.retrieval, caller, search.collections, filters)
        subject = None if search.limit else await find_subject(reader, Request(search.query))
        reading = await subject.read(reader, budget) if subject else NOTHING_READ
        if not reading.needs_search:
            return context_of(reading)
        return with_reading(reading, await self.search(caller, search, budget), budget)

    async def search(self, caller: Caller, search: SearchRequest, budget: ContextBudget) -> Context:
        """Fill the budget with what is relevant. A search with a `limit` gets exactly its best hits."""
        is_counted = bool(search.limit)
        request = FindExcerptsRequest(search=search, with_surroundings=not is_counted)
        request.search.limit = search.limit or _CANDIDATE_HITS
        request.search.deduplicate = True
        found = await self.retrieval.FindExcerpts(request, metadata=caller.credentials)
        newest = (
            await self.newest(caller, search) if asks_what_changed([search.query, *search.phrasings]) else []
        )

        notices = [_search_degraded(found.warnings)] if found.warnings else []
        notices += [FILTER_MATCHES_NOTHING] if found.filter_matches_nothing else []
        # The newest documents must not take the place of those that a question is about.
        is_newest_first = not has_subject(search.query)
        if is_counted:
            best = [excerpt.hit for excerpt in found.excerpts]
            hits = interleave(newest, best)[: search.limit] if is_newest_first else best
            sources = first_that_fit(as_sources(hits, newest), budget.room_only())
            notices += sources_left_out(shown=len(sources), wanted=len(hits))
        else:
            relevant = relevant_passages(found.excerpts)
            hits = interleave(newest, relevant) if is_newest_first else interleave(relevant, newest)
            sources = first_that_fit(as_sources(hits, newest), budget)
        return Context(
            sources,
            hits[: len(sources)],
            notices,
            is_degraded=bool(found.warnings),
            filter_matches_nothing=found.filter_matches_nothing,
            corrected_query=found.corrected_query,
        )

    async def newest(self, caller: Caller, search: SearchRequest) -> list[Hit]:
        """Return the openings of the most recently modified documents among those that are searched."""
        request = FindNewestRequest(
            collections=search.collections,
            filters=[*filters_of(search), *search.filters],
            limit=NEWEST_DOCUMENTS,
        )
        return list((await self.retrieval.FindNewest(request, metadata=caller.credentials)).openings)


def context_of(reading: Reading) -> Context:
    return Context(as_sources(reading.hits), list(reading.hits), notices=[], has_whole_documents=True)


def with_reading(reading: Reading, found: Context, budget: ContextBudget) -> Context:
    """Put what was read whole first, and fill the rest of the budget with what the search found elsewhere."""
    if not reading.hits:
        return found
    whole = context_of(reading)
    known = {hit.passage_id for hit in whole.hits}
    others = [index for index, hit in enumerate(found.hits) if hit.passage_id not in known]
    sources = first_that_fit([*whole.sources, *(found.sources[index] for index in others)], budget)
    hits = [*whole.hits, *(found.hits[index] for index in others)]
    return replace(found, sources=sources, hits=hits[: len(sources)], has_whole_documents=True)


def sources_left_out(*, shown: int, wanted: int) -> list[Notice]:
    if shown == wanted:
        return []
    message = f"The model's window has room for only {shown} of the {wanted} sources."
    return [Notice(code="sources_left_out", message=message)]


def _search_degraded(warnings: Sequence[str]) -> Notice:
    message = f"The answer may miss better sources: {'; '.join(warnings)}."
    return Notice(code="search_degraded", message=message)
