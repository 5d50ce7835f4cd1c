import json
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from sqlalchemy import Select

from citewell.codec import to_json
from citewell.v1.audit_pb2 import (
    AUDIT_FORMAT_CSV,
    AuditEntry,
    ExportAuditEntriesRequest,
    ListAuditEntriesRequest,
    ListAuditEntriesResponse,
)
from citewell.v1.files_pb2 import FilePiece
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import scoped
from citewell_common.spreadsheets import as_csv
from citewell_identity.audit.chain import is_path, search_key
from citewell_identity.audit.file_names import as_seen_by, has_target
from citewell_identity.tables import audit_log

_ENTRIES_A_PIECE = 500
_COLUMNS = (
    "sequence",
    "create_time",
    "actor",
    "action",
    "target",
    "details",
    "actor_id",
    "id",
    "previous_hash",
    "hash",
    "document",
    "withheld",
    "digest",
)


@dataclass(frozen=True)
class AuditService:
    database: Database

    async def list_audit_entries(
        self, caller: Caller, request: ListAuditEntriesRequest
    ) -> ListAuditEntriesResponse:
        order = [audit_log.c.create_time, audit_log.c.sequence]  # a page token must not hold a withheld id
        rows, token = await fetch_page(
            self.database, _filtered(caller, request), request, order, descending=True
        )
        entries = await as_seen_by(self.database, caller, [row.entry for row in rows])
        return ListAuditEntriesResponse(audit_entries=entries, next_page_token=token)

    async def export_audit_entries(
        self, caller: Caller, request: ExportAuditEntriesRequest
    ) -> AsyncIterator[FilePiece]:
        async with self.database.transaction() as transaction:
            asked = {name: str(value) for name, value in to_json(request, sparse=True).items()}
            if is_path(request.target):
                asked["target"] = "a path"  # which other readers of the log may not be allowed to see
            await audit(
                transaction, caller, "audit.export", "", **{f"by_{name}": asked[name] for name in asked}
            )
        is_csv = request.format == AUDIT_FORMAT_CSV
        if is_csv:
            yield FilePiece(name="audit.csv", content=as_csv([_COLUMNS]).encode("utf-8-sig"))
        else:
            yield FilePiece(name="audit.jsonl")
        query, last = _filtered(caller, request).order_by(audit_log.c.sequence).limit(_ENTRIES_A_PIECE), 0
        while rows := await self.database.all(query.where(audit_log.c.sequence > last)):
            entries = await as_seen_by(self.database, caller, [row.entry for row in rows])
            last = rows[-1].sequence
            yield FilePiece(content=(_table(entries) if is_csv else _lines(entries)).encode())


def _filtered(
    caller: Caller, request: ListAuditEntriesRequest | ExportAuditEntriesRequest
) -> Select[*tuple[Any, ...]]:
    query, log = scoped(audit_log, caller), audit_log.c
    if actor := search_key(request.actor.strip()):
        query = query.where(
            log.actor_key.in_([actor, f"user:{actor}", f"service_account:{actor}"]) | (log.actor_id == actor)
        )
    if action := search_key(request.action.strip()):
        query = query.where((log.action == action) | log.action.startswith(f"{action}.", autoescape=True))
    if request.target:
        query = query.where(has_target(caller, request.target))
    if request.HasField("start_time"):
        query = query.where(log.create_time >= request.start_time.ToDatetime(UTC))
    if request.HasField("end_time"):
        query = query.where(log.create_time < request.end_time.ToDatetime(UTC))
    return query


def _lines(entries: Iterable[AuditEntry]) -> str:
    return "".join(json.dumps(to_json(entry)) + "\n" for entry in entries)


def _table(entries: Iterable[AuditEntry]) -> str:
    plain = (to_json(entry) for entry in entries)
    rows = (
        each | {"details": json.dumps(each["details"], ensure_ascii=False, sort_keys=True)} for each in plain
    )
    return as_csv([row[column] for column in _COLUMNS] for row in rows)
