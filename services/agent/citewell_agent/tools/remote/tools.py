"""Uses Tools for a caller: with their rights, within time, audited, and with no secret in the result."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from citewell.v1.tools_pb2 import AUTH_TYPE_OAUTH
from citewell_agent.tools.remote.access import Access, Backend, Operation
from citewell_agent.tools.store import Tools
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_common.identity import Identity
from citewell_common.resources.table import granted_to, named, of_kind, resources
from citewell_common.text import printable
from citewell_common.transient import transient
from citewell_common.web import CallFailure, Unanswered


@dataclass(frozen=True)
class RemoteTools:
    database: Database
    identity: Identity
    store: Tools
    backends: Mapping[str, Backend]  # by a Tool's target

    async def find(self, caller: Caller, name: str, lender_id: str = "") -> Row:
        """One that is shared with the caller, or with the owner of the agent that they are asking."""
        query = named(Tools.kind, caller.workspace, [name])
        row = await self.database.first(query.where(granted_to(caller.subjects)))
        if row is None and lender_id:
            row = await self.database.first(
                query.where(granted_to(await self.identity.subjects_of(lender_id)))
            )
        if row is None:
            raise not_found("tool", name)
        return row

    async def access_by_id(self, caller_id: UUID, workspace: UUID, tool_id: UUID) -> Access:
        row = await self.database.first(of_kind(Tools.kind, workspace).where(resources.c.id == tool_id))
        if row is None:
            raise not_found("tool", tool_id)
        return await self.store.access(caller_id, row)

    async def operations(self, caller: Caller, row: Row) -> Sequence[Operation]:
        access = await self.store.access(caller.id, row)
        if access.tool.HasField("mcp"):
            await self._audit(caller, row, access, "tool.list")
        async with _guarded(access, ""):
            return await self._backend(access).operations(access)

    async def call(
        self, caller: Caller, row: Row, operation: str, arguments: Mapping[str, Any], key: str, run_id: str
    ) -> str:
        access = await self.store.access(caller.id, row)
        await self._audit(caller, row, access, "tool.use", operation=printable(operation), run=run_id)
        async with _guarded(access, "; the call may have taken effect"):
            return access.without_secret(await self._backend(access).call(access, operation, arguments, key))

    def _backend(self, access: Access) -> Backend:
        return self.backends[access.tool.WhichOneof("target") or ""]

    async def _audit(self, caller: Caller, row: Row, access: Access, action: str, **details: str) -> None:
        if access.secret and access.tool.auth.type != AUTH_TYPE_OAUTH and caller.id != row.owner_id:
            async with self.database.transaction() as transaction:
                await audit(transaction, caller, action, row.name, **details)


@asynccontextmanager
async def _guarded(access: Access, doubt: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(access.seconds):
            yield
    except TimeoutError:
        failure = Unanswered(f"tool {access.tool.name!r} gave no answer in {access.seconds} s{doubt}")
        raise transient(failure) from None
    except CallFailure as error:
        raise error.reworded(
            printable(access.without_secret(f"tool {access.tool.name!r} failed: {error}"))
        ) from None
