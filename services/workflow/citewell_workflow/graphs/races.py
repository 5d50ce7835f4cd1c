"""Finds nodes that write the same key from branches that run side by side."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache, reduce
from operator import or_

import networkx

from citewell_workflow.graphs.layout import Layout

_FORK = -2


def races(layout: Layout, writers: Mapping[str, Collection[int]]) -> Iterator[tuple[str, int, int]]:
    """A key and two writers. They race if separate paths lead to them, and none from one to the other."""
    contested = {key: sorted(nodes) for key, nodes in writers.items() if len(nodes) > 1}

    @cache
    def within_a_round(back_links: frozenset[int]) -> tuple["networkx.DiGraph[int]", dict[int, int]]:
        graph = layout.graph.copy()
        graph.remove_edges_from((layout.links[each].source, layout.links[each].target) for each in back_links)
        return graph, _reach(graph)

    found: set[tuple[str, int]] = set()
    for (fork, _), links in layout.leaving.items():
        if len(links) < 2 or not contested:
            continue
        back = frozenset(
            link for cycle in layout.cycles if fork in cycle.members for link in cycle.back_links
        )
        graph, reach = within_a_round(back)
        branch_of = _branches(graph, [layout.links[link].target for link in links if link not in back])
        for key, nodes in contested.items():
            earlier: dict[int, list[int]] = defaultdict(list)
            for node in (node for node in nodes if node in branch_of):
                others = (
                    other for branch, some in earlier.items() if branch != branch_of[node] for other in some
                )
                rival = next((each for each in others if not _in_order(reach, node, each)), None)
                if rival is not None and (key, node) not in found:
                    found.add((key, node))
                    yield key, rival, node
                earlier[branch_of[node]].append(node)


def _in_order(reach: Mapping[int, int], one: int, other: int) -> bool:
    return bool(reach[one] >> other & 1 or reach[other] >> one & 1)


def _reach(graph: "networkx.DiGraph[int]") -> dict[int, int]:
    """For each node, those that it leads to, as bits."""
    blocks = networkx.condensation(graph)
    reach: dict[int, int] = {}
    for block in reversed(list(networkx.topological_sort(blocks))):
        own = sum(1 << node for node in blocks.nodes[block]["members"] if node >= 0)
        reach[block] = reduce(or_, (reach[after] for after in blocks.successors(block)), own)
    return {node: reach[block] for node, block in blocks.graph["mapping"].items()}


def _branches(graph: "networkx.DiGraph[int]", firsts: list[int]) -> dict[int, int]:
    """For each node after a fork, the earliest that lies on every path to it."""
    graph.add_node(_FORK)
    graph.add_edges_from((_FORK, first) for first in firsts)
    dominators = networkx.immediate_dominators(graph, _FORK)
    branch_of: dict[int, int] = {}
    for _, node in networkx.bfs_edges(graph, _FORK):
        branch_of[node] = branch_of.get(dominators[node], node)
    graph.remove_node(_FORK)
    return branch_of
