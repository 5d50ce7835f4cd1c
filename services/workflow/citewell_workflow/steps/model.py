"""One step of an agent, which the agent service takes with at most one call to a model."""

from copy import deepcopy
from functools import partial

from citewell.errors import CitewellError, FailedPrecondition, Unavailable
from citewell.v1.approvals_pb2 import APPROVAL_STATUS_REJECTED, Approval
from citewell.v1.runs_pb2 import Notice, RunEvent, StepFailed, StepFinished, StepStarted
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.steps_pb2 import Round, StepFailure, StepResult, TakeStepRequest
from citewell_common.rpc.stubs import StepStub
from citewell_common.usage import add_usage
from citewell_workflow.driving.loop import WORK_SECONDS
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.steps.attempt import Attempt
from citewell_workflow.steps.kinds import Flow, StepKind

_TRIES = 4
_LONGEST_PAUSE_SECONDS = 60
_MOST_THAT_A_MODEL_GETS = 40_000  # characters of a result. The agent cuts it further, by tokens.


class ModelKind(StepKind):
    def __init__(self, flow: Flow, agent: StepStub) -> None:
        super().__init__(flow)
        self._agent = agent

    def attempt_began(self, change: Change, step: Step) -> None:
        change.emit(step, RunEvent(step_started=StepStarted(kind=step.kind, parent=step.parent)))

    async def perform(self, attempt: Attempt) -> None:
        request = await _request(attempt.seen, attempt.step)
        async for update in self._agent.TakeStep(
            request, metadata=await attempt.credentials(), timeout=WORK_SECONDS
        ):
            if update.HasField("result"):
                return await attempt.change(partial(self._finish, update.result))
            if update.HasField("approval"):
                return await attempt.change(partial(_ask, update.approval))
            if update.HasField("failure"):
                attempt.pause_seconds = await attempt.change(partial(self._model_failed, update.failure))
                return None
            is_delta = update.event.WhichOneof("payload") in ("answer_delta", "reasoning_delta")
            await (attempt.publish if is_delta else attempt.record)(update.event)
        raise Unavailable("the agent service broke off the step")

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        change.emit(step, RunEvent(step_failed=StepFailed(error=str(error))))
        await self.flow.fail(change, step, error)

    def describe(self, step: Step, shown: ShownStep) -> None:
        result = step.record.model.result
        shown.name, shown.output, shown.reasoning = result.model, result.text, result.reasoning

    async def _finish(self, result: StepResult, change: Change, step: Step) -> None:
        is_answer = result.HasField("answer") and not (await change.step(step.parent)).parent
        finished = StepFinished(
            text=result.text, reasoning=result.reasoning, usage=result.usage, is_answer=is_answer
        )
        for event in (*deepcopy(list(result.events)), RunEvent(step_finished=finished)):
            change.emit(step, event)
        step.record.model.result.CopyFrom(result)
        step.record.model.result.ClearField("events")
        step.record.usage.CopyFrom(result.usage)
        add_usage(change.run.usage, result.usage)
        await self.flow.finish(change, step, Outcome())

    async def _model_failed(self, failure: StepFailure, change: Change, step: Step) -> float | None:
        """How long to pause before the next attempt, if there is one."""
        model, task = step.record.model, (await change.step(step.parent)).record.agent.task
        model.failures += 1
        retrying = RunEvent(step_failed=StepFailed(error=failure.error, will_retry=True))
        if failure.retryable and model.failures < _TRIES:
            change.emit(step, retrying)
            asked = failure.HasField("retry_after_seconds")
            return min(
                failure.retry_after_seconds if asked else 2.0 ** (model.failures - 2), _LONGEST_PAUSE_SECONDS
            )
        if failure.fallback and not task.on_fallback:
            task.on_fallback, model.failures = True, 0
            notice = Notice(code="model_fallback", message=f"The model {failure.fallback!r} has taken over.")
            change.emit(step, retrying)
            change.emit(step, RunEvent(notice=notice))
            return 0
        await self.went_wrong(
            change, step, (Unavailable if failure.retryable else FailedPrecondition)(failure.error)
        )
        return None


async def _ask(approval: Approval, change: Change, step: Step) -> None:
    change.ask(step, approval)


async def _request(seen: Change, step: Step) -> TakeStepRequest:
    parent = await seen.step(step.parent)
    agent = parent.record.agent
    request = TakeStepRequest(
        task=agent.task,
        attempt=step.attempt,
        spent=seen.run.usage,
        seconds_spent=seen.seconds_spent,
        declined_tools=[
            each.tool for each in step.record.approvals if each.status == APPROVAL_STATUS_REJECTED
        ],
    )
    is_first = step.number == parent.number + 1
    for part in [] if is_first else (await seen.parts(parent, since=agent.first_round))[:-1]:
        if part.kind == step.kind:
            request.rounds.append(Round(step=part.number, result=part.record.model.result))
            request.rounds[-1].result.ClearField("reasoning")  # the memo has it, if the model needs it back
        else:
            request.rounds[-1].outcomes.append(part.record.outcome)
            request.rounds[-1].outcomes[-1].text = part.record.outcome.text[:_MOST_THAT_A_MODEL_GETS]
    return request
