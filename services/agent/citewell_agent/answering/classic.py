"""The classic mode: search once, then answer from what was found."""

import asyncio
from collections.abc import AsyncGenerator

import grpc

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import Notice, Sources, TextDelta, Usage
from citewell.v1.search_pb2 import SearchRequest, SearchResponse
from citewell_agent.answering import prompt
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.queries import as_query, follow_up_phrasings, written_phrasings
from citewell_agent.answering.writing import Writing
from citewell_agent.citing.quotes import citations_in
from citewell_agent.citing.snapshots import Snapshots, as_source
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.internal.v1.retrieval_pb2 import SearchReadableRequest
from citewell_common.internal.v1.retrieval_pb2_grpc import RetrievalServiceStub
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult, StepUpdate, Task

_DEFAULT_PASSAGES = 6

_CUT_SHORT = Notice(
    code="answer_cut_short", message="The model stopped early, at a length limit or a filter."
)


class ClassicMode:
    def __init__(self, identity: Identity, retrieval: grpc.aio.Channel, snapshots: Snapshots) -> None:
        self._identity = identity
        self._retrieval = RetrievalServiceStub(retrieval)
        self._snapshots = snapshots

    async def take_step(self, caller: Caller, task: Task) -> AsyncGenerator[StepUpdate, None]:
        found, model = await self._gather(caller, task)
        sources = [as_source(hit, number) for number, hit in enumerate(found.hits, 1)]
        announcements = [StepUpdate(notice=_degraded(found))] if found.degraded else []
        announcements.append(StepUpdate(sources=Sources(sources=sources)))
        if not model.provider:
            await self._snapshots.keep(caller, found.hits)
            text, citations = quoted_answer(task.question, sources)
            for update in [*announcements, StepUpdate(answer_delta=TextDelta(text=text))]:
                yield update
            yield StepUpdate(result=StepResult(text=text, usage=Usage(), answer=Answer(citations=citations)))
            return
        with Writing(model, prompt.instructions(task), prompt.turns(task, sources)) as writing:
            await self._snapshots.keep(caller, found.hits)
            for update in announcements:
                yield update
            async for delta in writing.deltas():
                yield StepUpdate(answer_delta=delta)
            reply = writing.reply()
        if reply.cut_short:
            yield StepUpdate(notice=_CUT_SHORT)
        answer = Answer(citations=citations_in(writing.text, task.question, sources))
        yield StepUpdate(result=StepResult(text=writing.text, usage=reply.usage, answer=answer))

    async def _gather(self, caller: Caller, task: Task) -> tuple[SearchResponse, Model]:
        opening = self._identity.named_model(caller.workspace, task.agent.model)
        if not task.agent.rephrase:
            return await asyncio.gather(self._search(caller, task, follow_up_phrasings(task)), opening)
        model = await opening
        phrasings = (
            await written_phrasings(model, task) if model.provider and task.agent.collections else None
        )
        return await self._search(caller, task, phrasings or follow_up_phrasings(task)), model

    async def _search(self, caller: Caller, task: Task, phrasings: list[str]) -> SearchResponse:
        if not task.agent.collections:
            return SearchResponse()
        search = SearchRequest(
            collections=task.agent.collections,
            query=as_query(task.question),
            phrasings=phrasings,
            limit=task.agent.passages or _DEFAULT_PASSAGES,
            deduplicate=True,
        )
        return await self._retrieval.SearchReadable(
            SearchReadableRequest(search=search), metadata=caller.credentials
        )


def _degraded(found: SearchResponse) -> Notice:
    return Notice(
        code="search_degraded", message=f"The answer may miss better sources: {'; '.join(found.warnings)}."
    )
