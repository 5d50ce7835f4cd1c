"""The activities with which a run's workflow moves the run on."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar
from uuid import UUID

from temporalio import activity
from temporalio.exceptions import ApplicationError

from citewell.errors import CitewellError, NotFound, Unavailable
from citewell.v1.runs_pb2 import RunEvent, StepFailed
from citewell_common.activities import INTERNAL_ERROR, is_lasting_fault, setting_aside
from citewell_common.database.connection import Database
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_workflow.engine.core.attempt import Attempt, Superseded
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.core.owners import Owner, owner_or_end
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import ROOT_STEP, Due
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.store import Journal
from citewell_workflow.orchestration.run_workflow import Report, StepRef
from citewell_workflow.tables import BUSY, RUNNING

T = TypeVar("T")

_RUN_ENDED = Report([Due(ROOT_STEP, None)])

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunActivities:
    database: Database
    journal: Journal
    live: LiveEvents
    identity: Identity
    flow: Flow

    @activity.defn
    async def attempt_step(self, ref: StepRef) -> Report:
        """Do the step's work, or fire its timer. If neither is due, nothing changes."""
        try:
            report = await self._attempt(ref)
        except (NotFound, Superseded):
            return await self.read_journal(ref.run_id)
        except Exception as error:
            if not is_lasting_fault(error):
                raise
            log.exception("a step keeps failing")
            raise ApplicationError(INTERNAL_ERROR, non_retryable=True) from None
        # An earlier attempt's report may have been lost.
        return report if activity.info().attempt == 1 else await self.read_journal(ref.run_id)

    @activity.defn
    async def give_up(self, ref: StepRef, cause: str) -> Report:
        async def fail(change: Change) -> None:
            step = change.steps[ref.step]
            if step.status in BUSY or _has_timer_due(step):
                error = Unavailable(f"the step gave up: {cause}")
                await self.flow.kind_of(step).went_wrong(change, step, error)

        await self._change(ref.run_id, fail, ref.step)
        return await self.read_journal(ref.run_id)

    @activity.defn
    async def read_journal(self, run_id: str) -> Report:
        """Report all that is due. A run that has been deleted has ended."""

        async def read(change: Change) -> Report:
            if change.has_ended:
                return _RUN_ENDED
            due = [step.due for step in await change.steps.with_work_due()]
            return Report(due, change.has_sessions_to_close)

        return await self._change(run_id, read) or _RUN_ENDED

    @activity.defn
    async def cancel_run(self, run_id: str) -> None:
        """The run is still open here only if an operator has cancelled its workflow in Temporal."""
        await self._change(run_id, self.flow.cancel_run)

    async def _change(
        self, run_id: str, make: Callable[[Change], Awaitable[T]], step: int = ROOT_STEP
    ) -> T | None:
        """Return None if the run has been deleted."""
        async with setting_aside(self.database, "run", run_id):
            with suppress(NotFound):
                _, result = await self.journal.change(UUID(run_id), make, step=step)
                return result
        return None

    async def _attempt(self, ref: StepRef) -> Report:
        change, owner = await self.journal.change(UUID(ref.run_id), partial(self._begin, ref), step=ref.step)
        step = change.steps[ref.step]
        if not owner:
            due = [*change.due, step.due] if step.has_work_due else change.due
            return _RUN_ENDED if change.has_ended else Report(due, change.has_sessions_to_close)
        attempt = Attempt(self.journal, self.live, change, step, owner)
        await self._perform(attempt)
        return Report(attempt.due, attempt.seen.has_sessions_to_close)

    async def _begin(self, ref: StepRef, change: Change) -> Owner | None:
        """Return the run's owner if the step now has work to do outside the journal."""
        step = change.steps[ref.step]
        if not (step.status in BUSY or _has_timer_due(step)):
            return None
        if not (owner := await owner_or_end(change, self.flow, self.identity)):
            return None
        if step.status in BUSY:
            change.begin_attempt(step)
            self.flow.kind_of(step).attempt_began(change, step)
        else:
            await self.flow.fire_timer(change, step)
        return owner if step.status == RUNNING else None

    async def _perform(self, attempt: Attempt) -> None:
        kind = self.flow.kind_of(attempt.step)
        try:
            await kind.perform(attempt)
        except Unavailable as error:
            await attempt.record(RunEvent(step_failed=StepFailed(error=str(error), will_retry=True)))
            raise
        except CitewellError as error:
            await attempt.change(partial(kind.went_wrong, error=error))


def _has_timer_due(step: Step) -> bool:
    return bool(step.alarm and step.alarm <= datetime.now(UTC))
