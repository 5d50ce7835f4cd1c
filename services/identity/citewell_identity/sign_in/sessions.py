"""Browsers' sessions. A change of the workspace's limits holds for those that are open, too."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Executable, and_, delete, func, insert, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition
from citewell.v1.sessions_pb2 import CreateSignInLinkRequest, EndSessionsRequest, SignInLink
from citewell.values import timestamp
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.resources.grants import ids_of
from citewell_identity.accounts.callers import account_with, as_caller
from citewell_identity.accounts.stores import Users
from citewell_identity.accounts.subjects import Subjects
from citewell_identity.keys.storage import digest
from citewell_identity.sign_in import tickets
from citewell_identity.tables import identities, sessions, workspaces
from citewell_identity.tables import tickets as ticket_table

LINK = "link"
_LINK_LIFETIME = timedelta(minutes=30)
_SECOND = timedelta(seconds=1)
_OF_ITS_WORKSPACE = sessions.c.workspace_id == workspaces.c.id
_IS_ALIVE = and_(
    sessions.c.last_use_time
    > func.now() - func.coalesce(workspaces.c.session_idle_seconds, 4 * 3600) * _SECOND,
    sessions.c.create_time
    > func.now() - func.coalesce(workspaces.c.session_max_seconds, 24 * 3600) * _SECOND,
)


def account_of(cookie: str, *, passive: bool = False) -> Executable:
    is_valid = sessions.c.sha256 == digest(cookie), _OF_ITS_WORKSPACE, _IS_ALIVE
    query = account_with(sessions.c.principal_id).where(*is_valid)
    return (
        query
        if passive
        else query.add_cte(update(sessions).where(*is_valid).values(last_use_time=func.now()).cte())
    )


async def open_session(transaction: AsyncConnection, account: Caller, way_in: str, **origin: Any) -> str:
    """Gives its cookie."""
    cookie = secrets.token_urlsafe(32)
    session = {
        "sha256": digest(cookie),
        "workspace_id": account.workspace,
        "principal_id": account.id,
        **origin,
    }
    await transaction.execute(insert(sessions).values(session))
    await audit(transaction, account, "session.open", account.name, through=way_in)
    return cookie


@dataclass(frozen=True)
class SessionService:
    database: Database
    users: Users
    subjects: Subjects
    public_url: str

    async def create_sign_in_link(self, caller: Caller, request: CreateSignInLinkRequest) -> SignInLink:
        principal = await self._account_id(caller, request.user)
        if not (account := await self.database.first(account_with(principal))):
            raise FailedPrecondition(f"the account {request.user!r} is disabled")
        token, expiry = secrets.token_urlsafe(32), datetime.now(UTC) + _LINK_LIFETIME
        async with self.database.transaction() as transaction:
            await tickets.issue(transaction, LINK, token, _LINK_LIFETIME, principal)
            await audit(transaction, caller, "sign_in_link.create", as_caller(account).name)
        return SignInLink(url=f"{self.public_url}/login/link?token={token}", expire_time=timestamp(expiry))

    async def end_sessions(self, caller: Caller, request: EndSessionsRequest) -> Empty:
        name = (
            request.user if request.user.startswith(("service_account:", "user:")) else f"user:{request.user}"
        )
        found = await self.subjects.resolve(caller, [name])
        [account] = ids_of([name], found)
        async with self.database.transaction() as transaction:
            for table in (sessions, ticket_table, *[identities] * request.unlink):
                await transaction.execute(delete(table).where(table.c.principal_id == account))
            await audit(
                transaction,
                caller,
                "session.end",
                found.names_by_id[str(account)],
                unlinked=str(request.unlink),
            )
        return Empty()

    async def delete_expired(self) -> None:
        await self.database.execute(delete(sessions).where(_OF_ITS_WORKSPACE, ~_IS_ALIVE))

    async def _account_id(self, caller: Caller, name: str) -> UUID:
        if name.startswith(("service_account:", "user:")):
            [account] = ids_of([name], await self.subjects.resolve(caller, [name]))
            return account
        return (await self.users.find(caller, name)).id if name else caller.id
