from collections.abc import AsyncIterator
from contextlib import aclosing
from uuid import UUID

import grpc
from google.protobuf.empty_pb2 import Empty

from citewell.errors import InvalidArgument
from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC, Agent
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell_agent.agents import Agents
from citewell_agent.answering.classic import ClassicMode
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.conversations.store import Conversations
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.retrieval_pb2 import CheckReadableRequest
from citewell_common.internal.v1.retrieval_pb2_grpc import RetrievalServiceStub
from citewell_common.internal.v1.steps_pb2 import (
    AbandonTaskRequest,
    OpenSourcesRequest,
    OpenSourcesResponse,
    PlanTaskRequest,
    StepFailure,
    StepUpdate,
    TakeStepRequest,
    Task,
)
from citewell_common.models.failures import ModelFailure


class StepService:
    def __init__(
        self,
        agents: Agents,
        conversations: Conversations,
        snapshots: Snapshots,
        classic: ClassicMode,
        retrieval: grpc.aio.Channel,
    ) -> None:
        self._agents = agents
        self._conversations = conversations
        self._snapshots = snapshots
        self._modes = {AGENT_MODE_CLASSIC: classic}
        self._retrieval = RetrievalServiceStub(retrieval)

    async def plan_task(self, caller: Caller, request: PlanTaskRequest) -> Task:
        asked = request.request
        if not asked.question.strip():
            raise InvalidArgument("question is blank")
        task = Task(
            run_id=request.run_id, agent=await self._agent_for(caller, asked), question=asked.question
        )
        if asked.HasField("history"):
            task.history.CopyFrom(asked.history)
        elif asked.conversation_id:
            conversation, history = await self._conversations.resume(caller, asked.conversation_id, task)
            task.MergeFrom(Task(conversation_id=str(conversation), history=history))
        else:
            task.conversation_id = str(await self._conversations.start(caller, task))
        return task

    async def take_step(self, caller: Caller, request: TakeStepRequest) -> AsyncIterator[StepUpdate]:
        task = request.task
        try:
            async with aclosing(self._modes[task.agent.mode].take_step(caller, task)) as updates:
                async for update in updates:
                    if task.conversation_id and update.result.HasField("answer"):
                        await self._conversations.record_answer(caller, task, request.attempt, update.result)
                    yield update
        except ModelFailure as error:
            failure = StepFailure(
                error=str(error), retryable=error.retryable, retry_after_seconds=error.retry_after
            )
            yield StepUpdate(failure=failure)

    async def abandon_task(self, caller: Caller, request: AbandonTaskRequest) -> Empty:
        await self._conversations.abandon(caller, UUID(request.run_id))
        return Empty()

    async def open_sources(self, caller: Caller, request: OpenSourcesRequest) -> OpenSourcesResponse:
        return OpenSourcesResponse(sources=await self._snapshots.open(caller, list(request.source_hashes)))

    async def _agent_for(self, caller: Caller, request: CreateRunRequest) -> Agent:
        if request.agent:
            return self._agents.spec_of(await self._agents.find(caller, request.agent))
        check = CheckReadableRequest(collections=request.collections)
        await self._retrieval.CheckReadable(check, metadata=caller.credentials)
        return Agent(mode=AGENT_MODE_CLASSIC, collections=request.collections)
