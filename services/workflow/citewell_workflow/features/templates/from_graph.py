"""A workflow's run as a template: the nodes that it reached, with its inputs as the defaults."""

from copy import deepcopy

from citewell.v1.fields_pb2 import FIELD_TYPE_FILE
from citewell.v1.nodes_pb2 import Edge, EndNode, Node
from citewell.v1.workflows_pb2 import Workflow
from citewell.values import packed, unpacked
from citewell_common.resources.changes import only
from citewell_workflow.features.runs.past import Past
from citewell_workflow.features.templates.parameters import fresh, parameter


def template_of_graph(past: Past, graph: Workflow) -> Workflow:
    """An exit that leads to none of them gets an end of its own, so no condition or approval is lost."""
    reached = {step.record.node.id for step in past.parts[1]}
    template: Workflow = only(graph, ["max_steps", "max_parallel", "budget"])
    template.nodes.extend(deepcopy(node) for node in graph.nodes if node.id in reached)
    template.edges.extend(edge for edge in graph.edges if {edge.source, edge.target} <= reached)
    exits = dict.fromkeys((edge.source, edge.exit) for edge in graph.edges if edge.source in reached)
    kept = {(edge.source, edge.exit) for edge in template.edges}
    for source, name in (each for each in exits if each not in kept and each[1] != "error"):
        end = EndNode(output=f"This case is not handled: {source} gave {name or 'no result'}.")
        stop = Node(id=fresh(f"{source[:50]}-unhandled", {node.id for node in template.nodes}), end=end)
        template.nodes.append(stop)
        template.edges.append(Edge(source=source, exit=name, target=stop.id))
    given = unpacked(past.first_step("").graph.inputs)
    for start in (node.start for node in template.nodes if node.HasField("start")):
        if not start.inputs:
            start.inputs.extend(parameter(name, value) for name, value in given.items())
        for field in start.inputs:
            if given.get(field.name) is not None and field.type != FIELD_TYPE_FILE:
                field.default.CopyFrom(packed(given[field.name]))
    for node in template.nodes:
        node.ClearField("position")
    return template
