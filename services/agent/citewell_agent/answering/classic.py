"""The classic mode: search once, then answer from what was found, with SQL if that has a spreadsheet."""

from dataclasses import dataclass

from citewell_agent.answering.classic_prompt import classic_instructions, classic_request
from citewell_agent.answering.concluding import as_answer, ask_for_answer
from citewell_agent.answering.gathering import SourceGatherer
from citewell_agent.answering.opening import opening_of
from citewell_agent.answering.queries import Queries, subject_reminder
from citewell_agent.answering.querying import Querying, SheetContext
from citewell_agent.answering.quoting import answer_by_quoting
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.whole.subject import NOTHING_READ, Reading
from citewell_common.internal.v1.steps_pb2 import Memo, StepResult
from citewell_common.models.chat import Prompt
from citewell_common.models.failures import ToolsRefused

_QUERY_UNAVAILABLE = (
    "The model can't call tools, so it saw only some of a spreadsheet's rows. Totals may be incomplete."
)


@dataclass(frozen=True)
class ClassicMode:
    queries: Queries
    gatherer: SourceGatherer
    querying: Querying

    async def take(self, step: Step, reading: Reading = NOTHING_READ) -> StepResult:
        """`reading` has the documents that the question wants whole."""
        inquiry = await self.queries.analyze(step)
        if _workflow_must_number_sources(step):
            context = await self.gatherer.find(step, inquiry, reading)
            return StepResult(memo=Memo(sources=context.sources), usage=step.usage)

        context = await self.gatherer.gather_numbered(step, inquiry, reading)
        if not (await step.model).provider:
            return await answer_by_quoting(step, context, inquiry)
        reminder = subject_reminder(step, inquiry)
        if context.description and not _needs_enforced_schema(step):
            return await self._answer_with_sql(step, context, reminder)
        return await self._answer_without_tools(step, context, reminder)

    async def _answer_with_sql(self, step: Step, context: SheetContext, reminder: str) -> StepResult:
        caution = context.caution(can_query=True)
        request = classic_request(step.task, context.sources, context.description, caution, reminder)
        try:
            return await self.querying.take_step(step, context, classic_instructions(step.task), request)
        except ToolsRefused:
            if caution:
                step.outbox.notify("query_unavailable", _QUERY_UNAVAILABLE)
            return await self._answer_without_tools(step, context, reminder)

    async def _answer_without_tools(self, step: Step, context: SheetContext, reminder: str) -> StepResult:
        query_results = await self.querying.results(step)
        sources = [*context.sources, *query_results]
        caution = "" if query_results else context.caution(can_query=False)
        instructions = classic_instructions(step.task)
        request = classic_request(step.task, sources, caution, reminder)
        tokens = sum(map(tokens_in, [instructions, *request]))
        opening = await opening_of(step, rest_of_only_prompt=tokens)
        reply = await ask_for_answer(step, Prompt(instructions, opening.then(*request)))
        return await as_answer(step, reply, [*opening.sources, *sources])


def _workflow_must_number_sources(step: Step) -> bool:
    """In a workflow, the first step only searches, since all the nodes share one numbering of sources."""
    task = step.task
    return bool(task.in_workflow and task.agent.collections and not task.sources and not step.rounds)


def _needs_enforced_schema(step: Step) -> bool:
    """Say whether an answer has missed its schema. Many providers enforce one only if there are no tools."""
    return any(each.result.memo.complaint and not each.result.memo.draft for each in step.rounds[-1:])
