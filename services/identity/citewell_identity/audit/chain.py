"""Appends to the audit log, one workspace's writer at a time."""

from collections.abc import Sequence
from datetime import UTC
from uuid import UUID

from sqlalchemy import func, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.audit_chain import ACTIONS_ON_FILES, digest_of, hash_of
from citewell.v1.audit_pb2 import AuditEntry
from citewell_common.database.tables import any_of
from citewell_common.resources.table import name_key
from citewell_common.text import printable
from citewell_identity.tables import audit_log


def search_key(text: str) -> str:
    return name_key(printable(text))


def is_path(target: str) -> bool:
    """Tell `COLLECTION/PATH` from `document:ID`."""
    return "/" in target


async def append(transaction: AsyncConnection, workspace: UUID, entries: Sequence[AuditEntry]) -> None:
    await transaction.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"audit {workspace}"))))
    ids = any_of(UUID(entry.id) for entry in entries)
    known = set(await transaction.scalars(select(audit_log.c.id).where(audit_log.c.id == ids)))
    latest = select(audit_log.c.entry).where(audit_log.c.workspace_id == workspace)
    last = await transaction.scalar(latest.order_by(audit_log.c.sequence.desc()).limit(1)) or AuditEntry()
    rows = []
    for entry in (entry for entry in entries if UUID(entry.id) not in known):
        known.add(UUID(entry.id))
        entry.sequence, entry.previous_hash = last.sequence + 1, last.hash
        if entry.action.startswith(ACTIONS_ON_FILES) and is_path(entry.target):
            entry.digest = digest_of(entry)  # the file may be narrowed later, and its name withheld
        entry.hash, last = hash_of(entry), entry
        rows.append(
            {
                "id": UUID(entry.id),
                "workspace_id": workspace,
                "sequence": entry.sequence,
                "create_time": entry.create_time.ToDatetime(UTC),
                "actor_id": entry.actor_id,
                "actor_key": search_key(entry.actor),
                "action": entry.action,
                "target_key": search_key(entry.target),
                "entry": entry,
            }
        )
    if rows:
        await transaction.execute(insert(audit_log), rows)
