"""Where a node's exit leads."""

from collections import deque
from collections.abc import Container

import networkx

from citewell.v1.nodes_pb2 import Node
from citewell_workflow.graphs.plan import Body, kind_of


def graph_after(
    body: Body, node: Node, exit_name: str, stop_at: Container[str] = ()
) -> "networkx.DiGraph[int]":
    """Return the places that can be reached from the exit without passing the node again, nearest first.

    A node whose kind is in `stop_at` is included, but its edges are not followed.
    """
    layout = body.layout
    origin = body.place_of[node.id]
    firsts = [layout.links[link].target for link in layout.leaving.get((origin, exit_name), ())]
    after: networkx.DiGraph[int] = networkx.DiGraph()
    after.add_nodes_from(place for place in firsts if place != origin)
    queue = deque(after)
    while queue:
        place = queue.popleft()
        if kind_of(body.nodes[place]) in stop_at:
            continue
        for target in layout.graph.successors(place):
            if target == origin:
                continue
            if target not in after:
                queue.append(target)
            after.add_edge(place, target)
    return after
