"""Deletes conversations and what goes with them, when they expire or their owner is erased."""

from dataclasses import dataclass
from datetime import UTC
from typing import Any
from uuid import UUID

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Column, ColumnElement, delete, select

from citewell_agent.attachments import Attachments
from citewell_agent.tables import attachments, conversations, memories, snapshots
from citewell_agent.tools.store import Tools
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import scoped
from citewell_common.internal.v1.cleanup_pb2 import EraseAccountRequest, ExpireDataRequest, ExpireDataResponse
from citewell_common.resources.table import bequest

_BATCH = 100  # an attachment takes calls to the blob store, and a batch must end within one RPC's deadline


@dataclass(frozen=True)
class Cleaner:
    database: Database
    attachments: Attachments
    tools: Tools

    async def expire_data(self, caller: Caller, request: ExpireDataRequest) -> ExpireDataResponse:
        before = request.expire_before.ToDatetime(UTC)
        old_results = snapshots.c.is_result & (snapshots.c.use_time < before)
        counts = [
            await self._delete_rows(caller, conversations.c.id, conversations.c.update_time < before),
            await self._delete_rows(caller, snapshots.c.sha256, old_results),
            await self._delete_attachments(caller, attachments.c.use_time < before),
        ]
        return ExpireDataResponse(has_more=_BATCH in counts)

    async def erase_account(self, caller: Caller, request: EraseAccountRequest) -> Empty:
        account = UUID(request.account_id)
        for table in (conversations, memories, snapshots):
            await self.database.execute(delete(table).where(table.c.owner_id == account))
        while await self._delete_attachments(caller, attachments.c.owner_id == account):
            pass
        await self.tools.forget_credentials(caller.workspace, account)
        await self.database.execute(bequest(account, UUID(request.heir_id)))
        return Empty()

    async def _delete_rows(self, caller: Caller, key: Column[Any], which: ColumnElement[bool]) -> int:
        """Delete one batch from the table that `key` identifies rows of, and return its size."""
        wanted = key.table.c.workspace_id == caller.workspace, which
        batch = select(key).where(*wanted).limit(_BATCH)
        return len(await self.database.all(delete(key.table).where(*wanted, key.in_(batch)).returning(key)))

    async def _delete_attachments(self, caller: Caller, which: ColumnElement[bool]) -> int:
        """Delete one batch, and return its size."""
        ids = scoped(attachments, caller).with_only_columns(attachments.c.id)
        rows = await self.database.all(ids.where(which).limit(_BATCH))
        for row in rows:
            await self.attachments.remove(row.id)
        return len(rows)
