"""A search: recall from both indexes at once, fuse, and load what the caller may read."""

import asyncio
import logging
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select

from citewell.errors import InvalidArgument, Unavailable
from citewell.v1.search_pb2 import SEARCH_MODE_KEYWORD, SEARCH_MODE_VECTOR, Hit, SearchRequest, SearchResponse
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_retrieval.access import Scope, in_audience
from citewell_retrieval.embedder import Embedder
from citewell_retrieval.search.fusion import fuse
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.vector import nearest
from citewell_retrieval.tables import documents, passages

_DEFAULT_LIMIT = 10
_MIN_DEPTH = 50  # how far down each index's ranking is looked at
_PHRASING_WEIGHT = 0.5

Rankings = list[tuple[float, dict[UUID, float]]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SearchPipeline:
    database: Database
    keywords: KeywordIndex
    embedder: Embedder

    async def search(self, scope: Scope, request: SearchRequest) -> SearchResponse:
        if not request.query.strip():
            raise InvalidArgument("query is blank")
        if not scope.collections:
            return SearchResponse()
        limit = request.limit or _DEFAULT_LIMIT
        depth = max(2 * limit, _MIN_DEPTH)
        queries = dict.fromkeys(request.phrasings, _PHRASING_WEIGHT) | {request.query: 1.0}
        by_words, by_meaning = await asyncio.gather(
            self._by_words(scope, queries, depth, request), self._by_meaning(scope, queries, depth, request)
        )
        hits = await self._load(scope, fuse([*(by_words or []), *by_meaning], depth), limit)
        return SearchResponse(hits=hits, degraded=by_words is None)

    async def _by_words(
        self, scope: Scope, queries: dict[str, float], depth: int, request: SearchRequest
    ) -> Rankings | None:
        if request.mode == SEARCH_MODE_VECTOR:
            return []
        try:
            rankings = await asyncio.gather(*(self.keywords.search(scope, query, depth) for query in queries))
        except Unavailable as error:
            if request.mode == SEARCH_MODE_KEYWORD:
                raise
            log.warning("searching by meaning alone: %r", error.__cause__)
            return None
        return list(zip(queries.values(), rankings, strict=True))

    async def _by_meaning(
        self, scope: Scope, queries: dict[str, float], depth: int, request: SearchRequest
    ) -> Rankings:
        if request.mode == SEARCH_MODE_KEYWORD:
            return []
        vectors = await self.embedder.embed(list(queries))
        rankings = [await nearest(self.database, scope, vector, depth) for vector in vectors]
        return list(zip(queries.values(), rankings, strict=True))

    async def _load(self, scope: Scope, scores: dict[UUID, float], limit: int) -> list[Hit]:
        """Checks the caller again, since the keyword index can lag behind Postgres."""
        wanted = passages.c["id", "collection_id", "document_id", "text", "headings", "page"]
        query = select(*wanted, documents.c.path, documents.c.title).join_from(passages, documents)
        query = query.where(scope.passages, in_audience(scope.caller))
        hits: list[Hit] = []
        ranked = list(scores)
        while ranked and len(hits) < limit:
            ids, ranked = ranked[: limit - len(hits)], ranked[limit - len(hits) :]
            rows = await self.database.all(query.where(passages.c.id == any_of(ids)))
            hits += (
                Hit(
                    document=row.path,
                    title=row.title,
                    text=row.text,
                    page=row.page,
                    score=scores[row.id],
                    collection=scope.collections[row.collection_id],
                    headings=row.headings,
                    document_id=str(row.document_id),
                )
                for row in sorted(rows, key=lambda row: ids.index(row.id))
            )
        return hits
