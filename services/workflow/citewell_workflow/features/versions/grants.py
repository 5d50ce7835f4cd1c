"""Compares the tools that a draft grants with those that its runs have called."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from google.protobuf.field_mask_pb2 import FieldMask

from citewell.errors import FailedPrecondition
from citewell.v1.agents_pb2 import Agent, UpdateAgentRequest
from citewell.v1.grants_pb2 import GetGrantReportRequest, Grant, GrantReport, NarrowGrantsRequest, ToolUse
from citewell.v1.nodes_pb2 import ToolGrant
from citewell.v1.workflows_pb2 import UpdateWorkflowRequest
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import scoped
from citewell_common.internal.v1.journal_pb2 import Uses
from citewell_common.resources.etags import etag_of
from citewell_common.resources.table import name_key
from citewell_common.rpc.stubs import AgentStub
from citewell_workflow.features.planning.pinning import Pinning
from citewell_workflow.features.planning.targets import Target
from citewell_workflow.features.workflows.store import Workflows
from citewell_workflow.graphs.plan import Plan, granted, nodes_of
from citewell_workflow.tables import IS_PRESENT, runs

_RUNS = 100


@dataclass(frozen=True)
class Grants:
    database: Database
    pinning: Pinning
    workflows: Workflows
    agents: AgentStub

    async def get_grant_report(self, caller: Caller, request: GetGrantReportRequest) -> GrantReport:
        return await self._report(caller, await self.pinning.targets.editable(caller, request))

    async def narrow_grants(self, caller: Caller, request: NarrowGrantsRequest) -> GrantReport:
        target = await self.pinning.targets.editable(caller, request)
        if not (report := await self._report(caller, target)).run_count:
            raise FailedPrecondition(f"{target} has no finished runs to go by")
        used = {
            grant.node: [each.tool for each in grant.tools if not each.unused]
            for grant in report.grants
            if grant.agent and any(each.unused for each in grant.tools)
        }
        if used and target.agent:
            narrowed = UpdateAgentRequest(
                agent=Agent(name=target.name, tools=used[""]), update_mask=FieldMask(paths=["tools"])
            )
            await self.agents.UpdateAgent(narrowed, metadata=caller.credentials)
        elif used:
            await self._narrow_nodes(caller, target, used)
        return await self._report(caller, await self.pinning.targets.editable(caller, request))

    async def _narrow_nodes(self, caller: Caller, target: Target, used: dict[str, list[str]]) -> None:
        row = await self.workflows.find(caller, target.name)
        workflow = self.workflows.spec_of(row)
        for node in (node for node in nodes_of(workflow) if node.id in used and node.HasField("agent")):
            node.agent.grant.CopyFrom(ToolGrant(tools=used[node.id]))
        request = UpdateWorkflowRequest(
            workflow=workflow, update_mask=FieldMask(paths=["nodes"]), etag=etag_of(row)
        )
        await self.workflows.update(caller, request)

    async def _report(self, caller: Caller, target: Target) -> GrantReport:
        key = name_key(target.name)
        its_own = runs.c.agent_keys.contains([key]) if target.agent else runs.c.workflow_key == key
        query = scoped(runs, caller).where(
            its_own, IS_PRESENT, runs.c.end_time.is_not(None), runs.c.evaluation_id.is_(None)
        )
        rows = await self.database.all(
            query.with_only_columns(runs.c.state).order_by(runs.c.end_time.desc()).limit(_RUNS)
        )
        history = [row.state.uses for row in rows]
        if target.agent:
            grants = [_grant("", target.name, target.agent.agent.tools, history)]
        else:
            grants = list(_of_nodes(await self.pinning.as_published(caller, target), history))
        return GrantReport(run_count=len(rows), grants=[each for each in grants if each.tools])


def _of_nodes(plan: Plan, history: Sequence[Iterable[Uses]]) -> Iterator[Grant]:
    for node in plan.nodes.values():
        if node.HasField("tool"):
            yield _grant(node.id, "", [node.tool.name], history)
        elif node.HasField("agent") and (agent := plan.children[node.id].agent):
            yield _grant(node.id, agent.name, granted(agent, node), history)


def _grant(node: str, agent: str, tools: Iterable[str], history: Sequence[Iterable[Uses]]) -> Grant:
    grant, calls = Grant(node=node or None, agent=agent or None), Counter[str]()
    for run in history:
        its_own = [each for each in run if each.agent == name_key(agent) and node in ("", each.node)]
        grant.run_count += bool(its_own)
        for each in its_own:
            calls.update(dict(each.calls))
    grant.tools.extend(
        ToolUse(tool=tool, calls=calls[name_key(tool)], unused=calls.get(name_key(tool)) == 0)
        for tool in tools
    )
    return grant
