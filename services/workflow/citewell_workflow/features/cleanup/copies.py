"""The activity of `DeleteCopies` that deletes stored sources and files, and marks runs for redaction."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Text, exists, func, select, update
from temporalio import activity

from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of, scoped
from citewell_common.internal.v1.cleanup_queue_pb2 import FinishDeletionsRequest
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.internal.v1.sandbox_pb2 import DeleteFileRequest
from citewell_common.internal.v1.snapshots_pb2 import DeleteSourcesRequest, ListOrphanedSourcesRequest
from citewell_common.rpc.stubs import SandboxStub, SnapshotStub
from citewell_common.set_aside import OUTAGES
from citewell_workflow.features.cleanup.purging import RunPurger
from citewell_workflow.features.cleanup.queue import CleanupQueue
from citewell_workflow.journal.entries import ARTIFACTS, ORIGINS, PLACED, SOURCES
from citewell_workflow.tables import IS_RUN_ENTRY, entries, runs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CopyDeleter:
    database: Database
    queue: CleanupQueue
    purger: RunPurger
    broker: SandboxStub
    snapshots: SnapshotStub

    @activity.defn
    async def delete_copies(self, workspace_id: str) -> bool:
        """Carry out one batch of deletions, and return whether there may be more."""
        caller, deletions, has_more = await self.queue.due_deletions(workspace_id)
        outcome = FinishDeletionsRequest()
        for deletion in deletions:
            try:
                await self._carry_out(caller, deletion)
                outcome.done_ids.append(deletion.id)
            except OUTAGES:
                raise
            except Exception:
                log.exception("deletion %s has left copies behind", deletion.id)
                outcome.failed_ids.append(deletion.id)
        await self.queue.finish_deletions(outcome)
        return has_more

    async def _carry_out(self, caller: Caller, deletion: Deletion) -> None:
        if deletion.origin_ids or deletion.all_origins:
            await self._delete_sources(caller, deletion)
        if deletion.source_hashes:
            unused = DeleteSourcesRequest(source_hashes=deletion.source_hashes, unused_since=deletion.time)
            await self.snapshots.DeleteSources(unused, metadata=caller.credentials)
        for attachment_id, sha256 in deletion.attachments.items():
            await self._delete_working_copies(caller, attachment_id, sha256, deletion.time.ToDatetime(UTC))
        await self.purger.delete_files_of_deleted_runs(caller)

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
