"""Erasing a user's data, and the other chores of deleting, which the services come to fetch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import Text, func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.erasures_pb2 import CreateErasureRequest, Erasure, GetErasureRequest
from citewell.v1.roles_pb2 import ROLE_UNSPECIFIED
from citewell.values import timestamp
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found, parse_id, scoped
from citewell_common.internal.v1.identity_pb2 import Chore, GetChoresRequest, GetChoresResponse
from citewell_common.resources.grants import ids_of
from citewell_common.resources.table import bequest, name_key, of_kind, resources
from citewell_identity import deletions
from citewell_identity.accounts.callers import account_with
from citewell_identity.accounts.stores import Users
from citewell_identity.accounts.subjects import USER, Subjects
from citewell_identity.signing import Signer
from citewell_identity.tables import departures, workspaces

# Runs end first, so that they write nothing more.
_AFTER = {"": "workflow", "workflow": "retrieval", "retrieval": "agent", "agent": None}


@dataclass(frozen=True)
class Erasures:
    database: Database
    subjects: Subjects
    users: Users
    signer: Signer

    async def create_erasure(self, caller: Caller, request: CreateErasureRequest) -> Erasure:
        named_heir = [request.heir or caller.name]
        [heir] = ids_of(named_heir, await self.subjects.resolve(caller, named_heir))
        async with self.database.transaction() as transaction:
            account = await _one_account(transaction, caller, request.user)
            if account == heir or not await transaction.scalar(account_with(heir)):
                raise InvalidArgument("heir must be another user or a service account, and not disabled")
            for user in await transaction.execute(
                of_kind(USER, caller.workspace).where(resources.c.id == account)
            ):
                await self.users.remove(transaction, caller, user)
            begun = update(departures).where(departures.c.id == account).returning(departures)
            begun = begun.values(
                name_key=None, heir_id=heir, erasing_service=_AFTER[""], erase_start_time=func.now()
            )
            await transaction.execute(bequest(account, heir))
            await audit(transaction, caller, "user.erase", str(account), heir=named_heir[0])
            return _erasure((await transaction.execute(begun)).one())

    async def get_erasure(self, caller: Caller, request: GetErasureRequest) -> Erasure:
        wanted = (
            departures.c.id == parse_id(request.id, "erasure"),
            departures.c.erase_start_time.is_not(None),
        )
        if not (row := await self.database.first(scoped(departures, caller).where(*wanted))):
            raise not_found("erasure", request.id)
        return _erasure(row)

    async def chores_for(self, service: str, request: GetChoresRequest) -> GetChoresResponse:
        its_turn = departures.c.erasing_service == service
        if request.erased_ids:
            done = update(departures).where(
                its_turn, departures.c.id == any_of(map(UUID, request.erased_ids))
            )
            end_time = None if _AFTER[service] else func.now()
            await self.database.execute(done.values(erasing_service=_AFTER[service], erase_end_time=end_time))
        chores = [
            Chore(token=self._token(row.workspace_id), erase_id=str(row.id), heir_id=str(row.heir_id))
            for row in await self.database.all(select(departures).where(its_turn).limit(100))
        ]
        for row in await self.database.all(
            select(workspaces).where(workspaces.c.retention_days.is_not(None))
        ):
            before = timestamp(datetime.now(UTC) - timedelta(days=row.retention_days))
            chores.append(Chore(token=self._token(row.id), expire_before=before))
        if service == "workflow":
            chores += await self._deletion_chores(request.deletion_ids)
        return GetChoresResponse(chores=chores)

    async def _deletion_chores(self, finished_ids: Sequence[str]) -> list[Chore]:
        if finished_ids:
            await self.database.execute(deletions.dequeue(finished_ids))
        chores = []
        for row in await self.database.all(deletions.DUE):
            row.deletion.id = str(row.id)
            chores.append(Chore(token=self._token(row.workspace_id), deletion=row.deletion))
        return chores

    def _token(self, workspace: UUID) -> str:
        return self.signer.token_for(Caller(UUID(int=0), "citewell", workspace, ROLE_UNSPECIFIED, ())).token


async def _one_account(transaction: AsyncConnection, caller: Caller, wanted: str) -> UUID:
    """By id or name. A leaver's name may since have gone to someone else."""
    key = name_key(wanted.strip().removeprefix("user:"))
    found: dict[UUID, str] = {}
    for table, query, state in (
        (resources, of_kind(USER, caller.workspace), "there since"),
        (departures, scoped(departures, caller).where(departures.c.name_key.is_not(None)), "deleted on"),
    ):
        rows = await transaction.execute(
            query.where((table.c.name_key == key) | (table.c.id.cast(Text) == key))
        )
        found |= {row.id: f"{row.id}, {state} {row.create_time:%F}" for row in rows}
    if not found:
        raise not_found("user", wanted)
    if len(found) > 1:
        raise FailedPrecondition(
            f"several accounts have had that name; give an id: {'; '.join(found.values())}"
        )
    return next(iter(found))


def _erasure(row: Row) -> Erasure:
    return Erasure(id=str(row.id), create_time=row.erase_start_time, end_time=row.erase_end_time)
