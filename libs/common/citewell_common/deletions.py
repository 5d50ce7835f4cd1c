"""Reports a deletion, by way of the outbox, so that other services delete their copies."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.internal.v1.identity_pb2 import Deletion, Record
from citewell_common.outbox import outbox

_ORIGINS_PER_RECORD = 1000  # keeps a batch of records well below gRPC's limit


async def report_deletion(transaction: AsyncConnection, workspace: UUID, deletion: Deletion) -> None:
    deletion.time.GetCurrentTime()
    record = Record(id=str(uuid4()), workspace_id=str(workspace), deletion=deletion)
    await transaction.execute(insert(outbox).values(record=record))


async def report_deleted_origins(transaction: AsyncConnection, workspace: UUID, ids: Sequence[UUID]) -> None:
    """Report documents or data sources as deleted."""
    for start in range(0, len(ids), _ORIGINS_PER_RECORD):
        batch = ids[start : start + _ORIGINS_PER_RECORD]
        await report_deletion(transaction, workspace, Deletion(origin_ids=map(str, batch)))
