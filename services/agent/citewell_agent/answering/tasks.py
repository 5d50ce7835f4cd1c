"""Checks a request, and fixes what its run will do."""

from dataclasses import dataclass
from uuid import UUID

from citewell.errors import InvalidArgument
from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC, AGENT_MODE_WORKFLOW, Agent
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.values import unpacked
from citewell_agent.agents import Agents
from citewell_agent.attachments import Attachments
from citewell_agent.conversations.store import Conversations
from citewell_agent.tools.offers import Offers
from citewell_common.auth.caller import Caller
from citewell_common.conversations import conversation_in
from citewell_common.database.connection import Row
from citewell_common.internal.v1.retrieval_pb2 import CheckReadableRequest
from citewell_common.internal.v1.steps_pb2 import (
    FindAgentRequest,
    FoundAgent,
    PinnedAgent,
    PlanTaskRequest,
    Task,
)
from citewell_common.resources.table import may_edit, name_key
from citewell_common.rpc.stubs import RetrievalStub
from citewell_common.schemas import validator_for


@dataclass(frozen=True)
class Tasks:
    agents: Agents
    conversations: Conversations
    attachments: Attachments
    retrieval: RetrievalStub
    offers: Offers

    async def plan(self, caller: Caller, request: PlanTaskRequest) -> Task:
        asked = request.request
        if not asked.question.strip():
            raise InvalidArgument("question is blank")
        task = Task(run_id=request.run_id, question=asked.question, in_workflow=bool(request.lender_id))
        await self._choose_agent(caller, request, task)
        _override(asked, task)
        for each in dict.fromkeys(asked.attachments):
            task.attachments.append((await self.attachments.find(caller, each)).id)
        if asked.HasField("history"):
            task.history.CopyFrom(asked.history)
        elif named := conversation_in(caller, asked):
            if asked.conversation_key:
                await self.conversations.start(caller, task, UUID(named))
            conversation, history = await self.conversations.resume(caller, named, task)
            task.MergeFrom(Task(conversation_id=str(conversation), history=history))
        else:
            task.conversation_id = str(await self.conversations.start(caller, task))
        if used := [
            *task.attachments,
            *(each for said in task.history.messages for each in said.attachments),
        ]:
            await self.attachments.note_use(caller, used)
        return task

    async def find(self, caller: Caller, request: FindAgentRequest) -> FoundAgent:
        row = await self.agents.find_lent(caller, request.name, request.lender_id)
        return FoundAgent(
            draft=await self._draft(caller, row), owner_id=str(row.owner_id), may_edit=may_edit(caller, row)
        )

    async def _draft(self, caller: Caller, row: Row) -> PinnedAgent:
        agent = self.agents.definition_of(row)
        return PinnedAgent(
            id=str(row.id), agent=agent, workflows=await self.offers.workflows_for(caller, agent)
        )

    async def _choose_agent(self, caller: Caller, request: PlanTaskRequest, task: Task) -> None:
        if (asked := request.request).agent:
            row = await self.agents.find_lent(caller, asked.agent, request.lender_id)
            chosen = request.pinned if request.pinned.id == str(row.id) else await self._draft(caller, row)
            task.MergeFrom(
                Task(
                    agent=chosen.agent,
                    agent_id=chosen.id,
                    workflows=chosen.workflows,
                    lender_id=str(row.owner_id),
                )
            )
        else:
            await self.retrieval.CheckReadable(
                CheckReadableRequest(collections=asked.collections), metadata=caller.credentials
            )
            task.agent.CopyFrom(Agent(mode=AGENT_MODE_CLASSIC, collections=asked.collections))


def _override(asked: CreateRunRequest, task: Task) -> None:
    task.agent.mode = asked.mode or task.agent.mode
    if task.agent.mode == AGENT_MODE_WORKFLOW and not task.agent.workflow:
        raise InvalidArgument("the mode workflow is for an agent that has one")
    if task.agent.mode == AGENT_MODE_WORKFLOW and (task.agent.strict or task.agent.guards):
        raise InvalidArgument("the mode workflow would pass by the agent's strict check or its guards")
    if asked.HasField("output_schema"):
        validator_for(unpacked(asked.output_schema, "output_schema"), "output_schema")
        task.agent.output_schema.CopyFrom(asked.output_schema)
    if asked.HasField("unattended"):
        its_tools = set(map(name_key, task.agent.tools))
        unknown = [name for name in asked.unattended.tools if name_key(name) not in its_tools]
        if unknown and not (task.in_workflow or task.agent.workflow):  # there, other nodes may use them
            raise InvalidArgument(
                f"unattended.tools has {unknown[0][:100]!r}, which is not one of the agent's tools"
            )
        task.unattended.CopyFrom(asked.unattended)
