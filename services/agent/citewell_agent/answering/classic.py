"""The classic mode: search once, then answer from what was found."""

from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate

from citewell.errors import FailedPrecondition
from citewell.v1.runs_pb2 import RunEvent, Sources, Usage
from citewell.v1.search_pb2 import SearchRequest, SearchResponse
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.concluding import as_answer, ask_for_answer
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.findings import sources_so_far
from citewell_agent.answering.guards import WRAP_UP_AT
from citewell_agent.answering.opening import opening_of
from citewell_agent.answering.prompt import HOW_TO_CITE, instructions, joined, presented
from citewell_agent.answering.queries import phrasings_for
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.answering.verdicts import held_to_account
from citewell_agent.attachments import Attachments
from citewell_agent.citing.finding import DEFAULT_PASSAGES, as_query, degraded
from citewell_agent.citing.snapshots import Snapshots, as_sources
from citewell_agent.evidence.check import check
from citewell_common.internal.v1.retrieval_pb2 import SearchReadableRequest
from citewell_common.internal.v1.steps_pb2 import Answer, Memo, StepResult
from citewell_common.models.chat import Prompt
from citewell_common.rpc.stubs import RetrievalStub
from citewell_common.sources import hashes_in, restore, withhold

_FROM_SOURCES = f"""\
Answer from the numbered sources that come with the question, in the language of the question. \
{HOW_TO_CITE}"""
# A small model heeds only what it has read last.
_REMINDER = "End each statement with its source's number in square brackets, as in [1]."


@dataclass(frozen=True)
class ClassicMode:
    retrieval: RetrievalStub
    snapshots: Snapshots
    attachments: Attachments

    async def take(self, step: Step) -> StepResult:
        task = step.task
        if not task.in_workflow:
            sources = await self._find(step, numbered=True)
            step.outbox.add(RunEvent(sources=Sources(sources=sources)))
        elif task.sources:
            sources = await self._given(step)
        elif task.agent.collections and not step.rounds:  # the workflow service has to number them first
            return StepResult(memo=Memo(sources=await self._find(step, numbered=False)), usage=step.usage)
        else:
            sources = list((await sources_so_far(step, self.snapshots)).values())
        if not (await step.model).provider:
            return _quoting(step, sources)
        must_refit = task.HasField("small_window")
        opening = await opening_of(step, self.attachments, whole_history=not must_refit, is_only_prompt=True)
        if must_refit:
            used = opening.tokens + tokens_in(instructions(task, _FROM_SOURCES) + task.question)
            sources = _best_that_fit(sources, int(WRAP_UP_AT * await step.window()) - used)
        if task.agent.collections or task.sources:
            shown = joined(map(presented, sources)) or "The search found no sources."
            prompt = Prompt(
                instructions(task, _FROM_SOURCES),
                opening.then(shown, f"Question: {task.question}", _REMINDER * bool(sources)),
            )
        else:
            prompt = Prompt(instructions(task), opening.then(task.question))
        return await as_answer(step, await ask_for_answer(step, prompt), sources)

    async def _given(self, step: Step) -> list[Source]:
        """Return the sources that a workflow gave the task, as far as the caller may still read them."""
        sources = deepcopy(list(step.task.sources))
        await self.snapshots.keep(step.caller, [source for source in sources if source.text])
        withhold(sources)
        restore(sources, await self.snapshots.open(step.caller, hashes_in([sources])))
        return sources

    async def _find(self, step: Step, *, numbered: bool) -> list[Source]:
        found = await self._search(step)
        sources = as_sources(found.hits)
        for number, source in enumerate(sources, 1):
            source.number = number * numbered
        step.outbox.hold_for(self.snapshots.keep(step.caller, sources))  # while the model thinks
        if found.degraded:
            step.outbox.add(RunEvent(notice=degraded(found)))
        return sources

    async def _search(self, step: Step) -> SearchResponse:
        agent = step.task.agent
        if not agent.collections:
            return SearchResponse()
        search = SearchRequest(
            collections=agent.collections,
            query=as_query(step.task.question),
            phrasings=await phrasings_for(step),
            limit=agent.passages or DEFAULT_PASSAGES,
            deduplicate=True,
        )
        return await self.retrieval.SearchReadable(
            SearchReadableRequest(search=search), metadata=step.caller.credentials
        )


def _best_that_fit(sources: list[Source], room: int) -> list[Source]:
    """Return the first sources that fit, and always one: the model must not be told that none was found."""
    totals = accumulate(tokens_in(presented(source)) for source in sources)
    return sources[: max(1, sum(1 for total in totals if total <= room))]


def _quoting(step: Step, sources: list[Source]) -> StepResult:
    if step.task.in_workflow and not step.task.agent.collections:
        raise FailedPrecondition("it needs a model; name one, or add one with `default: true`")
    if step.task.agent.HasField("output_schema") or step.task.attachments:
        raise FailedPrecondition("attachments and output_schema need a model; add one with `default: true`")
    text, citations = quoted_answer(step.task.question, sources)
    step.say(text)
    answer = Answer(citations=citations, evidence=check(text, sources, step.task.question))
    return held_to_account(step, StepResult(text=text, usage=Usage(), answer=answer), text)
