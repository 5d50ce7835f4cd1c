"""Where a node's exit leads."""

from collections import deque

import networkx

from citewell.v1.nodes_pb2 import Node
from citewell_workflow.graphs.plan import Body


def targets_of(body: Body, node_id: str, exit_name: str) -> list[int]:
    """Return the places that the exit's edges lead to."""
    links = body.layout.leaving.get((body.place_of[node_id], exit_name), ())
    return [body.layout.links[link].target for link in links]


def graph_after(body: Body, node: Node, exit_name: str) -> "networkx.DiGraph[int]":
    """Return the places that can be reached from the exit without passing the node again, nearest first."""
    layout = body.layout
    origin = body.place_of[node.id]
    firsts = targets_of(body, node.id, exit_name)
    after: networkx.DiGraph[int] = networkx.DiGraph()
    after.add_nodes_from(place for place in firsts if place != origin)
    queue = deque(after)
    while queue:
        place = queue.popleft()
        for target in layout.graph.successors(place):
            if target == origin:
                continue
            if target not in after:
                queue.append(target)
            after.add_edge(place, target)
    return after
