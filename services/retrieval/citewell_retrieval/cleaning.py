from dataclasses import dataclass
from uuid import UUID

from google.protobuf.empty_pb2 import Empty

from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.internal.v1.cleanup_pb2 import EraseAccountRequest
from citewell_common.resources.table import bequest, resources
from citewell_retrieval.collections import Collections
from citewell_retrieval.connectors.store import Connectors
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.tables import documents


@dataclass(frozen=True)
class Cleaner:
    database: Database
    collections: Collections
    connectors: Connectors

    async def erase_account(self, caller: Caller, request: EraseAccountRequest) -> Empty:
        """What only they could read goes. What they shared stays."""
        account = UUID(request.account_id)
        unshared = resources.c.readers.contained_by([account]) & resources.c.editors.contained_by([account])
        await self.collections.remove_all(caller, (resources.c.owner_id == account) & unshared)
        await self.connectors.disown(caller, account)
        async with self.database.transaction() as transaction:
            await remove_documents(
                transaction, (documents.c.owner_id == account) & (documents.c.readers == [account])
            )
            await transaction.execute(bequest(account, UUID(request.heir_id)))
        return Empty()
