"""What the kinds of step have in common, and how a run moves from one step to the next."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from citewell.errors import Cancelled, CitewellError
from citewell.v1.approvals_pb2 import APPROVAL_STATUS_REJECTED, Approval
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    RUN_STATUS_FAILED,
    RUN_STATUS_SUCCEEDED,
    RunEvent,
    StepCancelled,
)
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.journal_pb2 import Recording
from citewell_common.sources import withhold
from citewell_workflow.engine.core.outages import Outages, try_again
from citewell_workflow.journal.asking import close, has_no_decider
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import ROOT_STEP
from citewell_workflow.journal.entries import ORIGINS, Entry
from citewell_workflow.journal.involvement import note_involvement
from citewell_workflow.journal.recordings import give_recording, recording_of
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.traces import leave_trace
from citewell_workflow.tables import DELEGATED, FAILED, READY, SUCCEEDED, WAITING

if TYPE_CHECKING:
    from citewell_workflow.engine.core.attempt import Attempt


class StepKind:
    """Only `perform` may reach outside. The rest describe changes, and may be called again."""

    def __init__(self, flow: "Flow") -> None:
        self.flow = flow

    async def start(self, change: Change, step: Step) -> None:
        change.move(step, READY)

    def attempt_began(self, change: Change, step: Step) -> None:
        pass

    async def perform(self, attempt: "Attempt") -> None:
        """For a kind whose steps become ready. It ends with a change that says what came of the attempt."""
        raise NotImplementedError

    async def part_ended(self, change: Change, step: Step, part: Step) -> None:
        """For a kind whose steps are made of others."""
        raise NotImplementedError

    async def holds_write(self, attempt: "Attempt", step: Step) -> bool:
        """Say whether the step has held back the write that an agent inside it is attempting."""
        return False

    async def alarm(self, change: Change, step: Step) -> None:
        """For a kind whose steps set one."""
        raise NotImplementedError

    async def repeat(self, change: Change, step: Step, recording: Recording) -> None:
        """For a kind whose steps call `Flow.recall`: ends the step as the recorded one ended."""
        raise NotImplementedError

    async def decided(self, change: Change, step: Step, approval: Approval) -> None:
        change.move(step, READY)

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        await self.flow.fail(change, step, error)

    async def ended(self, change: Change, step: Step) -> None:
        """However that came about."""

    def describe(self, step: Step, shown: ShownStep) -> None:
        """Fills in what is particular to the kind."""


class Flow:
    def __init__(self, outages: Outages) -> None:
        self.outages = outages
        self.kinds: Mapping[str, StepKind] = {}

    def kind_of(self, step: Step) -> StepKind:
        return self.kinds[step.kind]

    async def start(self, change: Change, step: Step) -> None:
        await give_recording(change, step)
        await self.kind_of(step).start(change, step)

    async def fire_timer(self, change: Change, step: Step) -> None:
        if step.record.outage.is_waiting:
            return try_again(change, step)
        if not (step.status == WAITING and has_no_decider(change, step)):
            return await self.kind_of(step).alarm(change, step)
        if change.run.evaluation_id:
            change.state.unrecorded = f"the run waited for a person: {step.record.approvals[-1].prompt}"
            return await self.cancel_run(change)
        refusal = Approval(status=APPROVAL_STATUS_REJECTED, comment="A visitor can approve nothing.")
        step.record.approvals[-1].MergeFrom(refusal)
        await self.kind_of(step).decided(change, step, close(change, step))

    async def recall(self, change: Change, step: Step) -> bool:
        """Whether an earlier run's result stands in for the work. A replay hands those out in order."""
        recording = await recording_of(change, step)
        if change.is_replay:
            change.move(step, DELEGATED)
            return True
        is_same_request = recording.record.node.input == step.record.node.input
        if recording.is_result and step.record.node.kind in ("approval", "form") and not is_same_request:
            return False  # people agreed to something else
        if recording.is_result:
            step.record.lineage.reused = True
            for trace in recording.record.traces:
                leave_trace(change, step, trace)
            if recording.record.approvals:
                note_involvement(change, step)
            await self.kind_of(step).repeat(change, step, recording)
        elif recording.number:
            step.record.effect.began |= recording.record.effect.began
            if is_same_request:
                step.record.effect.idempotency_key = recording.idempotency_key
        return recording.is_result

    async def finish(self, change: Change, step: Step, outcome: Outcome) -> None:
        """Ends a step, and lets its parent say what follows."""
        step.record.outcome.CopyFrom(outcome)
        withhold(step.record.outcome.sources)
        for origin in outcome.origins:  # so that the run is found if that document is deleted
            change.entries.put(Entry(ORIGINS, origin, step.number, step.number, b""))
        if outcome.failed:
            await self.stop_parts(change, step)
        change.move(step, FAILED if outcome.failed else SUCCEEDED)
        await self.kind_of(step).ended(change, step)
        if step.parent:
            change.later(partial(self._tell_parent, change, step))
        elif outcome.failed:
            change.run.error, change.run.error_status = outcome.text, step.record.error_status
            change.end(
                RUN_STATUS_CANCELLED
                if step.record.error_status == Cancelled.status_name()
                else RUN_STATUS_FAILED
            )
        else:
            change.run.output = outcome.text
            if outcome.HasField("value"):
                change.run.structured_output.CopyFrom(outcome.value)
            if outcome.HasField("evidence"):
                change.run.evidence.CopyFrom(outcome.evidence)
            change.end(RUN_STATUS_SUCCEEDED)

    async def fail(self, change: Change, step: Step, error: CitewellError) -> None:
        step.record.error_status = error.status_name()
        await self.finish(change, step, Outcome(text=str(error), failed=True))

    async def cancel_run(self, change: Change) -> None:
        if not change.has_ended:
            await self.stop_parts(change, change.steps[ROOT_STEP])
            change.cancel([change.steps[ROOT_STEP]])
            change.end(RUN_STATUS_CANCELLED)

    async def stop_parts(self, change: Change, step: Step) -> None:
        for part in await change.steps.parts(step, only_open=True):
            if part.status == DELEGATED:
                await self.stop_parts(change, part)
            change.cancel([part])
            if part.record.HasField("outage") and part.kind != "node":  # clients are showing its wait
                change.emit(part, RunEvent(step_cancelled=StepCancelled()))
            await self.kind_of(part).ended(change, part)

    async def _tell_parent(self, change: Change, part: Step) -> None:
        if (parent := change.steps[part.parent]).is_open:
            await self.kind_of(parent).part_ended(change, parent, part)
