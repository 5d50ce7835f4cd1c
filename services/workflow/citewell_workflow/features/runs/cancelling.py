"""Cancels a run, and keeps as much of its answer as has been streamed."""

from dataclasses import dataclass
from uuid import UUID

from citewell.v1.runs_pb2 import RUN_STATUS_CANCELLED, Run, RunEvent, TextDelta
from citewell_common.events import StreamedAnswers
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.store import Journal
from citewell_workflow.orchestration.launcher import Launcher
from citewell_workflow.tables import RUNNING


@dataclass(frozen=True)
class Canceller:
    journal: Journal
    flow: Flow
    launcher: Launcher

    async def cancel(self, run_id: UUID, streamed: StreamedAnswers | None = None) -> Run:
        """A run that has ended already is returned as it is."""

        async def stop(change: Change) -> Run:
            if change.has_ended:
                return change.run
            for step in await change.steps.with_status(RUNNING):
                if text := (streamed or {}).get((step.number, step.attempt)):
                    change.emit(step, RunEvent(answer_delta=TextDelta(text=text)))
            await self.flow.stop_parts(change, change.steps[1])
            change.cancel([change.steps[1]])
            change.end(RUN_STATUS_CANCELLED)
            return change.run

        change, run = await self.journal.change(run_id, stop)
        self.launcher.wake(change)
        return run
