"""Collections as resources."""

from uuid import UUID

from sqlalchemy import delete, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import PermissionDenied
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell.v1.models_pb2 import PURPOSE_CHAT, PURPOSE_EMBEDDING, PURPOSE_RERANKING
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.identity import Identity
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import may_edit, resources
from citewell_retrieval.connectors.restrictions import check_restrictions
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.ingestion.backoffs import Wait
from citewell_retrieval.ingestion.reader_version import AWAITS_REREAD
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.tables import IS_QUEUED, IS_STALE, backoffs, documents

_PURPOSES = {
    "embedder": PURPOSE_EMBEDDING,
    "reranker": PURPOSE_RERANKING,
    "question_model": PURPOSE_CHAT,
    "caption_model": PURPOSE_CHAT,
}


class Collections(ResourceStore[Collection]):
    kind = Kind(Collection)

    def __init__(self, database: Database, identity: Identity, spaces: Spaces) -> None:
        super().__init__(database, identity)
        self._identity = identity
        self._spaces = spaces

    async def editable(self, caller: Caller, name: str) -> Row:
        row = await self.find(caller, name)
        if not may_edit(caller, row):
            raise PermissionDenied(f"{caller.name} is not an editor of collection {row.name!r}")
        return row

    async def prepare(self, caller: Caller, resource: Collection, before: Collection | None) -> None:
        for field, purpose in _PURPOSES.items():
            if getattr(resource, field) not in ("", getattr(before, field, "")):
                await self._identity.check_model(caller, getattr(resource, field), purpose)

    async def saved(
        self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Collection
    ) -> None:
        await check_restrictions(transaction, self._directory, caller, row.name)
        await transaction.execute(delete(backoffs).where(backoffs.c.collection_id == row.id))

    async def complete(self, by_id: dict[UUID, Collection]) -> None:
        query = select(resources, *backoffs.c["error", "waiting_for"]).outerjoin(backoffs)
        query = query.where(resources.c.id == any_of(by_id))
        for row in await self._database.all(query):
            wanted = await self._spaces.wanted_id(row.workspace_id, row.spec.get("embedder"))
            behind = (
                IS_QUEUED | IS_STALE | (documents.c.space_id != wanted) if wanted else IS_QUEUED | IS_STALE
            )
            its_documents = select(func.count()).where(documents.c.collection_id == row.id)
            [(backlog,)] = await self._database.all(its_documents.where(behind))
            [(rereads,)] = await self._database.all(its_documents.where(AWAITS_REREAD))
            error = row.error if (backlog or rereads) and row.waiting_for == Wait.EMBEDDER else None
            by_id[row.id].MergeFrom(Collection(backlog=backlog, reread_backlog=rereads, backlog_error=error))

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        # The lock keeps out new documents, whose blobs would be left behind.
        await transaction.execute(resources.select().where(resources.c.id == row.id).with_for_update())
        await remove_documents(transaction, documents.c.collection_id == row.id)
