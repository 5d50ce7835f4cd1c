"""Connectors as resources."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import Executable, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, PermissionDenied
from citewell.kinds import Kind
from citewell.v1.connectors_pb2 import SYNC_STATUS_RUNNING, Connector, SyncConnectorRequest
from citewell.values import timestamp
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.clock import Clock, Times, time_zone_named
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.egress import parsed_url
from citewell_common.identity import Identity
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, named, of_kind, resources
from citewell_common.secrets import Secrets
from citewell_retrieval.collections import Collections
from citewell_retrieval.connectors.kinds import secret_in, source_of, subject_map
from citewell_retrieval.connectors.problems import MOST_SHOWN, withhold_problems
from citewell_retrieval.connectors.restrictions import check_restrictions
from citewell_retrieval.connectors.web import origin_of
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.tables import FAILED, IS_QUEUED, IS_STALE, documents, syncs

_DEFAULT_CRON = "@every 6h"


class Connectors(ResourceStore[Connector]):
    kind = Kind(Connector)
    is_private = True

    def __init__(
        self, database: Database, identity: Identity, collections: Collections, clock: Clock
    ) -> None:
        super().__init__(database, identity)
        self.clock = clock
        self._collections = collections
        self._secrets = Secrets(identity)

    async def prepare(self, caller: Caller, resource: Connector, before: Connector | None) -> None:
        if not (source_of(resource)[0].is_guarded or caller.is_admin):
            raise PermissionDenied(
                f"only an administrator may set up a connector to {resource.WhichOneof('source')}"
            )
        if before and name_key(before.collection) != name_key(resource.collection):
            raise InvalidArgument("collection can't be changed; delete the connector, and make another")
        is_elsewhere = _addresses(resource) != _addresses(before or resource)
        if (
            is_elsewhere
            and secret_in(resource) is None
            and await self.secret_of(await self.find(caller, resource.name))
        ):
            raise InvalidArgument("the stored secret is not sent elsewhere; give it again, or an empty one")
        resource.collection = (await self._collections.editable(caller, resource.collection)).name
        resource.time_zone = resource.time_zone and time_zone_named(resource.time_zone)
        subject_map(resource).check()
        groups = [group for restriction in resource.sharepoint.restrictions for group in restriction.groups]
        await self._directory.resolve(caller, [*resource.subjects.values(), *groups])

    async def saved(
        self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Connector
    ) -> None:
        await check_restrictions(transaction, self._directory, caller, resource.collection)
        await self.clock.set(row.id, _times(resource))
        if (secret := secret_in(resource)) is not None:
            await self._secrets.put(_key_of(row), secret or None)
        if not resource.paused:
            await self._queue(transaction, row)

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        """Its documents go, since no one would keep their readers in step. The lock keeps out new ones."""
        await transaction.execute(resources.select().where(resources.c.id == row.id).with_for_update())
        await remove_documents(transaction, documents.c.connector_id == row.id)
        await self.clock.remove(row.id)
        await self._secrets.put(_key_of(row), None)

    async def complete(self, by_id: dict[UUID, Connector]) -> None:
        for row in await self._database.all(select(syncs).where(syncs.c.id == any_of(by_id))):
            by_id[row.id].MergeFrom(Connector(last_sync=row.sync, sync_queued=row.is_queued))
        theirs = documents.c.connector_id == any_of(by_id)
        counts = select(
            documents.c.connector_id,
            func.count(),
            func.count().filter(IS_QUEUED | IS_STALE),
            func.count().filter(func.cardinality(documents.c.warnings) > 0),
        )
        for connector, count, backlog, with_warnings in await self._database.all(
            counts.where(theirs).group_by(documents.c.connector_id)
        ):
            by_id[connector].MergeFrom(
                Connector(document_count=count, backlog=backlog, documents_with_warnings=with_warnings)
            )
        await asyncio.gather(*(self._complete_one(*each) for each in by_id.items()))

    async def sync_connector(self, caller: Caller, request: SyncConnectorRequest) -> Connector:
        row = await self.find(caller, request.name)
        async with self._database.transaction() as transaction:
            await self._queue(transaction, row)
            await audit(transaction, caller, "connector.sync", row.name)
        return (await self._present(caller, [row]))[0]

    async def secret_of(self, row: Row) -> str:
        return await self._secrets.get(_key_of(row)) or ""

    async def disown(self, caller: Caller, account: UUID) -> None:
        """An heir gets no secret of theirs, and no connector whose collection is gone."""
        theirs = of_kind(self.kind, caller.workspace).where(resources.c.owner_id == account)
        for row in await self._database.all(theirs):
            await self._secrets.put(_key_of(row), None)
            collection = named(self._collections.kind, caller.workspace, [self.spec_of(row).collection])
            if not await self._database.first(collection):
                await self.remove_all(caller, resources.c.id == row.id)

    async def is_due(self, connector_id: UUID, workflow_id: str) -> bool:
        """Return False for a firing that Temporal makes only because the clocks change."""
        # The lock waits for a request for a sync that is being committed.
        stored = select(resources).where(resources.c.id == connector_id).with_for_update(read=True)
        if not (row := await self._database.first(stored)):
            return True
        state = await self._database.first(select(syncs).where(syncs.c.id == connector_id))
        if state and _is_unfinished(state):
            return True
        # Temporal ends the id with the scheduled time, as in `fire-ID-2030-03-31T01:30:00Z`.
        instant = datetime.fromisoformat(workflow_id.partition(f"{connector_id}-")[2])
        return await self.clock.is_due(connector_id, _times(self.spec_of(row)), instant)

    async def restore_lost(self) -> None:
        """Temporal is in no backup, so it is told again of connectors that it lacks."""
        stored = select(resources, syncs.c.is_queued, syncs.c.sync).outerjoin(syncs)
        rows = {
            row.id: row for row in await self._database.all(stored.where(resources.c.kind == self.kind.name))
        }
        for row in map(rows.__getitem__, await self.clock.missing(rows) if rows else ()):
            await self.clock.restore(row.id, _times(self.spec_of(row)), fire=_is_unfinished(row))

    async def _present(self, caller: Caller, rows: Sequence[Row]) -> list[Connector]:
        connectors = await super()._present(caller, rows)
        for row, connector in zip(rows, connectors, strict=True):
            await withhold_problems(self._database, caller, row, connector)
        return connectors

    async def _queue(self, transaction: AsyncConnection, row: Row) -> None:
        """The sync waits for this row's lock, so it sees all that the transaction writes."""
        await transaction.execute(marking_queued(row, True))
        await self.clock.fire(row.id)

    async def _complete_one(self, connector_id: UUID, connector: Connector) -> None:
        failed = select(documents.c.path, documents.c.error).where(
            documents.c.connector_id == connector_id, documents.c.status == FAILED
        )
        for path, error in await self._database.all(failed.order_by(documents.c.path).limit(MOST_SHOWN)):
            connector.last_sync.problems.add(path=path.partition("/")[2], message=error)
        if not connector.paused:
            connector.MergeFrom(Connector(next_time=timestamp(await self.clock.next_time(connector_id))))


def marking_queued(row: Row, is_queued: bool) -> Executable:
    statement = insert(syncs).values(id=row.id, workspace_id=row.workspace_id, is_queued=is_queued)
    return statement.on_conflict_do_update(index_elements=["id"], set_={"is_queued": is_queued})


def _is_unfinished(state: Row) -> bool:
    return bool(state.is_queued or (state.sync and state.sync.status == SYNC_STATUS_RUNNING))


def _addresses(connector: Connector) -> list[object]:
    kind, source = source_of(connector)
    urls = {name: getattr(source, name) for name in kind.addresses}
    return [kind, *(url and origin_of(parsed_url(url, name)) for name, url in urls.items())]


def _times(connector: Connector) -> Times:
    return Times(connector.cron or _DEFAULT_CRON, connector.time_zone, connector.paused)


def _key_of(row: Row) -> str:
    return f"connectors/{row.id}"
