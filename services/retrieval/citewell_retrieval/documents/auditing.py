"""Audit entries about documents. The log is append-only, so a narrowed document's name stays out of it."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.v1.audit_pb2 import AuditEntry
from citewell_common.audit import audit_all, audit_entry
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.internal.v1.identity_pb2 import FileAudience, Record
from citewell_common.outbox import outbox
from citewell_retrieval.access import audience_of


async def audit_documents(
    transaction: AsyncConnection,
    caller: Caller,
    collection: str,
    action: str,
    documents: Sequence[Row],
    **details: str,
) -> None:
    """Record one action on each document. The details must hold none of its text."""
    await announce_audiences(transaction, caller.workspace, collection, documents)
    entries = [document_entry(caller, collection, action, each, **details) for each in documents]
    await audit_all(transaction, caller, entries)


def document_entry(caller: Caller, collection: str, action: str, document: Row, **details: str) -> AuditEntry:
    """Name the document by its path if it is open to all of its collection's readers, and else by its id."""
    if caller.workspace in _audience(caller.workspace, document):
        return audit_entry(caller, action, f"{collection}/{document.path}", **details)
    return audit_entry(caller, action, _id_target(document), collection=collection, **details)


async def announce_audiences(
    transaction: AsyncConnection, workspace: UUID, collection: str, documents: Sequence[Row]
) -> None:
    """Tell the audit log who may see these documents' names. Call it whenever their readers change."""
    rows = []
    for document in documents:
        file = FileAudience(
            name=f"{collection}/{document.path}",
            id_target=_id_target(document),
            audience=map(str, _audience(workspace, document)),
        )
        file.time.GetCurrentTime()
        rows.append({"record": Record(id=str(uuid4()), workspace_id=str(workspace), file_audience=file)})
    if rows:
        await transaction.execute(insert(outbox), rows)


def _audience(workspace: UUID, document: Row) -> list[UUID]:
    return audience_of(workspace, document.owner_id, document.readers)


def _id_target(document: Row) -> str:
    return f"document:{document.id}"
