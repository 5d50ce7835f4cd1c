"""Carries out identity's chores: expiry, erasure, and clearing away the copies of what has been deleted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Text, delete, exists, func, select, update

from citewell_common.auth.caller import NO_CALLER, Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, scoped
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.internal.v1.sandbox_pb2 import CloseSessionRequest, DeleteFileRequest, DeleteStoreRequest
from citewell_common.internal.v1.snapshots_pb2 import DeleteSourcesRequest, ListOrphanedSourcesRequest
from citewell_common.resources.table import bequest, resources
from citewell_common.rpc.stubs import SandboxStub, SnapshotStub
from citewell_workflow.features.triggers.store import Triggers
from citewell_workflow.journal.entries import ARTIFACTS, ORIGINS, PLACED, SOURCES
from citewell_workflow.tables import IS_RUN_ENTRY, entries, evaluations, runs, triggers

_BATCH = 200


@dataclass(frozen=True)
class Cleaner:
    database: Database
    broker: SandboxStub
    snapshots: SnapshotStub
    triggers: Sequence[Triggers[Any]]

    async def expire(self, caller: Caller, before: datetime) -> None:
        await self._delete_runs(caller, runs.c.end_time < before)
        old = evaluations.c.workspace_id == caller.workspace, evaluations.c.create_time < before
        await self.database.execute(delete(evaluations).where(*old))

    async def erase(self, caller: Caller, account: UUID, heir: UUID) -> None:
        running_as_them = resources.c.id.in_(select(triggers.c.id).where(triggers.c.principal_id == account))
        for store in self.triggers:
            await store.remove_all(caller, running_as_them)
        await self.database.execute(delete(evaluations).where(evaluations.c.owner_id == account))
        await self._delete_runs(caller, runs.c.owner_id == account)
        await self.database.execute(bequest(account, heir))

    async def delete_copies(self, caller: Caller, deletion: Deletion) -> None:
        if deletion.origin_ids or deletion.all_origins:
            await self._delete_sources(caller, deletion)
        if deletion.source_hashes:
            unused = DeleteSourcesRequest(source_hashes=deletion.source_hashes, unused_since=deletion.time)
            await self.snapshots.DeleteSources(unused, metadata=caller.credentials)
        for attachment_id, sha256 in deletion.attachments.items():
            await self._delete_working_copies(caller, attachment_id, sha256, deletion.time.ToDatetime(UTC))

        deleted_with_files = scoped(runs, caller).where(runs.c.is_deleted, runs.c.store.is_not(None))
        while rows := await self.database.all(deleted_with_files.limit(_BATCH)):
            await self._delete_files(caller, rows)
            await self.database.execute(update(runs).where(_among(rows)).values(store=None))

    async def _delete_sources(self, caller: Caller, deletion: Deletion) -> None:
        """Runs are marked first, since only the stored sources say which document a hash stands for."""
        await self._mark_for_redaction(caller, deletion.origin_ids)
        request = ListOrphanedSourcesRequest(deletion=deletion)
        while True:
            orphans = await self.snapshots.ListOrphanedSources(request, metadata=caller.credentials)
            if not orphans.source_hashes:
                return
            await self._mark_for_redaction(caller, orphans.source_hashes)
            await self.snapshots.DeleteSources(
                DeleteSourcesRequest(source_hashes=orphans.source_hashes), metadata=caller.credentials
            )

    async def _mark_for_redaction(self, caller: Caller, names: Collection[str]) -> None:
        """`names` are the hashes of sources, or the ids of their origins."""
        used = (
            select(entries.c.run_id, func.array_agg(entries.c.name).label("names"))
            .where(entries.c.workspace_id == caller.workspace, IS_RUN_ENTRY)
            .where(entries.c.scope.in_([SOURCES, ORIGINS]))
            .where(entries.c.name == any_of(names, Text))
            .group_by(entries.c.run_id)
            .subquery()
        )
        marked = update(runs).where(runs.c.id == used.c.run_id)
        await self.database.execute(marked.values(deleted_sources=runs.c.deleted_sources + used.c.names))

    async def _delete_working_copies(
        self, caller: Caller, attachment_id: str, sha256: str, deleted_at: datetime
    ) -> None:
        """Code gets a copy of an attachment. If it saved the same file as its result, that one stays."""

        def has_entry(run: Any, scope: int, name: str) -> ColumnElement[bool]:
            return exists().where(
                entries.c.run_id == run.c.id, IS_RUN_ENTRY, entries.c.scope == scope, entries.c.name == name
            )

        # The same file gets the same id, so a later run may have been given it anew.
        sharer = runs.alias()
        is_needed = exists().where(
            sharer.c.store == runs.c.store,
            has_entry(sharer, ARTIFACTS, sha256) | (sharer.c.create_time > deleted_at),
        )
        stores = scoped(runs, caller).with_only_columns(runs.c.store).distinct()
        for (store,) in await self.database.all(
            stores.where(has_entry(runs, PLACED, attachment_id), ~is_needed)
        ):
            request = DeleteFileRequest(store=str(store), sha256=sha256)
            await self.broker.DeleteFile(request, metadata=caller.credentials)

    async def _delete_runs(self, caller: Caller, which: ColumnElement[bool]) -> None:
        """Files go first, since only their run knows of them."""
        query = scoped(runs, caller).with_only_columns(runs.c.id, runs.c.store, runs.c.state).where(which)
        while rows := await self.database.all(query.limit(_BATCH)):
            await self._delete_files(caller, rows)
            await self.database.execute(delete(runs).where(_among(rows)))

    async def _delete_files(self, caller: Caller, rows: Sequence[Row]) -> None:
        """A run and its forks share a store, which goes with the last of them."""
        for session in filter(None, (row.state.sandbox.session for row in rows)):
            await self.broker.CloseSession(CloseSessionRequest(session=session), metadata=NO_CALLER)
        stores = {row.store for row in rows if row.store}
        needed = await self.database.all(
            select(runs.c.store).where(runs.c.store == any_of(stores), ~_among(rows))
        )
        for store in stores - {row.store for row in needed}:
            await self.broker.DeleteStore(DeleteStoreRequest(store=str(store)), metadata=caller.credentials)


def _among(rows: Sequence[Row]) -> ColumnElement[bool]:
    return runs.c.id == any_of(row.id for row in rows)
