"""Collections as resources."""

from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import PermissionDenied
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.database.tables import not_found
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import may_edit, name_key, named, resources, shared_with
from citewell_retrieval.access import Scope
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.tables import documents


class Collections(ResourceStore[Collection]):
    kind = Kind(Collection)

    async def scope(self, caller: Caller, names: Sequence[str], *, skip_unreadable: bool = False) -> Scope:
        query = named(self.kind, caller.workspace, names).add_columns(shared_with(caller).label("readable"))
        found = {row.name_key: row for row in await self._database.all(query)}
        for name in names:
            row = found.get(name_key(name))
            if row and (row.readable or skip_unreadable):
                continue
            if row and caller.is_admin:
                raise PermissionDenied(f"{caller.name} is not a reader of collection {name!r}")
            raise not_found("collection", name)
        return Scope(caller, {row.id: row.name for row in found.values() if row.readable})

    async def editable(self, caller: Caller, name: str) -> Row:
        row = await self.find(caller, name)
        if not may_edit(caller, row):
            raise PermissionDenied(f"{caller.name} is not an editor of collection {row.name!r}")
        return row

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        # The lock keeps out new documents, whose blobs would be left behind.
        await transaction.execute(resources.select().where(resources.c.id == row.id).with_for_update())
        await remove_documents(transaction, documents.c.collection_id == row.id)
