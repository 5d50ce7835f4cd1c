"""Deletes runs with their files, and leaves no record of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, select, update

from citewell_common.auth.caller import NO_CALLER, Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, scoped
from citewell_common.internal.v1.sandbox_pb2 import CloseSessionRequest, DeleteStoreRequest
from citewell_common.rpc.stubs import SandboxStub
from citewell_workflow.tables import runs

_BATCH = 200


@dataclass(frozen=True)
class RunPurger:
    database: Database
    broker: SandboxStub

    async def purge_batch(self, caller: Caller, which: ColumnElement[bool]) -> bool:
        """Return whether there may be more. Files go first, since only their run knows of them."""
        rows = await self._batch(caller, which)
        if rows:
            await self._delete_files(caller, rows)
            await self.database.execute(delete(runs).where(_among(rows)))
        return len(rows) == _BATCH

    async def delete_files_of_deleted_runs(self, caller: Caller) -> None:
        """These are the runs that their owners have deleted, whose records stay."""
        while rows := await self._batch(caller, runs.c.is_deleted & runs.c.store.is_not(None)):
            await self._delete_files(caller, rows)
            await self.database.execute(update(runs).where(_among(rows)).values(store=None))

    async def _batch(self, caller: Caller, which: ColumnElement[bool]) -> Sequence[Row]:
        """The runs' state is not read, so a damaged one can't hold up the batch."""
        query = scoped(runs, caller).with_only_columns(runs.c.id, runs.c.store, runs.c.ended_sessions)
        return await self.database.all(query.where(which).limit(_BATCH))

    async def _delete_files(self, caller: Caller, rows: Sequence[Row]) -> None:
        """A run and its forks share a store, which goes with the last of them."""
        for row in rows:
            for session in row.ended_sessions:
                await self.broker.CloseSession(CloseSessionRequest(session=session), metadata=NO_CALLER)
        stores = {row.store for row in rows if row.store}
        needed = await self.database.all(
            select(runs.c.store).where(runs.c.store == any_of(stores), ~_among(rows))
        )
        for store in stores - {row.store for row in needed}:
            await self.broker.DeleteStore(DeleteStoreRequest(store=str(store)), metadata=caller.credentials)


def _among(rows: Sequence[Row]) -> ColumnElement[bool]:
    return runs.c.id == any_of(row.id for row in rows)
