"""Ingests a collection's pending documents, batch by batch. The documents table is the queue."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from citewell_common.temporal import HEARTBEAT_TIMEOUT

_BATCHES_PER_HISTORY = 200


@workflow.defn
class IngestCollection:
    @workflow.run
    async def run(self, collection_id: str) -> None:
        for _ in range(_BATCHES_PER_HISTORY):
            ingested = await workflow.execute_activity(
                "ingest_batch",
                collection_id,
                result_type=int,
                start_to_close_timeout=timedelta(hours=12),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
            )
            if not ingested:
                return
        workflow.continue_as_new(collection_id)
