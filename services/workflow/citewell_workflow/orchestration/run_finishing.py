"""The last activities of a run's workflow. No answer waits for them."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from temporalio import activity

from citewell_common.activities import setting_aside
from citewell_common.database.connection import Database
from citewell_common.row_workflows import RowWorkflows
from citewell_common.rpc.stubs import SandboxStub
from citewell_workflow.engine.sandboxes.sessions import close_ended_sessions
from citewell_workflow.journal.redaction.redactor import Redactor
from citewell_workflow.journal.seals import Seals
from citewell_workflow.tables import HAS_ENDED_SESSIONS, IS_UNSEALED, NEEDS_REDACTION, runs

_WHAT_IS_LEFT = select(
    NEEDS_REDACTION.label("to_redact"),
    IS_UNSEALED.label("to_seal"),
    HAS_ENDED_SESSIONS.label("to_close"),
    runs.c.evaluation_id,
)


@dataclass(frozen=True)
class RunFinisher:
    database: Database
    redactor: Redactor
    seals: Seals
    broker: SandboxStub
    evaluations: RowWorkflows

    @activity.defn
    async def finish_run(self, run_id: str) -> None:
        async with setting_aside(self.database, "run", run_id):
            run = await self.database.first(_WHAT_IS_LEFT.where(runs.c.id == run_id))
            if run is None:
                return
            if run.evaluation_id:
                await self.evaluations.start(run.evaluation_id, start_signal="wake")
            if run.to_redact:
                await self.redactor.redact(UUID(run_id))
            if run.to_seal or run.to_redact:
                await self.seals.seal([UUID(run_id)])
            if run.to_close:
                await close_ended_sessions(self.database, self.broker, UUID(run_id))

    @activity.defn
    async def close_sessions(self, run_id: str) -> None:
        async with setting_aside(self.database, "run", run_id):
            await close_ended_sessions(self.database, self.broker, UUID(run_id))
