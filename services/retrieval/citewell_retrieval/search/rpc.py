from dataclasses import dataclass

from citewell.errors import InvalidArgument
from citewell.v1.search_pb2 import SearchRequest, SearchResponse
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.filters import filters_of
from citewell_retrieval.search.pipeline import SearchPipeline
from citewell_retrieval.search.scope import Scope, has_documents, readable_collections, with_exact_dates


@dataclass(frozen=True)
class SearchService:
    lookups: Database
    pipeline: SearchPipeline

    async def search(
        self, caller: Caller, request: SearchRequest, *, skip_unreadable: bool = False
    ) -> SearchResponse:
        if not request.query.strip() and not request.image:
            raise InvalidArgument("query is required, and is blank")
        collections = await readable_collections(
            self.lookups, caller, request.collections, skip_unreadable=skip_unreadable
        )
        scope = Scope(caller, collections, [*filters_of(request), *request.filters])
        found = await self.pipeline.search(await with_exact_dates(self.lookups, scope), request)
        if scope.filters and not found.hits:
            found.filter_matches_nothing = not await has_documents(self.lookups, scope)
        return found
