"""Reads documents in order, with the caller's rights and within a run's filters."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from citewell.v1.search_pb2 import DocumentFilter, Hit, SearchRequest
from citewell_agent.answering.tokens import tokens_in_bytes
from citewell_agent.citing.finding import as_query
from citewell_agent.context.budget import ContextBudget
from citewell_agent.whole.outline import Passages
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.retrieval_pb2 import (
    FilterDocumentsRequest,
    FindExcerptsRequest,
    ListReadableRequest,
    ListReadableResponse,
    Outline,
    OutlineDocumentRequest,
    ReadPassagesRequest,
    ReadPassagesResponse,
)
from citewell_common.rpc.stubs import RetrievalStub

MAX_SOURCES = 900  # a citation's number has at most three digits, and results of queries need some


@dataclass(frozen=True)
class DocumentReader:
    retrieval: RetrievalStub
    caller: Caller
    collections: Sequence[str]
    filters: Sequence[DocumentFilter]

    async def list_documents(self, limit: int, name_words: Sequence[str] = ()) -> ListReadableResponse:
        request = ListReadableRequest(
            collections=self.collections, filters=self.filters, name_words=name_words, limit=limit
        )
        listed: ListReadableResponse = await self.retrieval.ListReadable(
            request, metadata=self.caller.credentials
        )
        return listed

    async def correct_typos(self, text: str) -> str:
        """Return the text as a search corrects it, or nothing if it has no typo."""
        search = SearchRequest(
            collections=self.collections, filters=self.filters, query=as_query(text), limit=1
        )
        request = FindExcerptsRequest(search=search)
        found = await self.retrieval.FindExcerpts(request, metadata=self.caller.credentials)
        return str(found.corrected_query)

    async def outline(self, path: str, collection: str = "") -> Outline:
        collections = [name for name in self.collections if collection.casefold() in ("", name.casefold())]
        request = OutlineDocumentRequest(collections=collections, path=path, filters=self.filters)
        outline: Outline = await self.retrieval.OutlineDocument(request, metadata=self.caller.credentials)
        return outline

    async def read(self, collection: str, path: str, positions: Iterable[int]) -> ReadPassagesResponse:
        """Return the passages at some positions, which ascend but need not be neighbours."""
        runs: list[range] = []
        for position in positions:
            start = runs.pop().start if runs and runs[-1].stop == position else position
            runs.append(range(start, position + 1))
        read = ReadPassagesResponse()
        for run in runs:
            request = ReadPassagesRequest(
                collections=[collection], path=path, offset=run.start, limit=len(run), filters=self.filters
            )
            read.MergeFrom(await self.retrieval.ReadPassages(request, metadata=self.caller.credentials))
        return read

    async def read_outlined(self, outline: Outline, passages: Passages) -> list[Hit]:
        positions = (passage.position for passage in passages)
        return list((await self.read(outline.collection, outline.path, positions)).passages)

    async def readable_among(self, document_ids: Sequence[str]) -> set[str]:
        request = FilterDocumentsRequest(document_ids=document_ids)
        readable = await self.retrieval.FilterDocuments(request, metadata=self.caller.credentials)
        return set(readable.document_ids)


def count_that_may_fit(passages: Passages, budget: ContextBudget) -> int:
    """Return how many of the first passages are worth fetching. Presenting them takes a little more room."""
    count = min(len(passages), MAX_SOURCES)
    if budget.tokens is not None:
        totals = list(accumulate(passage.tokens for passage in passages[:count]))
        count = bisect_right(totals, budget.tokens)
    if budget.room is not None:
        totals = list(accumulate(tokens_in_bytes(passage.size_bytes) for passage in passages[:count]))
        count = bisect_right(totals, budget.room)
    return count
