"""Begins a sync or takes it up again, and records how it goes."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from uuid import UUID

from sqlalchemy import Executable, func, select, update
from temporalio import activity

from citewell.errors import Aborted, CitewellError, DeadlineExceeded, Unavailable
from citewell.v1.connectors_pb2 import SYNC_STATUS_FAILED, SYNC_STATUS_RUNNING, SYNC_STATUS_SUCCEEDED, Sync
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.egress import EgressPolicy, egress_client
from citewell_common.identity import Identity
from citewell_common.resources.changes import only
from citewell_common.resources.table import resources
from citewell_common.text import cut, printable
from citewell_retrieval.collections import Collections
from citewell_retrieval.connectors.closing import Closer
from citewell_retrieval.connectors.kinds import source_of, subject_map
from citewell_retrieval.connectors.mirror import Mirror
from citewell_retrieval.connectors.protocol import SourceError, misread
from citewell_retrieval.connectors.readers import Readers
from citewell_retrieval.connectors.store import Connectors, marking_queued
from citewell_retrieval.documents.auditing import announce_audiences
from citewell_retrieval.documents.upload import Destination, Uploads
from citewell_retrieval.tables import documents, syncs

_REPORT_SECONDS = 1


@dataclass(frozen=True)
class Syncing:
    database: Database
    identity: Identity
    blobs: Blobs
    connectors: Connectors
    collections: Collections
    uploads: Uploads
    policy: EgressPolicy
    on_queued: Callable[[Row], None]

    @activity.defn
    async def sync_connector(self, connector_id: str) -> None:
        info = activity.info()
        if not await self.connectors.is_due(UUID(connector_id), str(info.workflow_id)):
            return None
        if not (begun := await self._begin(UUID(connector_id))):
            if info.attempt < 5:  # it is not yet committed, or never was
                raise Unavailable("the connector is not stored")
            return await self.connectors.clock.remove(UUID(connector_id))
        row, sync = begun
        try:
            with misread():
                await self._reporting(row, sync)
            sync.status = SYNC_STATUS_SUCCEEDED
        except (Unavailable, DeadlineExceeded):
            raise
        except (CitewellError, SourceError) as error:
            sync.status, sync.error = SYNC_STATUS_FAILED, cut(printable(str(error)), 1000)
        except Exception:
            await self._close_expired(row, sync)
            await self.database.execute(
                _recording(row, Sync(status=SYNC_STATUS_FAILED, error="see the retrieval service's log"))
            )
            raise
        await self._close_expired(row, sync)
        sync.end_time.GetCurrentTime()
        await self.database.execute(_recording(row, sync))

    async def _close_expired(self, row: Row, sync: Sync) -> None:
        sync.closed += await Closer(self.database, row).close_expired(sync.start_time.ToDatetime(UTC))

    async def _begin(self, connector_id: UUID) -> tuple[Row, Sync] | None:
        stored = select(resources, func.now().label("now")).where(resources.c.id == connector_id)
        async with self.database.transaction() as transaction:
            if not (row := (await transaction.execute(stored.with_for_update(read=True))).first()):
                return None
            await transaction.execute(marking_queued(row, False))
            last = await transaction.scalar(select(syncs.c.sync).where(syncs.c.id == row.id))
            sync = Sync(status=SYNC_STATUS_RUNNING, start_time=row.now)
            if last and last.status == SYNC_STATUS_RUNNING and activity.info().attempt > 1:
                sync.MergeFrom(only(last, ["added", "updated", "closed"]))
                sync.start_time.CopyFrom(last.start_time)
            await transaction.execute(_recording(row, sync))
        return row, sync

    async def _reporting(self, row: Row, sync: Sync) -> None:
        """It gives up if the connector is changed or deleted meanwhile."""
        work = asyncio.create_task(self._mirror(row, sync))
        unchanged = select(resources.c.id).where(resources.c.id == row.id, resources.c.version == row.version)
        try:
            while not (await asyncio.wait([work], timeout=_REPORT_SECONDS))[0]:
                await self.database.execute(_recording(row, sync))
                if not await self.database.first(unchanged):
                    raise Aborted("the connector was changed meanwhile")
            work.result()
        finally:
            work.cancel()
            await asyncio.wait([work])

    async def _mirror(self, row: Row, sync: Sync) -> None:
        connector = self.connectors.spec_of(row)
        owner = await self.identity.caller_with_id(row.owner_id)
        folder = Destination(owner, await self.collections.editable(owner, connector.collection), row.name)
        await self._inherit(row, owner, folder.collection.name)
        kind, source = source_of(connector)
        subjects = subject_map(connector)
        async with AsyncExitStack() as cleanup:
            mirror = Mirror(
                database=self.database,
                blobs=self.blobs,
                uploads=self.uploads,
                on_queued=partial(self.on_queued, folder.collection),
                connector_id=row.id,
                connector=connector,
                folder=folder,
                readers=Readers(self.identity, owner.id, subjects),
                closer=Closer(self.database, row),
                sync=sync,
                secret=await self.connectors.secret_of(row),
                http=await cleanup.enter_async_context(egress_client(self.policy)),
                cleanup=cleanup,
            )
            await mirror.follow(kind.items(source, mirror))
        subjects.check()  # last, so that whatever a faulty entry once opened has been closed

    async def _inherit(self, row: Row, owner: Caller, collection: str) -> None:
        """A connector's new owner couldn't replace documents that they can't see."""
        others = documents.c.connector_id == row.id, documents.c.owner_id != owner.id
        handed_on = {
            name: func.array_replace(documents.c[name], documents.c.owner_id, owner.id)
            for name in ("readers", "audience")
        }
        handover = (
            update(documents).where(*others).values(owner_id=owner.id, keywords_stale=True, **handed_on)
        )
        async with self.database.transaction() as transaction:
            rows = (await transaction.execute(handover.returning(documents))).all()
            await announce_audiences(transaction, owner.workspace, collection, rows)


def _recording(row: Row, sync: Sync) -> Executable:
    return update(syncs).where(syncs.c.id == row.id).values(sync=sync)
