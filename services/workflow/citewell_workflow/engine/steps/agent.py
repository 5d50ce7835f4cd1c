"""An agent at work: a model step, then the jobs that it asks for, and so on until it answers."""

from citewell.v1.runs_pb2 import (
    SPEAKER_USER,
    STEP_STATUS_FAILED,
    STEP_STATUS_RUNNING,
    STEP_STATUS_SUCCEEDED,
    RunEvent,
    StepStatus,
)
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK, APPROVAL_POLICY_REVIEW
from citewell_common.internal.v1.calls_pb2 import Call, CallContext, Outcome, ReviewCallRequest
from citewell_common.internal.v1.journal_pb2 import AgentRecord, ModelRecord, StepRecord, ToolRecord
from citewell_common.internal.v1.steps_pb2 import Job, StepResult, Task
from citewell_common.resources.table import name_key
from citewell_common.sources import withhold
from citewell_workflow.engine.core.flow import StepKind
from citewell_workflow.engine.core.governed_tools import hold_to_sign_off
from citewell_workflow.engine.steps.repeats import link_repeat
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.filters import filters_at
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.uses import uses_of
from citewell_workflow.tables import DELEGATED, FAILED, QUEUED

_IN_DOUBT = "An earlier call to it got no answer, and may have taken effect."


class AgentKind(StepKind):
    async def start(self, change: Change, step: Step) -> None:
        change.move(step, DELEGATED)
        step.record.agent.seconds_before = change.seconds_spent
        if step.record.agent.task.agent.name:
            calls = uses_of(change, step).calls
            calls.update({tool: calls[tool] for tool in map(name_key, step.record.agent.task.agent.tools)})
        _report(change, step, STEP_STATUS_RUNNING)
        await self._next_round(change, step)

    async def part_ended(self, change: Change, step: Step, part: Step) -> None:
        agent, result = step.record.agent, part.record.model.result
        if part.record.outcome.failed and part.record.effect.began:
            lead_of(change, step).in_doubt.append(part.record.tool.call.function.offer.name)
        if part.number < agent.last_round:
            return
        if part.number > agent.last_round:
            await self._go_on(change, step)
        elif part.status == FAILED:
            _report(change, step, STEP_STATUS_FAILED)
            step.record.error_status = part.record.error_status
            await self.flow.finish(change, step, part.record.outcome)
        elif result.HasField("answer"):
            await self._answer(change, step, result)
        else:
            agent.first_round = result.forget_before or agent.first_round
            agent.jobs_at_once = result.jobs_at_once
            for job in result.jobs:
                _add(change, step, job)
            await self._go_on(change, step)

    def describe(self, step: Step, shown: ShownStep) -> None:
        task = step.record.agent.task
        shown.name, shown.input = task.agent.name, task.investigation.title or task.question

    async def _next_round(self, change: Change, step: Step) -> None:
        model_step = change.add(step, StepRecord(model=ModelRecord()))
        step.record.agent.last_round = model_step.number
        await self.flow.start(change, model_step)

    async def _go_on(self, change: Change, step: Step) -> None:
        agent = step.record.agent
        jobs = {job.number: job for job in await change.steps.parts(step, since=agent.last_round + 1)}
        for job in jobs.values():
            under_way = sum(each.is_open and each.status != QUEUED for each in jobs.values())
            original = jobs.get(job.record.tool.repeats)
            if (
                job.status == QUEUED
                and under_way < agent.jobs_at_once
                and not (original and original.is_open)
            ):
                await self.flow.start(change, job)
        if not any(job.is_open for job in jobs.values()):
            await self._next_round(change, step)

    async def _answer(self, change: Change, step: Step, result: StepResult) -> None:
        answer = result.answer
        if not step.parent:
            change.run.citations.extend(answer.citations)
        withhold(answer.citations)
        _report(change, step, STEP_STATUS_SUCCEEDED)
        value = answer.value if answer.HasField("value") else None
        evidence = answer.evidence if answer.HasField("evidence") else None
        outcome = Outcome(
            text=result.text, value=value, sources=answer.sources, limit=answer.limit, evidence=evidence
        )
        await self.flow.finish(change, step, outcome)


def _add(change: Change, step: Step, job: Job) -> None:
    if job.HasField("subtask"):
        change.add(step, StepRecord(agent=AgentRecord(task=job.subtask)))
        return
    hold_to_sign_off(change, step, job.call.function)
    added = change.add(step, StepRecord(tool=_tool_record(job.call, step.record.agent.task)))
    agent, lead, tool = step.record.agent, lead_of(change, step), added.record.tool
    tool.context.filters.extend(filters_at(change, step))
    tool.context.time_zone = change.run.time_zone
    function = tool.call.function
    link_repeat(added, agent, lead)
    tool.doubt = tool.call.doubt
    if function.offer.name in lead.in_doubt:
        function.approval, tool.doubt = APPROVAL_POLICY_ASK, _IN_DOUBT


def lead_of(change: Change, step: Step) -> AgentRecord:
    """The agent itself, or for a sub-task the one that set it."""
    is_subtask = step.record.agent.task.HasField("investigation")
    return (change.steps[step.parent] if is_subtask else step).record.agent


def _tool_record(call: Call, task: Task) -> ToolRecord:
    agent = task.agent
    context = CallContext(
        run_id=task.run_id,
        agent=agent.name,
        collections=agent.collections,
        data_sources=agent.data_sources,
        passages=agent.passages,
        result_room=call.result_room if call.HasField("result_room") else None,
        lender_id=task.lender_id,
        unattended=task.HasField("unattended"),
    )
    if call.function.approval != APPROVAL_POLICY_REVIEW:
        return ToolRecord(call=call, context=context)
    earlier = [said.text for said in task.history.messages if said.speaker == SPEAKER_USER]
    review = ReviewCallRequest(
        model=agent.model,
        on_fallback=task.on_fallback,
        instructions=agent.instructions,
        guards=agent.guards,
        limits=agent.limits,
        requests=[*earlier[-3:], task.question],
    )
    return ToolRecord(call=call, context=context, review=review)


def _report(change: Change, step: Step, status: StepStatus.ValueType) -> None:
    if step.record.agent.task.HasField("investigation"):
        progress = RunEvent(research_progress=step.record.agent.task.investigation)
        progress.research_progress.status = status
        change.emit(step, progress)
