"""The activities of `ApplyRetention` and `ExpireInIdentity`."""

import logging
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete
from temporalio import activity

from citewell.values import timestamp
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.internal.v1.cleanup_pb2 import ExpireDataRequest
from citewell_common.rpc.stubs import CleanupStub
from citewell_common.set_aside import OUTAGES
from citewell_workflow.features.cleanup.purging import RunPurger
from citewell_workflow.features.cleanup.queue import CleanupQueue
from citewell_workflow.tables import evaluations, runs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Expirer:
    database: Database
    queue: CleanupQueue
    purger: RunPurger
    agent: CleanupStub

    @activity.defn
    async def apply_retention(self) -> bool:
        """Delete one batch in each workspace, so that they take turns. Return whether any has more."""
        has_more = False
        for caller, before in await self.queue.retention_policies():
            for expire in (self._expire_runs, self._expire_conversations):
                try:
                    has_more |= await expire(caller, before)
                except Exception as error:
                    # The other workspaces go on, and the Schedule's next workflow comes back to this one.
                    message = "retention failed in the workspace %s: %s"
                    log.warning(message, caller.workspace, error, exc_info=not isinstance(error, OUTAGES))
        return has_more

    @activity.defn
    async def expire_in_identity(self) -> None:
        await self.queue.delete_expired()

    async def _expire_runs(self, caller: Caller, before: datetime) -> bool:
        old = evaluations.c.workspace_id == caller.workspace, evaluations.c.create_time < before
        await self.database.execute(delete(evaluations).where(*old))
        return await self.purger.purge_batch(caller, runs.c.end_time < before)

    async def _expire_conversations(self, caller: Caller, before: datetime) -> bool:
        request = ExpireDataRequest(expire_before=timestamp(before))
        return (await self.agent.ExpireData(request, metadata=caller.credentials)).has_more
