"""What retrieval does for the agent service, with the caller's rights."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import httpx2
from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Select, func, select, union_all

from citewell.errors import InvalidArgument, OutOfRange
from citewell.v1.documents_pb2 import Document
from citewell.v1.roles_pb2 import ROLE_UNSPECIFIED
from citewell.v1.search_pb2 import DocumentFilter, SearchResponse
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of, scoped
from citewell_common.egress import parsed_url
from citewell_common.internal.v1.retrieval_pb2 import (
    CheckReadableRequest,
    Excerpt,
    ExtractRequest,
    ExtractResponse,
    FilterDocumentsRequest,
    FilterDocumentsResponse,
    FindDocumentsRequest,
    FindExcerptsRequest,
    FindExcerptsResponse,
    FindNewestRequest,
    FindNewestResponse,
    ListReadableRequest,
    ListReadableResponse,
    Outline,
    OutlineDocumentRequest,
    ReadPassagesRequest,
    ReadPassagesResponse,
    SearchReadableRequest,
)
from citewell_common.resources.table import resources, shared_with
from citewell_retrieval.access import may_read_passages
from citewell_retrieval.documents.fetching import download
from citewell_retrieval.documents.reading import count_words_in_name, find_document, load_passages, outline_of
from citewell_retrieval.parsing.child import Limits, extract, in_child
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.formats import checked_ending
from citewell_retrieval.parsing.splitting import Splitter
from citewell_retrieval.search.excerpts import excerpts_of
from citewell_retrieval.search.hits import as_hit
from citewell_retrieval.search.newest import newest_openings
from citewell_retrieval.search.rpc import SearchService
from citewell_retrieval.search.scope import Scope, readable_collections
from citewell_retrieval.tables import documents

_MAX_FETCHED_BYTES = 50 * 2**20
_WHILE_SOMEONE_WAITS = Limits(seconds=100, memory_mb=2048)


@dataclass(frozen=True)
class RetrievalService:
    database: Database
    searches: SearchService
    web: httpx2.AsyncClient
    splitter: Splitter

    async def search_readable(self, caller: Caller, request: SearchReadableRequest) -> SearchResponse:
        return await self.searches.search(caller, request.search, skip_unreadable=True)

    async def find_excerpts(self, caller: Caller, request: FindExcerptsRequest) -> FindExcerptsResponse:
        found = await self.searches.search(caller, request.search, skip_unreadable=True)
        if request.with_surroundings:
            scope = await self._scope(caller, request.search.collections)
            excerpts = await excerpts_of(self.database, scope, found.hits)
        else:
            excerpts = [Excerpt(hit=hit) for hit in found.hits]
        return FindExcerptsResponse(
            excerpts=excerpts,
            warnings=found.warnings,
            retry_after_seconds=found.retry_after_seconds if found.HasField("retry_after_seconds") else None,
            filter_matches_nothing=found.filter_matches_nothing,
            corrected_query=found.corrected_query,
        )

    async def find_newest(self, caller: Caller, request: FindNewestRequest) -> FindNewestResponse:
        scope = await self._scope(caller, request.collections, request.filters)
        return FindNewestResponse(openings=await newest_openings(self.database, scope, request.limit))

    async def check_readable(self, caller: Caller, request: CheckReadableRequest) -> Empty:
        await readable_collections(self.database, caller, request.collections)
        return Empty()

    async def filter_documents(
        self, caller: Caller, request: FilterDocumentsRequest
    ) -> FilterDocumentsResponse:
        reader = _standing_for(caller, request.reader_subjects) if request.reader_subjects else caller
        readable = (
            scoped(documents, caller)
            .join(resources, documents.c.collection_id == resources.c.id)
            .where(shared_with(reader), may_read_passages(reader))
        )
        return await self._among(
            request.document_ids, readable, scoped(resources, caller).where(shared_with(reader))
        )

    async def find_documents(self, caller: Caller, request: FindDocumentsRequest) -> FilterDocumentsResponse:
        return await self._among(request.document_ids, scoped(documents, caller), scoped(resources, caller))

    async def _among(self, ids: Sequence[str], *queries: Select[*tuple[Any, ...]]) -> FilterDocumentsResponse:
        columns = [(query, query.selected_columns.id) for query in queries]
        found = union_all(
            *(query.with_only_columns(each).where(each == any_of(map(UUID, ids))) for query, each in columns)
        )
        return FilterDocumentsResponse(document_ids=[str(row.id) for row in await self.database.all(found)])

    async def list_readable(self, caller: Caller, request: ListReadableRequest) -> ListReadableResponse:
        filters = [DocumentFilter(paths=request.paths), *request.filters]
        scope = await self._scope(caller, request.collections, filters)
        query = select(documents, func.count().over().label("total")).where(scope.documents)
        if request.name_words:
            matches = count_words_in_name(request.name_words)
            query = query.where(matches > 0).order_by(matches.desc(), func.length(documents.c.title))
        if request.newest_first:
            query = query.order_by(documents.c.modified_time.desc())
        rows = await self.database.all(
            query.order_by(documents.c.path, documents.c.id).offset(request.offset).limit(request.limit)
        )
        found = [
            Document(
                collection=scope.names[row.collection_id],
                path=row.path,
                title=row.title,
                passage_count=row.passage_count,
                metadata=row.metadata,
                modified_time=row.modified_time,
            )
            for row in rows
        ]
        return ListReadableResponse(
            documents=found, document_ids=[str(row.id) for row in rows], total=rows[0].total if rows else 0
        )

    async def read_passages(self, caller: Caller, request: ReadPassagesRequest) -> ReadPassagesResponse:
        scope = await self._scope(caller, request.collections, request.filters)
        document = await find_document(self.database, scope, request.path)
        rows = await load_passages(self.database, scope, document, offset=request.offset, limit=request.limit)
        return ReadPassagesResponse(
            passages=[as_hit(row, 0, scope.names) for row in rows],
            total=document.passage_count,
            revision=str(document.live_revision),
        )

    async def outline_document(self, caller: Caller, request: OutlineDocumentRequest) -> Outline:
        scope = await self._scope(caller, request.collections, request.filters)
        return await outline_of(self.database, scope, await find_document(self.database, scope, request.path))

    async def extract(self, caller: Caller, request: ExtractRequest) -> ExtractResponse:
        ending, data = (
            await self._fetch(request.url) if request.url else (checked_ending(request.name), request.content)
        )
        file = File(data, picture_deadline=time.time() + _WHILE_SOMEONE_WAITS.seconds / 2)
        splitter = self.splitter if request.with_passages else None
        try:
            return await in_child(_WHILE_SOMEONE_WAITS, extract, ending, file, splitter)
        except UnreadableFile as error:
            raise InvalidArgument(f"{request.url or request.name} can't be read: {error}") from None

    async def _scope(
        self, caller: Caller, names: Sequence[str], filters: Sequence[DocumentFilter] = ()
    ) -> Scope:
        return Scope(
            caller, await readable_collections(self.database, caller, names, skip_unreadable=True), filters
        )

    async def _fetch(self, url: str) -> tuple[str, bytes]:
        data = bytearray()
        async with download(self.web, parsed_url(url)) as file:
            async for piece in file.pieces:
                data += piece
                if len(data) > _MAX_FETCHED_BYTES:
                    raise OutOfRange(f"{url} is larger than the limit of {_MAX_FETCHED_BYTES // 2**20} MB")
        return file.ending, bytes(data)


def _standing_for(caller: Caller, subjects: Sequence[str]) -> Caller:
    """Return someone in the caller's workspace who has these grants, and no role or token."""
    reader, *groups = map(UUID, subjects)
    return Caller(reader, "", caller.workspace, ROLE_UNSPECIFIED, tuple(groups))
