"""The governance check. It covers an agent or workflow, and all that it pins."""

from collections.abc import Iterator, Mapping
from functools import cache

import networkx

from citewell.v1.agents_pb2 import AGENT_MODE_WORKFLOW
from citewell.v1.nodes_pb2 import Node
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK
from citewell.v1.versions_pb2 import UnaskedTool
from citewell.v1.workflows_pb2 import Finding
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.steps_pb2 import DescribeToolsRequest, ToolTrust
from citewell_common.resources.table import name_key
from citewell_common.rpc.stubs import StepStub
from citewell_workflow.graphs.model_text import ModelText
from citewell_workflow.graphs.plan import OWN_WORKFLOW, Body, Plan, granted, kind_of, spec_of

_MODEL_FIELDS = {"model": "name", "classify": "model", "report": "model"}
_MOST_FINDINGS = 200


async def governance_findings(agents: StepStub, caller: Caller, plan: Plan) -> list[Finding]:
    """They have no severity yet."""
    plans = plan.with_all_it_pins()
    names = {tool for each in plans if each.agent for tool in each.agent.tools}
    described = await agents.DescribeTools(DescribeToolsRequest(names=names), metadata=caller.credentials)
    findings = [
        *_Check(described.tools).within(plan),
        *_unchecked_output(plan),
        *_missing_budget(plan, plans),
    ]
    return findings[:_MOST_FINDINGS]


async def unasked_tools(agents: StepStub, caller: Caller, plan: Plan) -> list[UnaskedTool]:
    plans = plan.with_all_it_pins()
    of_nodes = (node.tool.name for each in plans for node in each.nodes.values() if node.HasField("tool"))
    names = {
        name_key(name)
        for name in (*of_nodes, *(tool for each in plans if each.agent for tool in each.agent.tools))
    }
    described = await agents.DescribeTools(DescribeToolsRequest(names=names), metadata=caller.credentials)
    return [
        UnaskedTool(name=name, approval=tool.approval)
        for name, tool in sorted(described.tools.items())
        if tool.approval != APPROVAL_POLICY_ASK and not tool.built_in
    ]


class _Check:
    def __init__(self, tools: Mapping[str, ToolTrust]) -> None:
        self._tools = tools
        # Several nodes may name the same workflow.
        self.within = cache(lambda plan: list(self._within(plan))[:_MOST_FINDINGS])

    def _within(self, plan: Plan) -> Iterator[Finding]:
        if plan.agent:
            yield from self._of_agent(plan, None)
        for body in plan.bodies.values():
            for node in body.nodes:
                yield from _rejection(body, node)
                if (field := _MODEL_FIELDS.get(kind_of(node))) and not getattr(spec_of(node), field):
                    yield _default_model(node.id, "it")
                if node.id in plan.children:
                    yield from self._of_child(plan, node.id, node)

    def _of_child(self, parent: Plan, key: str, node: Node | None) -> Iterator[Finding]:
        child, place = parent.children[key], node.id if node else None
        if not parent.program.children[key].release.version:
            message = f"{child} has no published version to pin, so a copy of its draft stands in"
            yield Finding(
                code="unpinned_reference", node=place, message=message, mend=f"Publish {child} first."
            )
        if child.agent:
            yield from self._of_agent(child, node)
            return
        for finding in self.within(child):
            message = f"in {child}{f', node {finding.node!r}' * bool(finding.node)}: {finding.message}"
            yield Finding(code=finding.code, node=place, message=message, mend=finding.mend)

    def _of_agent(self, plan: Plan, node: Node | None) -> Iterator[Finding]:
        agent, place = plan.program.agent.agent, node.id if node else None
        if not agent.model and ((node and node.agent.mode) or agent.mode) != AGENT_MODE_WORKFLOW:
            yield _default_model(place, str(plan))
        for name in granted(agent, node):
            tool = self._tools.get(name)
            if tool and not tool.read_only and tool.approval != APPROVAL_POLICY_ASK:
                mend = (
                    "Set the tool's approval to ask, declare it read_only if it is, or "
                    "take it from the agent."
                )
                yield Finding(
                    code="unapproved_write",
                    node=place,
                    message=f"{plan} can call {name!r}, which may write, with no person's approval",
                    mend="Take it from the agent." if tool.built_in else mend,
                )
        for key in plan.children:
            yield from self._of_child(plan, key, node)


def _default_model(node: str | None, who: str) -> Finding:
    message = f"{who} uses whichever model is the default"
    return Finding(code="unpinned_reference", node=node, message=message, mend="Name a model.")


def _rejection(body: Body, node: Node) -> Iterator[Finding]:
    if kind_of(node) not in ("approval", "form"):
        return
    layout = body.layout
    nexts = [
        layout.links[link].target for link in layout.leaving.get((body.place_of[node.id], "rejected"), ())
    ]
    reached = (
        (place for layer in networkx.bfs_layers(layout.graph, nexts) for place in layer) if nexts else ()
    )
    # A body's branches may stop anywhere.
    if not any(
        body.nodes[each].HasField("end") or (body.within and not layout.graph[each]) for each in reached
    ):
        mend = "Add an edge from its exit `rejected` that leads to an end node."
        yield Finding(
            code="rejection_without_end", node=node.id, message="a rejection has no path to an end", mend=mend
        )


def _unchecked_output(plan: Plan) -> Iterator[Finding]:
    model_text = ModelText()
    if not plan.agent:
        for output, origin in model_text.in_output_of(plan).items():
            source = "its own text" if origin == output else f"the text of node {origin!r}"
            yield Finding(
                code="unchecked_output",
                node=output,
                message=(
                    f"{source} comes from a model, and reaches the output even if the evidence check fails"
                ),
                mend="Have a report node, or an agent or model node with `strict: true`, write it.",
            )
    elif model_text.is_in_answer_of(plan):
        is_flow = plan.agent.mode == AGENT_MODE_WORKFLOW
        yield Finding(
            code="unchecked_output",
            message="its answers are shown even if the evidence check fails",
            mend=f"Mend that in {plan.children[OWN_WORKFLOW]}." if is_flow else "Set `strict: true`.",
        )


def _missing_budget(plan: Plan, plans: list[Plan]) -> Iterator[Finding]:
    """A workflow's budget covers all that it calls. One in money holds only while its models have prices."""
    if plan.agent and plan.agent.mode != AGENT_MODE_WORKFLOW:
        if not plan.agent.limits.max_tokens:
            mend = "Set limits.max_tokens."
            yield Finding(code="missing_budget", message="it has no budget of tokens", mend=mend)
        return
    graph = plan.children[OWN_WORKFLOW] if plan.agent else plan
    spenders = (
        node for each in plans for node in each.nodes.values() if kind_of(node) in ("agent", *_MODEL_FIELDS)
    )
    if (spender := next(spenders, None)) and not graph.workflow.budget.max_tokens:
        yield Finding(
            code="missing_budget",
            node=spender.id if plan.nodes.get(spender.id) is spender else None,
            message=f"a model is called, and {graph} has no budget of tokens",
            mend="Set the workflow's budget.max_tokens.",
        )
