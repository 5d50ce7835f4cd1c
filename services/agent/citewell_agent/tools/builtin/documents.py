"""`search` and `list_files`. Passages come back as sources, and never in a result's text."""

from dataclasses import dataclass
from typing import Any

from citewell.v1.documents_pb2 import Document
from citewell.v1.runs_pb2 import RunEvent
from citewell.v1.search_pb2 import SearchRequest
from citewell.v1.sources_pb2 import Source
from citewell_agent.citing.finding import as_query
from citewell_agent.citing.snapshots import Snapshots, as_sources
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.builder import FILTER_MATCHES_NOTHING, ContextBuilder
from citewell_agent.tools.builtin.definition import Builtin, saying, text
from citewell_agent.tools.builtin.filters import FILTER_ARGUMENTS, filters_for
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import CallContext, MakeCallResponse
from citewell_common.internal.v1.retrieval_pb2 import (
    ListReadableRequest,
)
from citewell_common.rpc.stubs import RetrievalStub
from citewell_common.time_zones import zone_named

_FILES_A_PAGE = 100

_NO_MATCH = "No document matches the filter."
_SORT = {"type": "string", "enum": ["path", "modified"], "description": "modified gives the newest first."}
_PAGE = {"type": "integer", "minimum": 1, "maximum": 1_000_000, "description": "Counted from 1."}


@dataclass(frozen=True)
class DocumentTools:
    retrieval: RetrievalStub
    contexts: ContextBuilder
    snapshots: Snapshots

    def builtins(self) -> list[Builtin]:
        return [
            Builtin(
                "search",
                "Search the documents by words and meaning. Gives numbered passages to cite.",
                {"query": text("A question, or the words that the passage would have.", minLength=1)},
                FILTER_ARGUMENTS,
                self._search,
            ),
            Builtin(
                "list_files",
                "List the documents, with their dates.",
                {},
                {**FILTER_ARGUMENTS, "sort": _SORT, "part": _PAGE},
                self._list,
            ),
        ]

    async def _search(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        search = SearchRequest(
            collections=context.collections,
            query=as_query(arguments["query"]),
            filters=filters_for(context, arguments),
            limit=context.passages or None,
            explain=True,
        )
        found = await self.contexts.build(caller, search, budget_of(context))
        await self.snapshots.keep(caller, found.sources)
        has_the_words = any(placing.ranking == "keyword" for hit in found.hits for placing in hit.explanation)
        if found.filter_matches_nothing:
            reply = saying(_NO_MATCH, nothing_new=True)
        elif not found.sources:
            reply = saying("Nothing was found.", missed=True, nothing_new=True)
        elif has_the_words or found.is_degraded or found.has_whole_documents:
            reply = saying(f"Passages found: {len(found.sources)}.")
        else:
            reply = saying("No passage has these words. These are the closest in meaning.", missed=True)
        reply.outcome.sources.extend(found.sources)
        if found.outage:
            reply.transient.CopyFrom(found.outage)
        # The person needn't hear that a filter of the model's own matched nothing.
        is_own_filter = len(search.filters) > len(context.filters)
        notices = (each for each in found.notices if not (is_own_filter and each == FILTER_MATCHES_NOTHING))
        reply.events.extend(RunEvent(notice=notice) for notice in notices)
        return reply

    async def _list(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        part = int(arguments.get("part", 1))
        request = ListReadableRequest(
            collections=context.collections,
            filters=filters_for(context, arguments),
            newest_first=arguments.get("sort") == "modified",
            offset=(part - 1) * _FILES_A_PAGE,
            limit=_FILES_A_PAGE,
        )
        listed = await self.retrieval.ListReadable(request, metadata=caller.credentials)
        if not listed.documents:
            return saying("There are no documents there.", nothing_new=True)
        lines = [_listing_line(document, context) for document in listed.documents]
        listing = "\n".join([which_part(part, listed.total, _FILES_A_PAGE), *lines])
        sources = await self._newest(caller, request) if request.newest_first and part == 1 else []
        return saying(listing, origins=listed.document_ids, sources=sources)

    async def _newest(self, caller: Caller, listing: ListReadableRequest) -> list[Source]:
        """Return the openings of the newest documents, since a listing can't be cited."""
        search = SearchRequest(collections=listing.collections, filters=listing.filters)
        openings = await self.contexts.newest(caller, search)
        await self.snapshots.keep(caller, sources := as_sources(openings, newest=openings))
        return sources


def budget_of(context: CallContext) -> ContextBudget:
    return ContextBudget(room=context.result_room if context.HasField("result_room") else None)


def _listing_line(document: Document, context: CallContext) -> str:
    place = f" (in {document.collection})" if len(context.collections) > 1 else ""
    modified = document.modified_time.ToDatetime(zone_named(context.time_zone))
    return f"{document.path}: {document.title}{place}, modified {modified:%Y-%m-%d}"


def which_part(part: int, total: int, per_part: int) -> str:
    parts = max(1, -(-total // per_part))
    return f"Part {part} of {parts}." if part <= parts else f"The last part is {parts}."
