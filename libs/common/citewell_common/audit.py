"""The audit outbox. An entry commits with the change that it records, and is then relayed to identity."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from uuid import UUID, uuid4

from sqlalchemy import Column, MetaData, Table, Uuid, delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.v1.audit_pb2 import AuditEntry
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import Proto, required
from citewell_common.internal.v1.identity_pb2 import AuditRecord, RecordAuditRequest
from citewell_common.service import Service

_BATCH = 200

outbox = Table(
    "audit_outbox",
    MetaData(),
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("entry", Proto(AuditEntry)),
)


async def audit(
    transaction: AsyncConnection, caller: Caller, action: str, target: str, **details: str
) -> None:
    await audit_all(transaction, caller, [audit_entry(caller, action, target, **details)])


async def audit_all(transaction: AsyncConnection, caller: Caller, entries: Sequence[AuditEntry]) -> None:
    rows = [{"id": UUID(entry.id), "workspace_id": caller.workspace, "entry": entry} for entry in entries]
    await transaction.execute(insert(outbox), rows)


def audit_entry(caller: Caller, action: str, target: str, **details: str) -> AuditEntry:
    entry = AuditEntry(
        id=str(uuid4()),
        actor=caller.name,
        actor_id=str(caller.id),
        action=action,
        target=target,
        details=details,
    )
    entry.create_time.FromDatetime(datetime.now(UTC))
    return entry


def relay_audit(
    service: Service, database: Database, record: Callable[[RecordAuditRequest], Awaitable[None]]
) -> None:
    async def relay() -> None:
        while rows := await database.all(select(outbox).limit(_BATCH)):
            records = [AuditRecord(workspace_id=str(row.workspace_id), entry=row.entry) for row in rows]
            await record(RecordAuditRequest(records=records))
            await database.execute(delete(outbox).where(outbox.c.id.in_([row.id for row in rows])))

    service.every(1, relay)
