"""The activity of `DeleteCopies` that redacts runs. An open run is left to its own workflow."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from temporalio import activity

from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_workflow.journal.redaction.redactor import IS_TO_BE_REDACTED, Redactor
from citewell_workflow.journal.seals import Seals
from citewell_workflow.tables import IS_UNSEALED, runs

_BATCH = 100

WORKSPACES_TO_REDACT = select(runs.c.workspace_id).where(IS_TO_BE_REDACTED).distinct()


@dataclass(frozen=True)
class BatchRedactor:
    database: Database
    redactor: Redactor
    seals: Seals

    @activity.defn
    async def redact_runs(self, workspace_id: str) -> bool:
        """Redact one batch, and return whether there may be more."""
        due = select(runs.c.id).where(runs.c.workspace_id == UUID(workspace_id), IS_TO_BE_REDACTED)
        ids = [run.id for run in await self.database.all(due.limit(_BATCH))]
        for run_id in ids:
            await self.redactor.redact(run_id)
        # If this attempt ends here, the reconciler has each unsealed run sealed by its own workflow.
        changed = await self.database.all(select(runs.c.id).where(runs.c.id == any_of(ids), IS_UNSEALED))
        await self.seals.seal([run.id for run in changed])
        return len(ids) == _BATCH
