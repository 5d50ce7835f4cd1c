"""Finds and deletes the stored sources whose document, data source or run has been deleted."""

from dataclasses import dataclass
from datetime import UTC
from uuid import UUID

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Text, delete, func

from citewell_agent.conversations.store import scrub_calculations
from citewell_agent.tables import snapshots
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of, scoped
from citewell_common.internal.v1.retrieval_pb2 import FindDocumentsRequest
from citewell_common.internal.v1.snapshots_pb2 import (
    DeleteSourcesRequest,
    ListOrphanedSourcesRequest,
    ListOrphanedSourcesResponse,
)
from citewell_common.rpc.stubs import RetrievalStub

_ORIGINS_AT_ONCE = 1000
_HASHES_AT_ONCE = 5000


@dataclass(frozen=True)
class OrphanedSources:
    database: Database
    retrieval: RetrievalStub

    async def list_orphaned_sources(
        self, caller: Caller, request: ListOrphanedSourcesRequest
    ) -> ListOrphanedSourcesResponse:
        origins = list(map(UUID, request.deletion.origin_ids))
        if request.deletion.all_origins:
            origins += await self._all_deleted_origins(caller)
        query = scoped(snapshots, caller).with_only_columns(snapshots.c.sha256)
        rows = await self.database.all(
            query.where(snapshots.c.origins.overlap(origins)).limit(_HASHES_AT_ONCE)
        )
        return ListOrphanedSourcesResponse(source_hashes=[row.sha256 for row in rows])

    async def delete_sources(self, caller: Caller, request: DeleteSourcesRequest) -> Empty:
        statement = delete(snapshots).where(
            snapshots.c.workspace_id == caller.workspace,
            snapshots.c.sha256 == any_of(request.source_hashes, Text),
        )
        if request.HasField("unused_since"):
            is_unused = snapshots.c.use_time <= request.unused_since.ToDatetime(UTC)
            statement = statement.where(snapshots.c.is_result, is_unused)
        async with self.database.transaction() as transaction:
            deleted = await transaction.scalars(statement.returning(snapshots.c.sha256))
            await scrub_calculations(transaction, caller, set(deleted))
        return Empty()

    async def _all_deleted_origins(self, caller: Caller) -> list[UUID]:
        query = scoped(snapshots, caller).with_only_columns(func.unnest(snapshots.c.origins)).distinct()
        cited = [str(origin) for (origin,) in await self.database.all(query)]
        deleted = set(cited)
        for start in range(0, len(cited), _ORIGINS_AT_ONCE):
            request = FindDocumentsRequest(document_ids=cited[start : start + _ORIGINS_AT_ONCE])
            found = await self.retrieval.FindDocuments(request, metadata=caller.credentials)
            deleted.difference_update(found.document_ids)
        return list(map(UUID, deleted))
