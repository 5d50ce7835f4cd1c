"""One step of an agent, which the agent service takes with at most one call to a model."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

from citewell.errors import CitewellError, ResourceExhausted, Unavailable, error_for
from citewell.v1.approvals_pb2 import APPROVAL_STATUS_REJECTED, Approval
from citewell.v1.runs_pb2 import Notice, RunEvent, StepFailed, StepFinished, StepStarted
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell.v1.sources_pb2 import Source
from citewell_common.auth.admission import check_budget
from citewell_common.auth.caller import Caller
from citewell_common.evidence import MOST_THAT_A_MODEL_GETS, operand_hashes
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.journal_pb2 import Recording
from citewell_common.internal.v1.steps_pb2 import Round, StepFailure, StepResult, TakeStepRequest, Task
from citewell_common.rpc.stubs import StepStub
from citewell_common.sources import withhold
from citewell_workflow.engine.core.attempt import WORK_SECONDS, Attempt
from citewell_workflow.engine.core.flow import Flow, StepKind
from citewell_workflow.engine.core.outages import end_outage
from citewell_workflow.engine.steps.agent import lead_of
from citewell_workflow.engine.steps.budgets import add_budgets, spent_workflow_budget
from citewell_workflow.engine.steps.model_retries import announce_recovery, optional_helpers, retry
from citewell_workflow.journal.asking import ask
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import ORIGINS, Entry
from citewell_workflow.journal.filters import filters_at
from citewell_workflow.journal.sources import adopt_numbers, announce_sources
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import READY


class ModelKind(StepKind):
    def __init__(self, flow: Flow, agent: StepStub) -> None:
        super().__init__(flow)
        self._agent = agent

    async def start(self, change: Change, step: Step) -> None:
        if not await self.flow.recall(change, step):
            change.move(step, READY)

    def attempt_began(self, change: Change, step: Step) -> None:
        change.emit(step, RunEvent(step_started=StepStarted(kind=step.kind, parent=step.parent)))

    async def perform(self, attempt: Attempt) -> None:
        request = await _request(attempt.seen, attempt.step)
        if error := spent_workflow_budget(attempt.seen, attempt.step):
            raise error
        check_budget(owner := await attempt.owner())
        try:
            await self._take_step(attempt, request, owner)
        except CitewellError as error:
            if not error.is_transient:
                raise
            # A search had no path left, so there is nothing to go on with.
            failure = StepFailure(
                error=str(error), is_outage=True, retry_after_seconds=error.retry_after_seconds
            )
            await attempt.change(partial(self._model_failed, failure, False))

    async def _take_step(self, attempt: Attempt, request: TakeStepRequest, owner: Caller) -> None:
        async for update in self._agent.TakeStep(request, metadata=owner.credentials, timeout=WORK_SECONDS):
            if update.HasField("result"):
                return await attempt.change(partial(self._finish, update.result))
            if update.HasField("approval"):
                return await attempt.change(partial(_ask, update.approval))
            if update.HasField("failure"):
                return await attempt.change(
                    partial(self._model_failed, update.failure, request.task.on_fallback)
                )
            if update.HasField("unnumbered"):
                await attempt.change(partial(_number_attached, update.unnumbered.sources))
                return await self.perform(attempt)
            match update.event.WhichOneof("payload"):
                case "answer_delta" if not attempt.seen.steps[attempt.step.parent].record.agent.speaks:
                    pass
                case "answer_delta" | "reasoning_delta":
                    await attempt.publish(update.event)
                case _:
                    await attempt.record(update.event)
        raise Unavailable("the agent service broke off the step")

    async def alarm(self, change: Change, step: Step) -> None:
        """End a pause between tries that 0.1.0 began."""
        change.move(step, READY)

    async def ended(self, change: Change, step: Step) -> None:
        step.record.model.ClearField("unjudged")

    async def repeat(self, change: Change, step: Step, recording: Recording) -> None:
        was = recording.record
        if was.outcome.failed:
            await self.went_wrong(change, step, error_for(was.error_status, was.outcome.text))
        else:
            await self._finish(was.model.result, change, step)

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        change.emit(step, RunEvent(step_failed=StepFailed(error=str(error))))
        await self.flow.fail(change, step, error)

    def describe(self, step: Step, shown: ShownStep) -> None:
        result = step.record.model.result
        shown.name, shown.output, shown.reasoning = result.model, result.text, result.reasoning

    async def _finish(self, result: StepResult, change: Change, step: Step) -> None:
        is_answer = result.HasField("answer") and change.steps[step.parent].record.agent.speaks
        kept = step.record.model.result
        kept.CopyFrom(result)
        kept.ClearField("events")
        adopt_numbers(change, kept.memo.sources)
        if found := [source for source in kept.memo.sources if not source.number]:
            await announce_sources(change, step, found)
            withhold(found)
        task = change.steps[step.parent].record.agent.task
        if not step.record.lineage.reused:
            change.spend(step, result.model, result.usage)
            if result.HasField("judge_usage"):
                change.spend(step, task.agent.judge_model, result.judge_usage)
        for source_hash in operand_hashes(result.answer.evidence):  # so that a deletion finds the run
            change.entries.put(Entry(ORIGINS, source_hash, step.number, 0, b""))
        change.state.needs_check = True
        announce_recovery(change, step)
        is_unchecked = task.agent.strict and not result.answer.HasField("evidence")
        finished = StepFinished(
            text="" if is_unchecked else result.text,
            reasoning=result.reasoning,
            usage=step.record.usage,
            is_answer=is_answer,
        )
        for event in (*deepcopy(list(result.events)), RunEvent(step_finished=finished)):
            change.emit(step, event)
        await self.flow.finish(change, step, Outcome())

    async def _model_failed(
        self, failure: StepFailure, was_on_fallback: bool, change: Change, step: Step
    ) -> None:
        if failure.HasField("unjudged"):
            step.record.model.unjudged.CopyFrom(failure.unjudged)
        if failure.HasField("usage"):
            change.spend(step, failure.model, failure.usage)
        if failure.exhausted:
            error = spent_workflow_budget(change, step) or ResourceExhausted(failure.error)
            await self.went_wrong(change, step, error)
        elif failure.HasField("small_window"):
            change.emit(step, RunEvent(step_failed=StepFailed(error=failure.error, will_retry=True)))
            _narrow_window(change, step, failure)
            change.move(step, READY)
        elif final_error := retry(self.flow.outages, change, step, failure, was_on_fallback=was_on_fallback):
            await self.went_wrong(change, step, final_error)


def _narrow_window(change: Change, step: Step, failure: StepFailure) -> None:
    """The window holds for the rest of the agent's work, with all its sub-tasks."""
    task, found = lead_of(change, change.steps[step.parent]).task, failure.small_window
    if not task.HasField("small_window"):
        message = f"The prompt is shortened to {found.tokens:,} tokens, because {failure.error}."
        change.emit(step, RunEvent(notice=Notice(code="prompt_refitted", message=message)))
    if not 0 < task.small_window.tokens <= found.tokens:
        task.small_window.CopyFrom(found)


async def _ask(approval: Approval, change: Change, step: Step) -> None:
    end_outage(step)
    ask(change, step, approval)


async def _number_attached(sources: Sequence[Source], change: Change, step: Step) -> None:
    await announce_sources(change, step, sources)
    change.steps[step.parent].record.agent.attached.extend(
        Source(number=source.number, source_hash=source.source_hash) for source in sources
    )


def _add_run_context(task: Task, change: Change, agent: Step) -> None:
    """Replace what a sub-task has copied from the task that set it."""
    del task.filters[:]
    task.filters.extend(filters_at(change, agent))
    del task.attached[:]
    task.attached.extend(agent.record.agent.attached)
    task.start_time.CopyFrom(agent.record.start_time)
    task.time_zone = change.run.time_zone


async def _request(seen: Change, step: Step) -> TakeStepRequest:
    parent = seen.steps[step.parent]
    agent, lead = parent.record.agent, lead_of(seen, parent)
    request = TakeStepRequest(
        task=agent.task,
        attempt=step.attempt,
        optional_helpers=optional_helpers(seen, step),
        unjudged=step.record.model.unjudged if step.record.model.HasField("unjudged") else None,
        declined_tools=[
            each.tool for each in step.record.approvals if each.status == APPROVAL_STATUS_REJECTED
        ],
    )
    add_budgets(request, seen, step)
    _add_run_context(request.task, seen, parent)
    request.task.on_fallback |= lead.task.on_fallback
    request.task.ClearField("small_window")
    if lead.task.HasField("small_window"):
        request.task.small_window.CopyFrom(lead.task.small_window)
    is_first = step.number == parent.number + 1
    for part in [] if is_first else (await seen.steps.parts(parent, since=agent.first_round))[:-1]:
        if part.kind == step.kind:
            request.rounds.append(Round(step=part.number, result=part.record.model.result))
            request.rounds[-1].result.ClearField("reasoning")  # the memo has it, if the model needs it back
        else:
            request.rounds[-1].outcomes.append(part.record.outcome)
            request.rounds[-1].outcomes[-1].text = part.record.outcome.text[:MOST_THAT_A_MODEL_GETS]
    return request
