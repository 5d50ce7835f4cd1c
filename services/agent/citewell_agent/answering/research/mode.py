"""The research mode: clarify, plan, investigate and report. The stored rounds say which of them is next."""

from copy import deepcopy
from dataclasses import dataclass

from citewell.errors import FailedPrecondition
from citewell.v1.agents_pb2 import AGENT_MODE_AGENTIC
from citewell.v1.evidence_pb2 import VERDICT_WITHHELD
from citewell.v1.runs_pb2 import SPEAKER_SYSTEM, History, PlanItem, RunEvent
from citewell.values import packed, parsed
from citewell_agent.answering import guards
from citewell_agent.answering.concluding import as_answer, ask_for_answer
from citewell_agent.answering.findings import sources_so_far
from citewell_agent.answering.opening import Opening, opening_of
from citewell_agent.answering.prompt import instructions, joined
from citewell_agent.answering.queries import Queries, subject_reminder
from citewell_agent.answering.research.planning import HOW_TO_CLARIFY, HOW_TO_PLAN, plan_of, proposal_in
from citewell_agent.answering.research.report import HOW_TO_REPORT, material, reference_list
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.citing.finding import as_query
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.tools.builtin.catalogue import can_ask
from citewell_agent.tools.builtin.deliberation import ASK_USER
from citewell_agent.tools.builtin.hosted import RUN_PYTHON
from citewell_agent.tools.provenance import provenance_of
from citewell_common.addresses import FETCH_URL
from citewell_common.internal.v1.calls_pb2 import Call
from citewell_common.internal.v1.steps_pb2 import Job, Round, StepResult, Task
from citewell_common.models.chat import Prompt
from citewell_common.resources.table import name_key

_INVESTIGATIONS_AT_ONCE = 3
_STOPPED_EARLY = "The research stopped early, because {}. This report is from what it had found."


@dataclass(frozen=True)
class ResearchMode:
    queries: Queries
    snapshots: Snapshots

    async def take(self, step: Step) -> StepResult:
        opening = await opening_of(step)
        # The parts are agentic, and are told the documents' languages in that mode.
        question = joined([subject_reminder(step, await self.queries.analyze(step)), _clarified(step)])
        for earlier in step.rounds:
            if any(job.HasField("subtask") for job in earlier.result.jobs):
                return await self._report(step, opening, question, earlier)
        return await _plan(step, opening, question)

    async def _report(self, step: Step, opening: Opening, question: str, investigated: Round) -> StepResult:
        sources = await sources_so_far(step, self.snapshots)
        if all(outcome.failed for outcome in investigated.outcomes):
            raise FailedPrecondition(f"every research step failed: {investigated.outcomes[0].text}")
        caveats = _caveats(investigated)
        for code, message in caveats if investigated is step.rounds[-1] else ():
            step.outbox.notify(code, message)
        step.budget.is_wrapping_up = any(outcome.limit for outcome in investigated.outcomes)
        room = int(guards.COMPACT_AT * await step.window())
        shown = material(investigated, sources, max(room - opening.tokens - tokens_in(question), room // 4))
        prompt = Prompt(instructions(step.task, HOW_TO_REPORT), opening.then(shown, f"Question: {question}"))
        reply = await ask_for_answer(step, prompt)
        result = await as_answer(step, reply, [*opening.sources, *sources.values()])
        closing = joined(
            [*(f"*{message}*" for _, message in caveats), reference_list(result.answer.citations)]
        )
        is_shown = result.HasField("answer") and result.answer.evidence.verdict != VERDICT_WITHHELD
        if closing and is_shown and not step.task.agent.HasField("output_schema"):
            step.say(f"\n\n{closing}")
            result.text += f"\n\n{closing}"
        return result


async def _plan(step: Step, opening: Opening, question: str) -> StepResult:
    may_ask = can_ask(step.task) and not step.rounds
    how = instructions(step.task, HOW_TO_PLAN, HOW_TO_CLARIFY * may_ask)
    result = step.result(await step.ask(Prompt(how, opening.then(question))))
    proposal = proposal_in(result.text)
    if proposal.question and may_ask:
        result.jobs.append(
            Job(call=Call(function=ASK_USER.function, arguments=packed({"question": proposal.question}).text))
        )
        result.jobs_at_once = 1
        return result
    plan = proposal.plan
    if not plan.items:
        step.outbox.notify(
            "plan_unusable", "The model gave no usable plan, so the question is looked into directly."
        )
        plan = plan_of([as_query(question)], "simple")
    result.events.append(RunEvent(research_plan=plan))
    given = provenance_of(step, opening.attachment_texts).given
    result.jobs.extend(Job(subtask=_investigation(step.task, question, item, given)) for item in plan.items)
    # A run has one kernel, so steps side by side would overwrite each other's variables.
    runs_code = RUN_PYTHON.name in map(name_key, step.task.agent.tools)
    result.jobs_at_once = 1 if runs_code else _INVESTIGATIONS_AT_ONCE
    return result


def _clarified(step: Step) -> str:
    asked = [
        f"Asked {parsed(job.call.arguments, 'it')['question']!r}, the user replied: {outcome.text}"
        for earlier in step.rounds
        for job, outcome in zip(earlier.result.jobs, earlier.outcomes, strict=True)
        if job.HasField("call")
    ]
    return joined([step.task.question, *asked])


def _investigation(task: Task, question: str, item: PlanItem, given_addresses: set[str]) -> Task:
    part = deepcopy(task)
    part.ClearField("conversation_id")
    part.ClearField("attachments")
    part.in_workflow = False
    part.agent.ClearField("output_schema")
    part.agent.mode, part.question = AGENT_MODE_AGENTIC, question
    part.history.CopyFrom(
        History(messages=[said for said in task.history.messages if said.speaker == SPEAKER_SYSTEM])
    )
    part.investigation.CopyFrom(item)
    part.given_addresses[:] = sorted(given_addresses) if FETCH_URL in map(name_key, task.agent.tools) else []
    return part


def _caveats(investigated: Round) -> list[tuple[str, str]]:
    """Each is a notice, and a line in the report."""
    outcomes = investigated.outcomes
    caveats = [
        ("limit_reached", _STOPPED_EARLY.format(guards.Limit(name)))
        for name in dict.fromkeys(outcome.limit for outcome in outcomes if outcome.limit)
    ]
    if failed := sum(outcome.failed for outcome in outcomes):
        caveats.append(
            (
                "research_step_failed",
                f"{failed} of the {len(outcomes)} research steps failed, so this report may have gaps.",
            )
        )
    return caveats
