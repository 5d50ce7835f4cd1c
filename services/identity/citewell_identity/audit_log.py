"""The audit log, into which every service's outbox drains."""

from datetime import UTC
from uuid import UUID

from sqlalchemy.dialects.postgresql import insert

from citewell.v1.audit_pb2 import ListAuditEntriesRequest, ListAuditEntriesResponse
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import scoped
from citewell_common.internal.v1.identity_pb2 import RecordAuditRequest
from citewell_identity.tables import audit_log


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def record(self, request: RecordAuditRequest) -> None:
        rows = [
            {
                "id": UUID(record.entry.id),
                "workspace_id": UUID(record.workspace_id),
                "create_time": record.entry.create_time.ToDatetime(UTC),
                "entry": record.entry,
            }
            for record in request.records
        ]
        await self._database.execute(insert(audit_log).values(rows).on_conflict_do_nothing())

    async def list_audit_entries(
        self, caller: Caller, request: ListAuditEntriesRequest
    ) -> ListAuditEntriesResponse:
        order = [audit_log.c.create_time, audit_log.c.id]
        rows, token = await fetch_page(
            self._database, scoped(audit_log, caller), request, order, descending=True
        )
        return ListAuditEntriesResponse(audit_entries=[row.entry for row in rows], next_page_token=token)
