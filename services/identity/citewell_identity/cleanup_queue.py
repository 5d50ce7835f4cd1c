"""Tells the workflow service what is to be deleted, and records what it has done."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Select, delete, func, select, update

from citewell.errors import Internal
from citewell.v1.roles_pb2 import ROLE_UNSPECIFIED
from citewell.values import timestamp
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of, not_found
from citewell_common.internal.v1.cleanup_queue_pb2 import (
    DeleteExpiredRequest,
    FinishDeletionsRequest,
    FinishErasureRequest,
    GetPendingErasureRequest,
    ListDeletionsRequest,
    ListDeletionsResponse,
    ListPendingCleanupsRequest,
    ListPendingCleanupsResponse,
    ListRetentionPoliciesRequest,
    ListRetentionPoliciesResponse,
    PendingErasure,
    RetentionPolicy,
)
from citewell_common.set_aside import is_set_aside, set_aside
from citewell_identity.erasures import IS_BEING_ERASED
from citewell_identity.signing import Signer
from citewell_identity.tables import deletions, departures, workspaces

_IDS_AT_ONCE = 200  # the most workflows of one type that a round of the reconciler starts
_DELETIONS_AT_ONCE = 50  # each may name a thousand documents

_IS_DUE = (deletions.c.due_time <= func.now()) & ~is_set_aside(deletions.name, deletions.c.id)


@dataclass(frozen=True)
class CleanupQueue:
    database: Database
    signer: Signer
    expiry_jobs: Sequence[Callable[[], Awaitable[None]]]

    async def list_pending_cleanups(
        self, service: str, request: ListPendingCleanupsRequest
    ) -> ListPendingCleanupsResponse:
        accounts = select(departures.c.id).where(IS_BEING_ERASED)
        with_deletions = select(deletions.c.workspace_id).where(_IS_DUE).group_by(deletions.c.workspace_id)
        return ListPendingCleanupsResponse(
            account_ids=await self._sample(accounts),
            workspace_ids=await self._sample(with_deletions),
        )

    async def get_pending_erasure(self, service: str, request: GetPendingErasureRequest) -> PendingErasure:
        query = select(departures).where(departures.c.id == UUID(request.account_id), IS_BEING_ERASED)
        if not (row := await self.database.first(query)):
            raise not_found("erasure", request.account_id)
        return PendingErasure(token=self._token(row.workspace_id), heir_id=str(row.heir_id))

    async def finish_erasure(self, service: str, request: FinishErasureRequest) -> Empty:
        finished = update(departures).where(departures.c.id == UUID(request.account_id), IS_BEING_ERASED)
        await self.database.execute(finished.values(erasing_service=None, erase_end_time=func.now()))
        return Empty()

    async def list_deletions(self, service: str, request: ListDeletionsRequest) -> ListDeletionsResponse:
        workspace = UUID(request.workspace_id)
        due = select(deletions).where(deletions.c.workspace_id == workspace, _IS_DUE)
        rows = await self.database.all(due.order_by(deletions.c.due_time).limit(_DELETIONS_AT_ONCE))
        for row in rows:
            row.deletion.id = str(row.id)
        return ListDeletionsResponse(
            token=self._token(workspace),
            deletions=[row.deletion for row in rows],
            has_more=len(rows) == _DELETIONS_AT_ONCE,
        )

    async def finish_deletions(self, service: str, request: FinishDeletionsRequest) -> Empty:
        is_done = deletions.c.id == any_of(map(UUID, request.done_ids))
        await self.database.execute(delete(deletions).where(is_done))
        cause = Internal("its copies could not be deleted; the workflow service's log has the cause")
        for deletion_id in request.failed_ids:
            await set_aside(self.database, deletions.name, deletion_id, cause, keep_message=True)
        return Empty()

    async def list_retention_policies(
        self, service: str, request: ListRetentionPoliciesRequest
    ) -> ListRetentionPoliciesResponse:
        with_retention = select(workspaces).where(workspaces.c.retention_days.is_not(None))
        policies = []
        for row in await self.database.all(with_retention):
            before = datetime.now(UTC) - timedelta(days=row.retention_days)
            policies.append(RetentionPolicy(token=self._token(row.id), expire_before=timestamp(before)))
        return ListRetentionPoliciesResponse(policies=policies)

    async def delete_expired(self, service: str, request: DeleteExpiredRequest) -> Empty:
        for job in self.expiry_jobs:
            await job()
        return Empty()

    async def _sample(self, ids: Select[UUID]) -> list[str]:
        """The choice is random, so that work that is stuck can't keep other work off the list."""
        rows = await self.database.all(ids.order_by(func.random()).limit(_IDS_AT_ONCE))
        return [str(each) for (each,) in rows]

    def _token(self, workspace: UUID) -> str:
        return self.signer.token_for(Caller(UUID(int=0), "citewell", workspace, ROLE_UNSPECIFIED, ())).token
