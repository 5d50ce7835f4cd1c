"""What is published, as the gateway shows it to those who run it."""

from dataclasses import dataclass
from functools import partial

from citewell import AsyncClient
from citewell.kinds import Kind
from citewell.v1.agents_pb2 import Agent, ListAgentsRequest
from citewell.v1.workflows_pb2 import Workflow
from citewell.values import packed
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.catalog_pb2 import (
    GetLiveAgentRequest,
    ListPublishedRequest,
    ListPublishedResponse,
    ShowLiveAgentsRequest,
    ShowLiveAgentsResponse,
)
from citewell_common.resources.changes import only
from citewell_common.resources.table import name_key, of_kind, resources
from citewell_common.rpc.stubs import AgentStub
from citewell_workflow.features.planning.pinning import Pinning
from citewell_workflow.features.workflows.store import Workflows
from citewell_workflow.graphs.fields import schema_of
from citewell_workflow.tables import versions

_NOT_VERSIONED = ["readers", "editors", "owner", "create_time", "update_time", "etag"]


@dataclass(frozen=True)
class Catalog:
    pinning: Pinning
    workflows: Workflows
    agents: AgentStub

    async def list_published(self, caller: Caller, request: ListPublishedRequest) -> ListPublishedResponse:
        usable = of_kind(Kind(Workflow), caller.workspace).where(self.workflows.visible_to(caller))
        is_usable = versions.c.resource_id.in_(
            usable.with_only_columns(resources.c.id)
        ) | versions.c.agent_key.in_(await self._agent_keys(caller))
        reply = ListPublishedResponse()
        for row in await self.pinning.targets.live_versions(caller, is_usable):
            plan = await self.pinning.programs.plan(str(row.program_id))
            if plan.agent:
                reply.published.add(agent=plan.name, description=plan.agent.description)
            else:
                inputs = packed(schema_of(plan.inputs))
                reply.published.add(workflow=plan.name, description=plan.workflow.description, inputs=inputs)
        return reply

    async def get_live_agent(self, caller: Caller, request: GetLiveAgentRequest) -> Agent:
        chosen = await self.pinning.choose(caller, await self.pinning.targets.agent(caller, request.name))
        agent: Agent = chosen.plan.program.agent.agent
        return agent

    async def show_live_agents(
        self, caller: Caller, request: ShowLiveAgentsRequest
    ) -> ShowLiveAgentsResponse:
        by_key = {name_key(agent.name): agent for agent in request.agents}
        for row in await self.pinning.targets.live_versions(caller, versions.c.agent_key.in_(by_key)):
            agent = by_key[row.agent_key]
            is_of_deleted_namesake = row.published.create_time.ToDatetime() < agent.create_time.ToDatetime()
            if not (is_of_deleted_namesake or await self._may_edit(caller, agent)):
                plan = await self.pinning.programs.plan(str(row.program_id))
                not_versioned = only(agent, _NOT_VERSIONED)
                agent.CopyFrom(plan.program.agent.agent)
                agent.MergeFrom(not_versioned)
                agent.effective_mode = agent.mode  # a version holds the mode that it runs in
        return ShowLiveAgentsResponse(agents=request.agents)

    async def _may_edit(self, caller: Caller, agent: Agent) -> bool:
        if caller.is_admin or agent.owner == caller.name:
            return True
        editors = await self.pinning.targets.identity.resolve(caller, agent.editors, skip_unknown=True)
        return not set(editors.ids_by_name.values()).isdisjoint(map(str, caller.subjects))

    async def _agent_keys(self, caller: Caller) -> list[str]:
        list_agents = partial(self.agents.ListAgents, metadata=caller.credentials)
        pages = AsyncClient.pages(list_agents, ListAgentsRequest(page_size=500))
        return [name_key(agent.name) async for page in pages for agent in page.agents]
