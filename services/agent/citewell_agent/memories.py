"""What agents note about a person, for that person's later runs."""

from dataclasses import dataclass
from uuid import uuid5

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from citewell.errors import ResourceExhausted
from citewell.v1.memories_pb2 import DeleteMemoryRequest, ListMemoriesRequest, ListMemoriesResponse, Memory
from citewell_agent.citing.quotes import terms
from citewell_agent.tables import memories
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned, owned_row
from citewell_common.database.paging import fetch_page
from citewell_common.text import printable

MAX_MEMORY_CHARACTERS = 1000

_MAX_MEMORIES = 1000
_RECALLED = 20


@dataclass(frozen=True)
class Memories:
    database: Database

    async def remember(self, caller: Caller, fact: str) -> None:
        fact = " ".join(printable(fact).split())
        if await self.database.first(owned(memories, caller).offset(_MAX_MEMORIES - 1).limit(1)):
            raise ResourceExhausted(f"the user has {_MAX_MEMORIES} memories, and must delete some first")
        row = {
            "id": uuid5(caller.id, fact),
            "workspace_id": caller.workspace,
            "owner_id": caller.id,
            "text": fact,
        }
        await self.database.execute(insert(memories).values(row).on_conflict_do_nothing())

    async def recall(self, caller: Caller, query: str) -> list[Memory]:
        """Those with most of the query's words, and then the newest."""
        rows = await self.database.all(owned(memories, caller).order_by(memories.c.create_time.desc()))
        wanted = terms(query)
        return [
            _memory(row) for row in sorted(rows, key=lambda row: -len(wanted & terms(row.text)))[:_RECALLED]
        ]

    async def list_memories(self, caller: Caller, request: ListMemoriesRequest) -> ListMemoriesResponse:
        order = [memories.c.create_time, memories.c.id]
        rows, token = await fetch_page(
            self.database, owned(memories, caller), request, order, descending=True
        )
        return ListMemoriesResponse(memories=map(_memory, rows), next_page_token=token)

    async def delete_memory(self, caller: Caller, request: DeleteMemoryRequest) -> Empty:
        row = await owned_row(self.database, memories, caller, "memory", request.id)
        await self.database.execute(delete(memories).where(memories.c.id == row.id))
        return Empty()


def _memory(row: Row) -> Memory:
    return Memory(id=str(row.id), text=row.text, create_time=row.create_time)
