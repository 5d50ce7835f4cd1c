from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import delete

from citewell.v1.conversations_pb2 import (
    Conversation,
    DeleteConversationRequest,
    GetConversationRequest,
    ListConversationsRequest,
    ListConversationsResponse,
    ListTurnsRequest,
    ListTurnsResponse,
    Turn,
)
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.conversations.store import Conversations, turns_of
from citewell_agent.tables import conversations, turns
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned
from citewell_common.database.paging import fetch_page
from citewell_common.sources import hashes_in, restore


@dataclass(frozen=True)
class ConversationService:
    database: Database
    store: Conversations
    snapshots: Snapshots

    async def get_conversation(self, caller: Caller, request: GetConversationRequest) -> Conversation:
        return _conversation(await self.store.find(caller, request.id))

    async def list_conversations(
        self, caller: Caller, request: ListConversationsRequest
    ) -> ListConversationsResponse:
        order = [conversations.c.update_time, conversations.c.id]
        rows, token = await fetch_page(
            self.database, owned(conversations, caller), request, order, descending=True
        )
        return ListConversationsResponse(conversations=map(_conversation, rows), next_page_token=token)

    async def list_turns(self, caller: Caller, request: ListTurnsRequest) -> ListTurnsResponse:
        query = turns_of(caller, (await self.store.find(caller, request.conversation_id)).id)
        order = [turns.c.create_time, turns.c.run_id]
        rows, token = await fetch_page(self.database, query, request, order, descending=True)
        readable = await self.snapshots.open(caller, hashes_in(row.turn.citations for row in rows))
        for row in rows:
            row.turn.MergeFrom(Turn(run_id=str(row.run_id), create_time=row.create_time))
            restore(row.turn.citations, readable)
        return ListTurnsResponse(turns=[row.turn for row in rows], next_page_token=token)

    async def delete_conversation(self, caller: Caller, request: DeleteConversationRequest) -> Empty:
        row = await self.store.find(caller, request.id)
        await self.database.execute(delete(conversations).where(conversations.c.id == row.id))
        return Empty()


def _conversation(row: Row) -> Conversation:
    return Conversation(
        id=str(row.id), title=row.title, create_time=row.create_time, update_time=row.update_time
    )
