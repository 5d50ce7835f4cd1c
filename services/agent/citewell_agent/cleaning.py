"""Deletes conversations and what goes with them, when they expire or their owner is erased."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, delete

from citewell_agent.attachments import Attachments
from citewell_agent.tables import attachments, conversations, memories, snapshots
from citewell_agent.tools.store import Tools
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import scoped
from citewell_common.resources.table import bequest

_BATCH = 1000


@dataclass(frozen=True)
class Cleaner:
    database: Database
    attachments: Attachments
    tools: Tools

    async def expire(self, caller: Caller, before: datetime) -> None:
        old = (
            scoped(conversations, caller)
            .with_only_columns(conversations.c.id)
            .where(conversations.c.update_time < before)
        )
        await self.database.execute(delete(conversations).where(conversations.c.id.in_(old.limit(_BATCH))))
        await self._delete_attachments(caller, attachments.c.use_time < before)
        results = snapshots.c.workspace_id == caller.workspace, snapshots.c.is_result
        await self.database.execute(delete(snapshots).where(*results, snapshots.c.use_time < before))

    async def erase(self, caller: Caller, account: UUID, heir: UUID) -> None:
        for table in (conversations, memories, snapshots):
            await self.database.execute(delete(table).where(table.c.owner_id == account))
        await self._delete_attachments(caller, attachments.c.owner_id == account)
        await self.tools.forget_credentials(caller.workspace, account)
        await self.database.execute(bequest(account, heir))

    async def _delete_attachments(self, caller: Caller, which: ColumnElement[bool]) -> None:
        while rows := await self.database.all(scoped(attachments, caller).where(which).limit(_BATCH)):
            for row in rows:
                await self.attachments.remove(row.id)
