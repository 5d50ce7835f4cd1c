"""The classic mode: search once, then answer from what was found."""

import asyncio
from collections.abc import AsyncGenerator

import grpc

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import SPEAKER_USER, Notice, Sources, TextDelta, Usage
from citewell.v1.search_pb2 import SearchRequest, SearchResponse
from citewell_agent.answering import prompt
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.writing import Writing
from citewell_agent.citing.quotes import citations_in
from citewell_agent.citing.snapshots import Snapshots, as_source
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import OpenModelRequest
from citewell_common.internal.v1.retrieval_pb2 import SearchReadableRequest
from citewell_common.internal.v1.retrieval_pb2_grpc import RetrievalServiceStub
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult, StepUpdate, Task

_DEFAULT_PASSAGES = 6
_QUERY_CHARACTERS = 1000  # about what the embedder takes in

_DEGRADED = Notice(
    code="search_degraded", message="An index was down, so the answer may miss better sources."
)
_CUT_SHORT = Notice(
    code="answer_cut_short", message="The model stopped early, at a length limit or a filter."
)


class ClassicMode:
    def __init__(self, identity: Identity, retrieval: grpc.aio.Channel, snapshots: Snapshots) -> None:
        self._identity = identity
        self._retrieval = RetrievalServiceStub(retrieval)
        self._snapshots = snapshots

    async def take_step(self, caller: Caller, task: Task) -> AsyncGenerator[StepUpdate, None]:
        found, model = await asyncio.gather(self._search(caller, task), self._model(caller, task))
        sources = [as_source(hit, number) for number, hit in enumerate(found.hits, 1)]
        announcements = [StepUpdate(notice=_DEGRADED)] if found.degraded else []
        announcements.append(StepUpdate(sources=Sources(sources=sources)))
        if model is None:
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

    async def _search(self, caller: Caller, task: Task) -> SearchResponse:
        if not task.agent.collections:
            return SearchResponse()
        # A follow-up such as "and for part-timers?" leaves its subject in the question before it.
        asked = [
            said.text for said in task.history.messages if said.speaker == SPEAKER_USER and said.text.strip()
        ]
        search = SearchRequest(
            collections=task.agent.collections,
            query=_as_query(task.question),
            phrasings=[_as_query(f"{previous} {task.question}") for previous in asked[-1:]],
            limit=task.agent.passages or _DEFAULT_PASSAGES,
        )
        return await self._retrieval.SearchReadable(
            SearchReadableRequest(search=search), metadata=caller.credentials
        )

    async def _model(self, caller: Caller, task: Task) -> Model | None:
        request = OpenModelRequest(workspace_id=str(caller.workspace), name=task.agent.model)
        reply = await self._identity.stub.OpenModel(request, metadata=self._identity.service_credentials)
        return reply.model if reply.HasField("model") else None


def _as_query(question: str) -> str:
    """People put the point before or after a long text that they paste."""
    text, half = " ".join(question.split()), _QUERY_CHARACTERS // 2
    return text if len(text) <= _QUERY_CHARACTERS else f"{text[:half]} {text[-half:]}"
