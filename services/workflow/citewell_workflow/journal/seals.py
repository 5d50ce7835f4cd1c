"""Seals finished runs. That happens just after they end, so that no answer waits for it."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, select, tuple_, update

from citewell.bundles import FORMAT, chained
from citewell.codec import to_json
from citewell.v1.seals_pb2 import Seal
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import SignSealsRequest
from citewell_workflow.tables import IS_UNSEALED, events, runs

_EVENTS_AT_ONCE = 200
_SEAL = (
    update(runs)
    .where(runs.c.id == bindparam("run"), runs.c.version == bindparam("as_of"), IS_UNSEALED)
    .values(seal=bindparam("new", type_=runs.c.seal.type))
)


@dataclass(frozen=True)
class Seals:
    database: Database
    identity: Identity

    async def seal(self, run_ids: Sequence[UUID]) -> None:
        """The first seal that is stored stands. During an upgrade, a newer release's run is left to it."""
        # Redaction changes a run's events and its version, and a seal of the old events must not be stored.
        query = select(runs.c.id, runs.c.version).where(runs.c.id == any_of(run_ids))
        versions = {str(row.id): row.version for row in await self.database.all(query)}
        seals = {UUID(each): Seal(run_id=each, format=FORMAT) for each in versions}
        async for run_id, event in self.events_of(run_ids):
            if event is None:
                seals.pop(run_id, None)
            elif seal := seals.get(run_id):
                seal.event_count, seal.chain = seal.event_count + 1, chained(seal.chain, [event])
        if not seals:
            return
        signed = await self.identity.stub.SignSeals(
            SignSealsRequest(seals=seals.values()), metadata=self.identity.service_credentials
        )
        await self.database.execute(
            _SEAL,
            [
                {"run": UUID(each.run_id), "as_of": versions[each.run_id], "new": each}
                for each in sorted(signed.seals, key=lambda each: each.run_id)
            ],
        )

    async def events_of(self, run_ids: Sequence[UUID]) -> AsyncIterator[tuple[UUID, dict[str, Any] | None]]:
        """As they are stored, with their sources by hash. None is one that this release can't read whole."""
        order = events.c.run_id, events.c.number
        page = query = (
            select(events).where(events.c.run_id == any_of(run_ids)).order_by(*order).limit(_EVENTS_AT_ONCE)
        )
        while rows := await self.database.all(page):
            for row in rows:
                stored_size = row.event.ByteSize()
                row.event.DiscardUnknownFields()
                yield (
                    row.run_id,
                    to_json(row.event, sparse=True) if row.event.ByteSize() == stored_size else None,
                )
            if len(rows) < _EVENTS_AT_ONCE:
                return
            page = query.where(tuple_(*order) > (rows[-1].run_id, rows[-1].number))
