"""Sees that each collection with work to do has its workflow running."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from sqlalchemy import func, select, union
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from citewell_common.database.connection import Database
from citewell_common.resources.table import resources
from citewell_common.temporal import reaching_temporal
from citewell_retrieval.ingestion.queues import COLLECTION_TO_REREAD
from citewell_retrieval.ingestion.setbacks import SET_BACK_COLLECTIONS
from citewell_retrieval.ingestion.workflow import IngestCollection
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.tables import IS_OUTDATED, IS_QUEUED, contents, documents

_BUSY_SECONDS = 0.25  # a workflow may end just as a document arrives
_IDLE_SECONDS = 2  # another replica may die just after it took an upload

QUEUED_SINCE = select(documents.c.update_time).where(IS_QUEUED)
_WITH_WORK = union(
    select(documents.c.collection_id).where(IS_QUEUED),
    select(documents.c.collection_id).where(documents.c.keywords_stale),
    select(documents.c.collection_id).where(
        documents.c.vectors_stale, documents.c.collection_id.not_in(SET_BACK_COLLECTIONS)
    ),
    COLLECTION_TO_REREAD,
    # One at a time, so that an upgrade leaves the other workers to new uploads.
    select(documents.c.collection_id)
    .where(IS_OUTDATED)
    .order_by(documents.c.index_version, documents.c.collection_id)
    .limit(1),
)
_EMBEDDER = resources.c.spec["embedder"].astext.label("embedder")
_SPACES_IN_USE = (
    select(
        contents.c.workspace_id, contents.c.space_id, _EMBEDDER, func.array_agg(resources.c.id).label("ids")
    )
    .join_from(contents, resources)
    .where(resources.c.id.not_in(SET_BACK_COLLECTIONS))
    .group_by(contents.c.workspace_id, contents.c.space_id, _EMBEDDER)
)


class Dispatcher:
    def __init__(self, database: Database, spaces: Spaces, temporal: Client, task_queue: str) -> None:
        self._database = database
        self._spaces = spaces
        self._temporal = temporal
        self._task_queue = task_queue
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def dispatch(self) -> None:
        """Returns when it is time to look again."""
        self._woken.clear()
        waiting = {row.collection_id for row in await self._database.all(_WITH_WORK)}
        for collection_id in waiting:
            await self._start(collection_id)
        if waiting:  # however many uploads come meanwhile
            await asyncio.sleep(_BUSY_SECONDS)
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _IDLE_SECONDS)

    async def follow_embedders(self) -> None:
        """Starts re-embedding where a collection names another embedder, or its embedder was edited."""
        for row in await self._database.all(_SPACES_IN_USE):
            if await self._spaces.wanted_id(row.workspace_id, row.embedder) not in (None, row.space_id):
                for collection_id in set(row.ids):
                    await self._start(collection_id)

    async def _start(self, collection_id: UUID) -> None:
        with reaching_temporal():
            await self._temporal.start_workflow(
                IngestCollection.run,
                str(collection_id),
                id=f"ingest-{collection_id}",
                task_queue=self._task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=timedelta(seconds=10),
            )
