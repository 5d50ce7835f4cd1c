from dataclasses import dataclass
from uuid import UUID

from google.protobuf.empty_pb2 import Empty

from citewell.v1.search_pb2 import SearchRequest, SearchResponse
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of, scoped
from citewell_common.internal.v1.retrieval_pb2 import (
    CheckReadableRequest,
    FilterDocumentsRequest,
    FilterDocumentsResponse,
    SearchReadableRequest,
)
from citewell_common.resources.table import resources, shared_with
from citewell_retrieval.access import in_audience
from citewell_retrieval.search.pipeline import SearchPipeline
from citewell_retrieval.search.scope import Scope, readable_collections
from citewell_retrieval.tables import documents


@dataclass(frozen=True)
class SearchService:
    database: Database
    pipeline: SearchPipeline

    async def search(
        self, caller: Caller, request: SearchRequest, *, skip_unreadable: bool = False
    ) -> SearchResponse:
        collections = await readable_collections(
            self.database, caller, request.collections, skip_unreadable=skip_unreadable
        )
        return await self.pipeline.search(
            Scope(caller, collections, request.paths, request.metadata), request
        )

    async def search_readable(self, caller: Caller, request: SearchReadableRequest) -> SearchResponse:
        return await self.search(caller, request.search, skip_unreadable=True)

    async def check_readable(self, caller: Caller, request: CheckReadableRequest) -> Empty:
        await readable_collections(self.database, caller, request.collections)
        return Empty()

    async def filter_documents(
        self, caller: Caller, request: FilterDocumentsRequest
    ) -> FilterDocumentsResponse:
        query = scoped(documents, caller).join(resources).where(shared_with(caller), in_audience(caller))
        rows = await self.database.all(query.where(documents.c.id == any_of(map(UUID, request.document_ids))))
        return FilterDocumentsResponse(document_ids=[str(row.id) for row in rows])
