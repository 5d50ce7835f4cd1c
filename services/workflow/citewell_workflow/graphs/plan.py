"""A workflow's graph and the bodies in it, ready to be run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from citewell.v1.agents_pb2 import Agent
from citewell.v1.fields_pb2 import Field
from citewell.v1.guards_pb2 import ContentGuard
from citewell.v1.nodes_pb2 import Edge, Node, ReportInput
from citewell.v1.workflows_pb2 import Workflow
from citewell_common.internal.v1.journal_pb2 import Program
from citewell_common.resources.table import name_key
from citewell_workflow.graphs.layout import BEGIN, Layout, Link

OWN_WORKFLOW = ""  # its key among the children of an agent's program
# The fields of a workflow that a version fixes.
DEFINITION = ["name", "description", "nodes", "edges", "max_steps", "max_parallel", "budget"]


def kind_of(node: Node) -> str:
    return node.WhichOneof("kind") or ""


def spec_of(node: Node) -> Any:
    return getattr(node, kind_of(node), None)


@dataclass(frozen=True)
class Body:
    """The workflow's own graph, or that of one of its nodes."""

    nodes: Sequence[Node]
    edges: Sequence[Edge]
    within: tuple[Node, ...] = ()  # outermost first

    @property
    def name(self) -> str:
        return self.within[-1].id if self.within else ""

    @cached_property
    def place_of(self) -> dict[str, int]:
        return {node.id: place for place, node in enumerate(self.nodes)}

    @cached_property
    def layout(self) -> Layout:
        """Edges that lead nowhere are left out."""
        places = self.place_of
        links = [
            Link(places[edge.source], edge.exit, places[edge.target])
            for edge in self.edges
            if edge.source in places and edge.target in places
        ]
        led_to = {link.target for link in links}
        firsts = [place for place, node in enumerate(self.nodes) if node.HasField("start")] or [
            place
            for place, node in enumerate(self.nodes)
            if place not in led_to and not node.HasField("note")
        ]
        return Layout(len(self.nodes), [*links, *(Link(BEGIN, "", first) for first in firsts)])

    def with_inner_ones(self) -> Iterator["Body"]:
        yield self
        for node in self.nodes:
            if hasattr(spec := spec_of(node), "nodes"):
                yield from Body(list(spec.nodes), spec.edges, (*self.within, node)).with_inner_ones()


def bodies_of(workflow: Workflow) -> list[Body]:
    return list(Body(list(workflow.nodes), workflow.edges).with_inner_ones())


def nodes_of(workflow: Workflow) -> list[Node]:
    return [node for body in bodies_of(workflow) for node in body.nodes]


def inputs_of(workflow: Workflow) -> list[Field]:
    return [field for node in workflow.nodes for field in node.start.inputs]


class Plan:
    """A program, with the plans of what it pins. An agent's has a graph with no nodes."""

    def __init__(self, program_id: str, program: Program, children: Mapping[str, "Plan"]) -> None:
        self.id = program_id
        self.program = program
        self.children = children
        self.workflow = program.workflow
        self.agent = program.agent.agent if program.HasField("agent") else None
        self.name = (self.agent or self.workflow).name
        self.inputs = inputs_of(program.workflow)
        self.bodies = {body.name: body for body in bodies_of(program.workflow)}
        self.nodes = {node.id: node for body in self.bodies.values() for node in body.nodes}

    def __str__(self) -> str:
        return f"{'agent' if self.agent else 'workflow'} {self.name!r}"

    @property
    def guards(self) -> list[ContentGuard]:
        """The content guards of its agent, or of its `model` nodes."""
        holders = [self.agent] if self.agent else [node.model for node in self.nodes.values()]
        return [guard for holder in holders for guard in holder.guards]

    def with_all_it_pins(self) -> list["Plan"]:
        found, seen = [self], {self.id}
        for plan in found:
            news = {child.id: child for child in plan.children.values() if child.id not in seen}
            found += news.values()
            seen.update(news)
        return found


def granted(agent: Agent, node: Node | None) -> list[str]:
    """The tools that an agent has in a node."""
    if not (node and node.agent.HasField("grant")):
        return list(agent.tools)
    return [tool for tool in agent.tools if name_key(tool) in map(name_key, node.agent.grant.tools)]


def metric_key(wanted: ReportInput) -> str:
    """Under which a program holds the metric."""
    return f"{wanted.metric}@{wanted.version}"
