"""Starts the workflow of each queue that has work: at once after a commit, or else through the reconciler."""

import asyncio
import logging
from contextlib import suppress
from uuid import UUID

from sqlalchemy import exists, func, select, union
from temporalio.client import Client
from temporalio.common import Priority

from citewell.errors import Unavailable
from citewell_common.database.connection import Database, Row
from citewell_common.reconciler import PAGE_SIZE, Reconciler
from citewell_common.resources.table import resources
from citewell_common.row_workflows import RowWorkflows
from citewell_common.temporal import reaching_temporal
from citewell_retrieval.ingestion.queues import LARGE_FILES, SMALL_FILES
from citewell_retrieval.ingestion.workflow import ProcessQueue
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.tables import IS_OUTDATED, IS_STALE, contents, discarded, documents

_IS_DUE_FOR_PURGING = discarded.c.due_time <= func.now()
_NEED_UPKEEP = union(
    select(documents.c.collection_id).where(IS_STALE),
    # One at a time, so that an upgrade leaves the other workers to edits.
    select(documents.c.collection_id)
    .where(IS_OUTDATED)
    .order_by(documents.c.index_version, documents.c.collection_id)
    .limit(1),
)
_SPACES_IN_USE = (
    select(
        *resources.c["id", "workspace_id"],
        resources.c.spec["embedder"].astext.label("embedder"),
        func.array_agg(contents.c.space_id).label("space_ids"),
    )
    .join_from(contents, resources)
    .group_by(resources.c.id)
    .order_by(resources.c.id)
    .limit(PAGE_SIZE)
)

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, database: Database, spaces: Spaces, temporal: Client) -> None:
        self._database = database
        self._spaces = spaces
        self._temporal = temporal
        self.small_files = RowWorkflows(temporal, ProcessQueue, "ingest", "small-files")
        self.large_files = RowWorkflows(temporal, ProcessQueue, "ingest-large", "large-files")
        self.upkeep = RowWorkflows(temporal, ProcessQueue, "upkeep", "upkeep")
        self.purging = RowWorkflows(temporal, ProcessQueue, "purge", "purging")  # one for each workspace
        self._changed: asyncio.Queue[Row] = asyncio.Queue()
        self._changed_ids: set[UUID] = set()
        self._last_checked_collection = UUID(int=0)

    def wake(self, collection: Row) -> None:
        """Call it after a commit. It doesn't wait for Temporal, and many calls in a row become one signal."""
        if collection.id not in self._changed_ids:
            self._changed_ids.add(collection.id)
            self._changed.put_nowait(collection)

    async def send_signals(self) -> None:
        while collection := await self._changed.get():
            self._changed_ids.remove(collection.id)
            try:
                await self._signal_queues_with_work(collection)
            except Exception as error:
                is_outage = isinstance(error, Unavailable)
                log.warning("the reconciler will start this work: %s", error, exc_info=not is_outage)

    async def await_upkeep(self, collection: Row, seconds: float) -> None:
        """Have the collection's indexes brought up to date, and wait for that for up to so long."""
        with suppress(TimeoutError, Unavailable), reaching_temporal():
            async with asyncio.timeout(seconds):
                await _signal(self.upkeep, collection.id, collection.workspace_id)
                await self.upkeep.handle(collection.id).result()

    def add_checks(self, reconciler: Reconciler) -> None:
        reconciler.keep_running(self.small_files, SMALL_FILES.collections_with_work())
        reconciler.keep_running(self.large_files, LARGE_FILES.collections_with_work())
        reconciler.keep_running(self.upkeep, select(_NEED_UPKEEP.subquery()))
        reconciler.keep_running(
            self.purging, select(discarded.c.workspace_id).where(_IS_DUE_FOR_PURGING).distinct()
        )
        reconciler.add("follow embedders", self._follow_embedders)
        reconciler.retire(self._temporal, "IngestCollection")

    async def _signal_queues_with_work(self, collection: Row) -> None:
        its_documents = exists().where(documents.c.collection_id == collection.id)
        its_discards = exists().where(discarded.c.workspace_id == collection.workspace_id)
        queues = (
            (self.small_files, collection.id, SMALL_FILES.has_due_work(collection)),
            (self.large_files, collection.id, LARGE_FILES.has_due_work(collection)),
            (self.upkeep, collection.id, its_documents.where(IS_STALE) | its_documents.where(IS_OUTDATED)),
            (self.purging, collection.workspace_id, its_discards.where(_IS_DUE_FOR_PURGING)),
        )
        [answers] = await self._database.all(select(*(has_work for _, _, has_work in queues)))
        for (workflows, row_id, _), has_work in zip(queues, answers, strict=True):
            if has_work:
                await _signal(workflows, row_id, collection.workspace_id)

    async def _follow_embedders(self) -> None:
        """Start re-embedding where an embedder has changed. Identity stores Models, and can't call upward."""
        rows = await self._database.all(_SPACES_IN_USE.where(resources.c.id > self._last_checked_collection))
        self._last_checked_collection = rows[-1].id if len(rows) == PAGE_SIZE else UUID(int=0)
        embedders = {(row.workspace_id, row.embedder) for row in rows}
        wanted = {embedder: await self._spaces.wanted_id(*embedder) for embedder in embedders}
        for row in rows:
            space_id = wanted[row.workspace_id, row.embedder]
            if space_id and set(row.space_ids) != {space_id}:
                await self.upkeep.start(row.id, priority=_share_of(row.workspace_id))


async def _signal(workflows: RowWorkflows, row_id: UUID, workspace_id: UUID) -> None:
    """Temporal starts the workflow anew if it is just ending, so no signal is lost."""
    await workflows.start(row_id, start_signal="wake", priority=_share_of(workspace_id))


def _share_of(workspace_id: UUID) -> Priority:
    """A Temporal that has fairness on gives each workspace as many turns, however many collections it has."""
    return Priority(fairness_key=str(workspace_id))
