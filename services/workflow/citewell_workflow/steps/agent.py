"""An agent at work: a model step, then the jobs that it asks for, and so on until it answers."""

from citewell.v1.runs_pb2 import (
    STEP_STATUS_FAILED,
    STEP_STATUS_RUNNING,
    STEP_STATUS_SUCCEEDED,
    RunEvent,
    StepStatus,
)
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.journal_pb2 import AgentRecord, ModelRecord, StepRecord, ToolRecord
from citewell_common.internal.v1.steps_pb2 import Job, StepResult
from citewell_common.sources import withhold
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.steps.kinds import StepKind
from citewell_workflow.tables import FAILED, QUEUED, RUNNING


class AgentKind(StepKind):
    async def start(self, change: Change, step: Step) -> None:
        change.move(step, RUNNING)
        _report(change, step, STEP_STATUS_RUNNING)
        await self._next_round(change, step)

    async def part_ended(self, change: Change, step: Step, part: Step) -> None:
        agent, result = step.record.agent, part.record.model.result
        if part.number != agent.last_round:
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
        """A job may end as it starts and so come back here, which is why each turn looks afresh."""
        agent = step.record.agent
        this_round = agent.last_round
        jobs = {job.number: job for job in await change.parts(step, since=this_round + 1)}
        for job in jobs.values():
            under_way = sum(each.is_open and each.status != QUEUED for each in jobs.values())
            original = jobs.get(job.record.tool.repeats)
            if (
                job.status == QUEUED
                and under_way < agent.jobs_at_once
                and not (original and original.is_open)
            ):
                await self.flow.start(change, job)
        if agent.last_round == this_round and not any(job.is_open for job in jobs.values()):
            await self._next_round(change, step)

    async def _answer(self, change: Change, step: Step, result: StepResult) -> None:
        answer = result.answer
        if not step.parent:
            change.run.citations.extend(answer.citations)
            if answer.HasField("value"):
                change.run.structured_output.CopyFrom(answer.value)
        withhold(answer.citations)
        _report(change, step, STEP_STATUS_SUCCEEDED)
        await self.flow.finish(
            change, step, Outcome(text=result.text, sources=answer.sources, limit=answer.limit)
        )


def _add(change: Change, step: Step, job: Job) -> None:
    if job.HasField("subtask"):
        change.add(step, StepRecord(agent=AgentRecord(task=job.subtask)))
        return
    added = change.add(step, StepRecord(tool=ToolRecord(call=job.call)))
    first = step.record.agent.calls.setdefault(job.call.fingerprint, added.number)
    if first != added.number:
        added.record.tool.repeats = first


def _report(change: Change, step: Step, status: StepStatus.ValueType) -> None:
    if step.record.agent.task.HasField("investigation"):
        progress = RunEvent(research_progress=step.record.agent.task.investigation)
        progress.research_progress.status = status
        change.emit(step, progress)
