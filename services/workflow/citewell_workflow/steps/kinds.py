"""What the kinds of step have in common, and how a run moves from one step to the next."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from citewell.errors import CitewellError
from citewell.v1.approvals_pb2 import Approval
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, RUN_STATUS_SUCCEEDED
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.sources import withhold
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import FAILED, READY, SUCCEEDED

if TYPE_CHECKING:
    from citewell_workflow.steps.attempt import Attempt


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

    async def decided(self, change: Change, step: Step, approval: Approval) -> None:
        change.move(step, READY)

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        await self.flow.fail(change, step, error)

    def describe(self, step: Step, shown: ShownStep) -> None:
        """Fills in what is particular to the kind."""


class Flow:
    def __init__(self) -> None:
        self.kinds: Mapping[str, StepKind] = {}

    def kind_of(self, step: Step) -> StepKind:
        return self.kinds[step.kind]

    async def start(self, change: Change, step: Step) -> None:
        await self.kind_of(step).start(change, step)

    async def finish(self, change: Change, step: Step, outcome: Outcome) -> None:
        """Ends a step, and lets its parent say what follows."""
        step.record.outcome.CopyFrom(outcome)
        withhold(step.record.outcome.sources)
        change.move(step, FAILED if outcome.failed else SUCCEEDED)
        if step.parent:
            parent = await change.step(step.parent)
            await self.kind_of(parent).part_ended(change, parent, step)
        elif outcome.failed:
            change.run.error, change.run.error_status = outcome.text, step.record.error_status
            await change.end(RUN_STATUS_FAILED)
        else:
            change.run.output = outcome.text
            await change.end(RUN_STATUS_SUCCEEDED, all_steps_ended=True)

    async def fail(self, change: Change, step: Step, error: CitewellError) -> None:
        step.record.error_status = error.status_name()
        await self.finish(change, step, Outcome(text=str(error), failed=True))
