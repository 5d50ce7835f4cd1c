"""Cancels a run, and keeps as much of its answer as has been streamed."""

from dataclasses import dataclass
from uuid import UUID

from citewell.v1.runs_pb2 import Run, RunEvent, TextDelta
from citewell_common.events import StreamedAnswers
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.journal.change import Change
from citewell_workflow.orchestration.run_driver import RunDriver
from citewell_workflow.tables import RUNNING


@dataclass(frozen=True)
class Canceller:
    driver: RunDriver
    flow: Flow

    async def cancel(self, run_id: UUID, streamed: StreamedAnswers | None = None) -> Run:
        """A run that has ended already is returned as it is."""

        async def stop(change: Change) -> Run:
            for step in await change.steps.with_status(RUNNING):
                if text := (streamed or {}).get((step.number, step.attempt)):
                    change.emit(step, RunEvent(answer_delta=TextDelta(text=text)))
            await self.flow.cancel_run(change)
            return change.run

        return await self.driver.change(run_id, stop)
