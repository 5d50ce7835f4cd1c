"""Asks identity what is to be deleted. Each piece of work comes with a caller who may do it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.internal.v1.cleanup_queue_pb2 import (
    DeleteExpiredRequest,
    FinishDeletionsRequest,
    FinishErasureRequest,
    GetPendingErasureRequest,
    ListDeletionsRequest,
    ListPendingCleanupsRequest,
    ListPendingCleanupsResponse,
    ListRetentionPoliciesRequest,
)
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.rpc.stubs import CleanupQueueStub


class CleanupQueue:
    def __init__(self, identity: Identity) -> None:
        self._stub = CleanupQueueStub(identity.channel)
        self._credentials = identity.service_credentials
        self._tokens = identity.tokens

    async def pending(self) -> ListPendingCleanupsResponse:
        return await self._stub.ListPendingCleanups(ListPendingCleanupsRequest(), metadata=self._credentials)

    async def pending_erasure(self, account_id: str) -> tuple[Caller, UUID]:
        """Return the caller and the heir."""
        request = GetPendingErasureRequest(account_id=account_id)
        erasure = await self._stub.GetPendingErasure(request, metadata=self._credentials)
        return await self._tokens.verify(erasure.token), UUID(erasure.heir_id)

    async def finish_erasure(self, account_id: str) -> None:
        request = FinishErasureRequest(account_id=account_id)
        await self._stub.FinishErasure(request, metadata=self._credentials)

    async def due_deletions(self, workspace_id: str) -> tuple[Caller, Sequence[Deletion], bool]:
        """Return the caller, a batch of deletions, and whether there may be more."""
        request = ListDeletionsRequest(workspace_id=workspace_id)
        batch = await self._stub.ListDeletions(request, metadata=self._credentials)
        return await self._tokens.verify(batch.token), batch.deletions, batch.has_more

    async def finish_deletions(self, outcome: FinishDeletionsRequest) -> None:
        await self._stub.FinishDeletions(outcome, metadata=self._credentials)

    async def retention_policies(self) -> list[tuple[Caller, datetime]]:
        """Return a caller for each workspace with retention, and the time before which data has expired."""
        reply = await self._stub.ListRetentionPolicies(
            ListRetentionPoliciesRequest(), metadata=self._credentials
        )
        return [
            (await self._tokens.verify(policy.token), policy.expire_before.ToDatetime(UTC))
            for policy in reply.policies
        ]

    async def delete_expired(self) -> None:
        await self._stub.DeleteExpired(DeleteExpiredRequest(), metadata=self._credentials)
