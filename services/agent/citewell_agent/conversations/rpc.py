from collections.abc import Sequence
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
    ShareConversationRequest,
    Turn,
)
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.conversations.store import Conversations, turns_of
from citewell_agent.tables import conversations, turns
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned, readable_row, share_row, shared_by_others
from citewell_common.database.paging import fetch_page
from citewell_common.evidence import operand_hashes, remove_calculations, remove_judges_words
from citewell_common.identity import Identity
from citewell_common.resources.grants import names_of
from citewell_common.sources import hashes_in, restore


@dataclass(frozen=True)
class ConversationService:
    database: Database
    store: Conversations
    snapshots: Snapshots
    identity: Identity

    async def get_conversation(self, caller: Caller, request: GetConversationRequest) -> Conversation:
        return (await self._present(caller, [await self._readable(caller, request.id)]))[0]

    async def list_conversations(
        self, caller: Caller, request: ListConversationsRequest
    ) -> ListConversationsResponse:
        query = (shared_by_others if request.shared else owned)(conversations, caller)
        order = [conversations.c.update_time, conversations.c.id]
        rows, token = await fetch_page(self.database, query, request, order, descending=True)
        return ListConversationsResponse(
            conversations=await self._present(caller, rows), next_page_token=token
        )

    async def share_conversation(self, caller: Caller, request: ShareConversationRequest) -> Conversation:
        await share_row(
            self.database, self.identity, conversations, caller, "conversation", request.id, request.readers
        )
        return await self.get_conversation(caller, GetConversationRequest(id=request.id))

    async def list_turns(self, caller: Caller, request: ListTurnsRequest) -> ListTurnsResponse:
        conversation = await self._readable(caller, request.conversation_id)
        query = turns_of(caller, conversation.id)
        order = [turns.c.create_time, turns.c.run_id]
        rows, token = await fetch_page(self.database, query, request, order, descending=True)
        hashes = hashes_in(row.turn.citations for row in rows)
        hashes.update(*(operand_hashes(row.turn.evidence) for row in rows))
        readable = await self.snapshots.open(caller, hashes)
        for row in rows:
            row.turn.MergeFrom(Turn(run_id=str(row.run_id), create_time=row.create_time))
            cited = len(row.turn.citations)
            restore(row.turn.citations, readable)
            row.turn.unreadable_citations = cited - len(row.turn.citations)
            remove_calculations(row.turn.evidence, hashes - readable.keys())
            if conversation.owner_id != caller.id:
                remove_judges_words(row.turn.evidence)
        return ListTurnsResponse(turns=[row.turn for row in rows], next_page_token=token)

    async def delete_conversation(self, caller: Caller, request: DeleteConversationRequest) -> Empty:
        row = await self.store.find(caller, request.id)
        await self.database.execute(delete(conversations).where(conversations.c.id == row.id))
        return Empty()

    async def _readable(self, caller: Caller, conversation_id: str) -> Row:
        return await readable_row(self.database, conversations, caller, "conversation", conversation_id)

    async def _present(self, caller: Caller, rows: Sequence[Row]) -> list[Conversation]:
        names = await self.identity.resolve(
            caller, ids={each for row in rows for each in (row.owner_id, *row.readers)}
        )
        return [
            Conversation(
                id=str(row.id),
                title=row.title,
                create_time=row.create_time,
                update_time=row.update_time,
                owner=names.names_by_id.get(str(row.owner_id), ""),
                readers=names_of(row.readers, names) if row.owner_id == caller.id else (),
            )
            for row in rows
        ]
