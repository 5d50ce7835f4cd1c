"""The activities of `EraseAccount`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import delete, select
from temporalio import activity
from temporalio.exceptions import ApplicationError

from citewell.errors import NotFound
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.internal.v1.cleanup_pb2 import EraseAccountRequest
from citewell_common.resources.table import bequest, resources
from citewell_common.rpc.stubs import CleanupStub
from citewell_common.set_aside import OUTAGES
from citewell_workflow.features.cleanup.purging import RunPurger
from citewell_workflow.features.cleanup.queue import CleanupQueue
from citewell_workflow.features.runs.cancelling import Canceller
from citewell_workflow.features.triggers.store import Triggers
from citewell_workflow.orchestration.cleanup_options import ATTEMPT_TIMEOUT
from citewell_workflow.tables import evaluations, runs, triggers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Eraser:
    database: Database
    queue: CleanupQueue
    purger: RunPurger
    canceller: Canceller
    triggers: Sequence[Triggers[Any]]
    retrieval: CleanupStub
    agent: CleanupStub

    @activity.defn
    async def stop_runs_of_account(self, account_id: str) -> None:
        caller, _ = await self._pending(account_id)
        await self._stop_runs(caller, UUID(account_id))

    @activity.defn
    async def erase_in_workflow(self, account_id: str) -> None:
        caller, heir = await self._pending(account_id)
        account = UUID(account_id)
        await self._stop_runs(caller, account)  # a request that was under way may have started another
        while await self.purger.purge_batch(caller, runs.c.owner_id == account):
            pass
        await self.database.execute(bequest(account, heir))

    @activity.defn
    async def erase_in_retrieval(self, account_id: str) -> None:
        await self._erase_in(self.retrieval, account_id)

    @activity.defn
    async def erase_in_agent(self, account_id: str) -> None:
        await self._erase_in(self.agent, account_id)

    @activity.defn
    async def finish_erasure(self, account_id: str) -> None:
        await self.queue.finish_erasure(account_id)

    async def _stop_runs(self, caller: Caller, account: UUID) -> None:
        """Delete whatever starts runs as the account. Cancelling its open runs ends their workflows."""
        running_as_them = resources.c.id.in_(select(triggers.c.id).where(triggers.c.principal_id == account))
        for store in self.triggers:
            await store.remove_all(caller, running_as_them)
        await self.database.execute(delete(evaluations).where(evaluations.c.owner_id == account))

        open_runs = select(runs.c.id).where(runs.c.owner_id == account, runs.c.end_time.is_(None))
        for run in await self.database.all(open_runs):
            try:
                await self.canceller.cancel(run.id)
            except OUTAGES:
                raise
            except Exception:
                log.exception("run %s can't be cancelled, and is erased as it is", run.id)

    async def _erase_in(self, service: CleanupStub, account_id: str) -> None:
        caller, heir = await self._pending(account_id)
        request = EraseAccountRequest(account_id=account_id, heir_id=str(heir))
        seconds = ATTEMPT_TIMEOUT.total_seconds()
        await service.EraseAccount(request, metadata=caller.credentials, timeout=seconds)

    async def _pending(self, account_id: str) -> tuple[Caller, UUID]:
        try:
            return await self.queue.pending_erasure(account_id)
        except NotFound:  # it has just ended, or a backup from before it has been restored
            raise ApplicationError("the account is not being erased", non_retryable=True) from None
