"""The classic mode: search once, then answer from what was found, with SQL if that has a spreadsheet."""

from copy import deepcopy
from dataclasses import dataclass

from citewell.errors import FailedPrecondition
from citewell.v1.runs_pb2 import RunEvent, Sources, Usage
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.answering.concluding import as_answer, ask_for_answer
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.findings import sources_so_far
from citewell_agent.answering.guards import WRAP_UP_AT
from citewell_agent.answering.opening import opening_of
from citewell_agent.answering.prompt import HOW_TO_CITE, instructions
from citewell_agent.answering.queries import Queries, subject_reminder, untranslated_warning
from citewell_agent.answering.querying import Querying, SheetContext, has_journaled_sources
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.answering.verdicts import held_to_account
from citewell_agent.attachments import Attachments
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.builder import Context, ContextBuilder, context_of, sources_left_out, with_reading
from citewell_agent.context.presentation import present_sources
from citewell_agent.context.selection import first_that_fit
from citewell_agent.evidence.check import check
from citewell_agent.subjects.inquiries import Inquiry
from citewell_agent.whole.subject import NOTHING_READ, Reading
from citewell_common.internal.v1.steps_pb2 import Answer, Memo, StepResult, Task
from citewell_common.models.chat import Prompt
from citewell_common.models.failures import ToolsRefused
from citewell_common.sources import hashes_in, restore, withhold

_FROM_SOURCES = f"""\
Answer from the numbered sources that come with the question, in the language of the question. \
{HOW_TO_CITE}"""
# A small model heeds only what it has read last.
_REMINDER = "End each statement with its source's number in square brackets, as in [1]."
_NO_SOURCES = "The search found no sources."
_QUERY_UNAVAILABLE = (
    "The model can't call tools, so it saw only some of a spreadsheet's rows. Totals may be incomplete."
)
_SHARE_IN_A_CHAT = 0.5  # of the window, where earlier turns and files need room too


@dataclass(frozen=True)
class ClassicMode:
    queries: Queries
    contexts: ContextBuilder
    snapshots: Snapshots
    attachments: Attachments
    querying: Querying

    async def take(self, step: Step, reading: Reading = NOTHING_READ) -> StepResult:
        """`reading` has the documents that the question wants whole."""
        task = step.task
        inquiry = await self.queries.analyze(step)
        if task.in_workflow and task.agent.collections and not task.sources and not step.rounds:
            # The workflow service has to number them first.
            context = await self._with_tables(step, await self._find(step, inquiry, reading))
            return StepResult(memo=Memo(sources=context.sources), usage=step.usage)
        is_numbered = task.in_workflow or has_journaled_sources(step)
        found = None if is_numbered else await self._find(step, inquiry, reading)
        context = await self._context(step, found)
        if not (await step.model).provider:
            return _quoting(step, context, inquiry, found.corrected_query if found else "")
        reminder = subject_reminder(step, inquiry)
        if context.description and not _needs_enforced_schema(step):
            notes = context.description, context.caution(can_query=True), reminder
            request = _request(task, context.sources, *notes)
            try:
                return await self.querying.take_step(step, context, _instructions(task), request)
            except ToolsRefused:
                if context.caution(can_query=False):
                    step.outbox.notify("query_unavailable", _QUERY_UNAVAILABLE)
        return await self._answer_without_tools(step, context, reminder)

    async def _context(self, step: Step, found: Context | None) -> SheetContext:
        """Return the sources of this step's search or else an earlier one's, with the tables among them."""
        if not found:
            sources = await self._from_workflow(step)
            return await self.querying.add_tables(step, sources, (await budget_for(step)).room_only())
        context = await self._with_tables(step, found)
        for number, source in enumerate(context.sources, 1):
            source.number = number
        step.outbox.add(RunEvent(sources=Sources(sources=context.sources)))
        return context

    async def _with_tables(self, step: Step, found: Context) -> SheetContext:
        budget = await budget_for(step)
        if not (step.task.agent.passages or found.has_whole_documents):
            return await self.querying.add_tables(step, found.sources, budget)
        context = await self.querying.add_tables(step, found.sources, budget.room_only())
        for notice in sources_left_out(shown=len(context.sources), wanted=len(found.sources)):
            step.outbox.add(RunEvent(notice=notice))
        return context

    async def _find(self, step: Step, inquiry: Inquiry | None, reading: Reading) -> Context:
        if not inquiry:
            return Context(sources=[], hits=[], notices=[])
        if reading.needs_search:
            context = with_reading(reading, await self._search(step, inquiry), await budget_for(step))
        else:
            context = context_of(reading)
        # They are stored while the model thinks.
        step.outbox.hold_for(self.snapshots.keep(step.caller, context.sources))
        for notice in context.notices:
            step.outbox.add(RunEvent(notice=notice))
        return context

    async def _search(self, step: Step, inquiry: Inquiry) -> Context:
        search = await self.queries.search_for(step, inquiry)
        return await self.contexts.search(step.caller, search, await budget_for(step))

    async def _from_workflow(self, step: Step) -> list[Source]:
        """Return the sources that a workflow has numbered, as far as they fit."""
        if step.task.sources:
            sources = await self._given(step)
        else:
            found = await sources_so_far(step, self.snapshots)
            sources = [source for source in found.values() if source.kind == SOURCE_KIND_PASSAGE]
        # A result, such as the order that is to be judged, matters more than the last passages of a search.
        results_first = sorted(sources, key=lambda source: source.kind == SOURCE_KIND_PASSAGE)
        shown = first_that_fit(results_first, (await budget_for(step)).room_only())
        for notice in sources_left_out(shown=len(shown), wanted=len(sources)):
            step.outbox.add(RunEvent(notice=notice))
        return shown

    async def _given(self, step: Step) -> list[Source]:
        """Return the sources that a workflow gave the task, as far as the caller may still read them."""
        sources = deepcopy(list(step.task.sources))
        await self.snapshots.keep(step.caller, [source for source in sources if source.text])
        withhold(sources)
        restore(sources, await self.snapshots.open(step.caller, hashes_in([sources])))
        return sources

    async def _answer_without_tools(self, step: Step, context: SheetContext, reminder: str) -> StepResult:
        results = await self.querying.results(step)
        sources = [*context.sources, *results]
        how = _instructions(step.task)
        request = _request(step.task, sources, "" if results else context.caution(can_query=False), reminder)
        tokens = sum(map(tokens_in, [how, *request]))
        opening = await opening_of(step, self.attachments, rest_of_only_prompt=tokens)
        reply = await ask_for_answer(step, Prompt(how, opening.then(*request)))
        return await as_answer(step, reply, sources)


def _instructions(task: Task) -> str:
    return instructions(task, _FROM_SOURCES if task.agent.collections or task.sources else "")


def _request(task: Task, sources: list[Source], *notes: str) -> list[str]:
    if not (task.agent.collections or task.sources):
        return [task.question]
    shown = present_sources(sources) or _NO_SOURCES
    return [shown, *notes, f"Question: {task.question}", _REMINDER if sources else ""]


def _needs_enforced_schema(step: Step) -> bool:
    """Say whether an answer has missed its schema. Many providers enforce one only if there are no tools."""
    return any(each.result.memo.complaint and not each.result.memo.draft for each in step.rounds[-1:])


async def budget_for(step: Step) -> ContextBudget:
    task = step.task
    if not (window := await step.known_window()):
        return ContextBudget()
    share = _SHARE_IN_A_CHAT if task.attachments or task.history.messages else WRAP_UP_AT
    fixed_tokens = tokens_in(instructions(task, _FROM_SOURCES, _REMINDER, task.question))
    return ContextBudget(room=int(share * window) - fixed_tokens)


def _quoting(step: Step, context: SheetContext, inquiry: Inquiry | None, corrected_query: str) -> StepResult:
    sources = context.sources
    if step.task.in_workflow and not step.task.agent.collections:
        raise FailedPrecondition("it needs a model; name one, or add one with `default: true`")
    if step.task.agent.HasField("output_schema") or step.task.attachments:
        raise FailedPrecondition("attachments and output_schema need a model; add one with `default: true`")
    if corrected_query:
        step.outbox.notify("typos_corrected", f"Searched for: {corrected_query}")
    subject = inquiry.subject if inquiry else ""
    text, citations = quoted_answer(
        corrected_query or f"{subject} {step.task.question}",
        sources,
        context.tables,
        subject=subject if inquiry and inquiry.interpretation.is_certain else "",
        warning=untranslated_warning(inquiry),
    )
    step.say(text)
    answer = Answer(citations=citations, evidence=check(text, sources, step.task.question))
    return held_to_account(step, StepResult(text=text, usage=Usage(), answer=answer), text)
