"""The classic mode: search once, then answer from what was found."""

from copy import deepcopy
from dataclasses import dataclass

from citewell.errors import FailedPrecondition
from citewell.v1.runs_pb2 import RunEvent, Sources, Usage
from citewell.v1.search_pb2 import SearchRequest
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.answering.concluding import as_answer, ask_for_answer
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.findings import sources_so_far
from citewell_agent.answering.guards import WRAP_UP_AT
from citewell_agent.answering.opening import opening_of
from citewell_agent.answering.prompt import HOW_TO_CITE, instructions
from citewell_agent.answering.queries import phrasings_for
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.answering.verdicts import held_to_account
from citewell_agent.attachments import Attachments
from citewell_agent.citing.finding import as_query
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.builder import ContextBuilder, sources_left_out
from citewell_agent.context.presentation import present_sources
from citewell_agent.context.selection import first_that_fit
from citewell_agent.evidence.check import check
from citewell_common.internal.v1.steps_pb2 import Answer, Memo, StepResult
from citewell_common.models.chat import Prompt
from citewell_common.sources import hashes_in, restore, withhold

_FROM_SOURCES = f"""\
Answer from the numbered sources that come with the question, in the language of the question. \
{HOW_TO_CITE}"""
# A small model heeds only what it has read last.
_REMINDER = "End each statement with its source's number in square brackets, as in [1]."
_NO_SOURCES = "The search found no sources."
_SHARE_IN_A_CHAT = 0.5  # of the window, where earlier turns and files need room too


@dataclass(frozen=True)
class ClassicMode:
    contexts: ContextBuilder
    snapshots: Snapshots
    attachments: Attachments

    async def take(self, step: Step) -> StepResult:
        task = step.task
        if not task.in_workflow:
            sources = await self._find(step)
            for number, source in enumerate(sources, 1):
                source.number = number
            step.outbox.add(RunEvent(sources=Sources(sources=sources)))
        elif task.agent.collections and not task.sources and not step.rounds:
            # The workflow service has to number them first.
            return StepResult(memo=Memo(sources=await self._find(step)), usage=step.usage)
        else:
            sources = await self._from_workflow(step)
        if not (await step.model).provider:
            return _quoting(step, sources)
        prompt = await self._prompt(step, sources)
        return await as_answer(step, await ask_for_answer(step, prompt), sources)

    async def _find(self, step: Step) -> list[Source]:
        agent = step.task.agent
        if not agent.collections:
            return []
        search = SearchRequest(
            collections=agent.collections,
            query=as_query(step.task.question),
            phrasings=await phrasings_for(step),
            filters=step.task.filters,
            limit=agent.passages or None,
        )
        context = await self.contexts.build(step.caller, search, await _budget(step))
        # They are stored while the model thinks.
        step.outbox.hold_for(self.snapshots.keep(step.caller, context.sources))
        for notice in context.notices:
            step.outbox.add(RunEvent(notice=notice))
        return context.sources

    async def _from_workflow(self, step: Step) -> list[Source]:
        """Return the sources that a workflow has numbered, as far as they fit."""
        if step.task.sources:
            sources = await self._given(step)
        else:
            sources = list((await sources_so_far(step, self.snapshots)).values())
        # A result, such as the order that is to be judged, matters more than the last passages of a search.
        results_first = sorted(sources, key=lambda source: source.kind == SOURCE_KIND_PASSAGE)
        shown = first_that_fit(results_first, (await _budget(step)).room_only())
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

    async def _prompt(self, step: Step, sources: list[Source]) -> Prompt:
        task = step.task
        if task.agent.collections or task.sources:
            how = instructions(task, _FROM_SOURCES)
            request = [present_sources(sources) or _NO_SOURCES, f"Question: {task.question}"]
            request += [_REMINDER] if sources else []
        else:
            how = instructions(task)
            request = [task.question]
        tokens = sum(map(tokens_in, [how, *request]))
        opening = await opening_of(step, self.attachments, rest_of_only_prompt=tokens)
        return Prompt(how, opening.then(*request))


async def _budget(step: Step) -> ContextBudget:
    task = step.task
    if not (window := await step.known_window()):
        return ContextBudget()
    share = _SHARE_IN_A_CHAT if task.attachments or task.history.messages else WRAP_UP_AT
    fixed_tokens = tokens_in(instructions(task, _FROM_SOURCES, _REMINDER, task.question))
    return ContextBudget(room=int(share * window) - fixed_tokens)


def _quoting(step: Step, sources: list[Source]) -> StepResult:
    if step.task.in_workflow and not step.task.agent.collections:
        raise FailedPrecondition("it needs a model; name one, or add one with `default: true`")
    if step.task.agent.HasField("output_schema") or step.task.attachments:
        raise FailedPrecondition("attachments and output_schema need a model; add one with `default: true`")
    text, citations = quoted_answer(step.task.question, sources)
    step.say(text)
    answer = Answer(citations=citations, evidence=check(text, sources, step.task.question))
    return held_to_account(step, StepResult(text=text, usage=Usage(), answer=answer), text)
