"""Sees that each collection with pending documents has its workflow running."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from citewell_common.database.connection import Database
from citewell_common.temporal import reaching_temporal
from citewell_retrieval.ingestion.workflow import IngestCollection
from citewell_retrieval.tables import PENDING, documents

_BUSY_SECONDS = 0.5  # a workflow may end just as a document arrives
_IDLE_SECONDS = 10  # another replica may die just after it took an upload


class Dispatcher:
    def __init__(self, database: Database, temporal: Client, task_queue: str) -> None:
        self._database = database
        self._temporal = temporal
        self._task_queue = task_queue
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def dispatch(self) -> None:
        """Returns when it is time to look again."""
        self._woken.clear()
        waiting = await self._database.all(
            select(documents.c.collection_id).where(documents.c.status == PENDING).distinct()
        )
        with reaching_temporal():
            for (collection_id,) in waiting:
                await self._temporal.start_workflow(
                    IngestCollection.run,
                    str(collection_id),
                    id=f"ingest-{collection_id}",
                    task_queue=self._task_queue,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    rpc_timeout=timedelta(seconds=10),
                )
        with suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), _BUSY_SECONDS if waiting else _IDLE_SECONDS)
