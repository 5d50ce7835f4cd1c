"""Has a service delete what identity tells it to: what has expired, an account's data, or stale copies."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Protocol
from uuid import UUID

from citewell.errors import Unauthenticated
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import Deletion, GetChoresRequest
from citewell_common.service import Service


class Cleaner(Protocol):
    """Each method works within the caller's workspace, and can be repeated."""

    async def expire(self, caller: Caller, before: datetime) -> None: ...

    async def erase(self, caller: Caller, account: UUID, heir: UUID) -> None: ...


def do_chores(
    service: Service,
    identity: Identity,
    cleaner: Cleaner,
    on_deletion: Callable[[Caller, Deletion], Awaitable[None]] | None = None,
) -> None:
    """Identity gives deletions only to the workflow service, which passes them down."""
    request = GetChoresRequest()

    async def clean_up() -> None:
        reply = await identity.stub.GetChores(request, metadata=identity.service_credentials)
        request.Clear()
        for chore in reply.chores:
            try:
                caller = await identity.tokens.verify(chore.token)
                if chore.erase_id:
                    await cleaner.erase(caller, UUID(chore.erase_id), UUID(chore.heir_id))
                    request.erased_ids.append(chore.erase_id)
                elif chore.HasField("expire_before"):
                    await cleaner.expire(caller, chore.expire_before.ToDatetime(UTC))
                elif on_deletion:
                    await on_deletion(caller, chore.deletion)
                    request.deletion_ids.append(chore.deletion.id)
            except Unauthenticated:
                return  # the token has run out in a long chore, which the next round goes on with

    service.every("do chores", 3, clean_up)
