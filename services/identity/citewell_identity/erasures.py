"""Begins the erasure of a user's data. The workflow service carries it out."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Text, func, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.erasures_pb2 import CreateErasureRequest, Erasure, GetErasureRequest
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, parse_id, scoped
from citewell_common.resources.grants import ids_of
from citewell_common.resources.table import bequest, name_key, of_kind, resources
from citewell_identity.accounts.callers import account_with
from citewell_identity.accounts.stores import Users
from citewell_identity.accounts.subjects import USER, Subjects
from citewell_identity.tables import departures

IS_BEING_ERASED = departures.c.erase_start_time.is_not(None) & departures.c.erase_end_time.is_(None)


@dataclass(frozen=True)
class Erasures:
    database: Database
    subjects: Subjects
    users: Users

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
            begun = begun.values(name_key=None, heir_id=heir, erase_start_time=func.now())
            # What the account has yet to inherit goes straight to its own heir.
            inherited = update(departures).where(IS_BEING_ERASED, departures.c.heir_id == account)
            await transaction.execute(inherited.values(heir_id=heir))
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
