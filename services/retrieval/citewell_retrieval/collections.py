"""Collections as resources."""

from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import PermissionDenied
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import may_edit, name_key, named, resources, shared_with
from citewell_retrieval.access import Scope
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.tables import documents


class Collections(ResourceStore[Collection]):
    kind = Kind(Collection)

    async def scope(self, caller: Caller, names: Sequence[str], *, skip_unreadable: bool = False) -> Scope:
        rows = await self._database.all(named(self.kind, caller.workspace, names).where(shared_with(caller)))
        readable = {row.name_key for row in rows}
        for name in names:
            if name_key(name) not in readable and not skip_unreadable:
                await self.find(caller, name)  # only an admin sees a collection that isn't shared with them
                raise PermissionDenied(f"{caller.name} is not a reader of collection {name!r}")
        return Scope(caller, {row.id: row.name for row in rows})

    async def editable(self, caller: Caller, name: str) -> Row:
        row = await self.find(caller, name)
        if not may_edit(caller, row):
            raise PermissionDenied(f"{caller.name} is not an editor of collection {row.name!r}")
        return row

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        # The lock keeps out new documents, whose blobs would be left behind.
        await transaction.execute(resources.select().where(resources.c.id == row.id).with_for_update())
        await remove_documents(transaction, documents.c.collection_id == row.id)
