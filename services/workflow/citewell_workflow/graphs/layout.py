"""Says for each node of a graph what it has to wait for.

A node stands behind a door, which opens once each edge into it has been taken or no longer can be. A cycle
is a strongly connected component, and has a door of its own. Without the edges back to its head it is a graph
again, and those edges lead to one more door, which opens for the next round once the present one is over.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

import networkx

from citewell.errors import InvalidArgument

BEGIN = -1  # stands before the first nodes
_MAX_NESTED_CYCLES = 200


@dataclass(frozen=True)
class Link:
    """An edge between nodes that go by their places in the list."""

    source: int
    exit: str
    target: int


@dataclass(eq=False)
class Door:
    """Sets of doors are the bits of a number."""

    bit: int
    node: int | None = None
    feeders: dict[int, int] = field(default_factory=dict)  # by link: the doors whose work may yet take it
    behind: int = 0  # the doors whose work must be over
    begins_round: bool = False
    offshoots: int = 0  # for a round: the nodes outside that the last may have set going, and that must rest


@dataclass(frozen=True)
class Cycle:
    members: frozenset[int]
    back_links: frozenset[int]
    again: Door


class Layout:
    def __init__(self, node_count: int, links: Sequence[Link]) -> None:
        self.links = links
        self.cycles: list[Cycle] = []
        self.door_of: dict[int, Door] = {}
        self.ways: list[list[Door]] = [[] for _ in links]  # the doors that each link leads through
        self.leaving: dict[tuple[int, str], list[int]] = defaultdict(list)
        for number, link in enumerate(links):
            self.leaving[link.source, link.exit].append(number)
        self.graph = self._graph([BEGIN, *range(node_count)], range(len(links)))
        self.distance = networkx.single_source_shortest_path_length(self.graph, BEGIN)
        self._doors = 0
        first = self.leaving[BEGIN, ""]
        self._lay_out(range(node_count), [each for each in range(len(links)) if each not in first], first, 0)
        for cycle in self.cycles:
            around = (each for each in self.cycles if each.members >= cycle.members)
            back = [(links[link].source, links[link].target) for each in around for link in each.back_links]
            onward = networkx.restricted_view(self.graph, [], back)
            after = {node for layer in networkx.bfs_layers(onward, list(cycle.members)) for node in layer}
            cycle.again.offshoots = sum(self.door_of[node].bit for node in after - cycle.members)

    def _graph(self, nodes: Sequence[int], links: Sequence[int]) -> "networkx.DiGraph[int]":
        graph: networkx.DiGraph[int] = networkx.DiGraph()
        graph.add_nodes_from(nodes)
        graph.add_edges_from((self.links[each].source, self.links[each].target) for each in links)
        return graph

    def _lay_out(self, nodes: Sequence[int], links: list[int], entering: list[int], depth: int) -> int:
        """Gives all the doors that it made."""
        if depth > _MAX_NESTED_CYCLES:
            raise InvalidArgument(f"cycles are nested more than {_MAX_NESTED_CYCLES} deep")
        blocks = networkx.condensation(self._graph(nodes, links))
        block_of = blocks.graph["mapping"]
        inner: dict[int, list[int]] = defaultdict(list)
        incoming: dict[int, dict[int, int | None]] = defaultdict(
            dict
        )  # by link, the block that it comes from
        for link in entering:
            incoming[block_of[self.links[link].target]][link] = None
        for link in links:
            source, target = block_of[self.links[link].source], block_of[self.links[link].target]
            if source == target:
                inner[target].append(link)
            else:
                incoming[target][link] = source
        up_to: dict[int | None, int] = {None: 0}
        for block in networkx.topological_sort(blocks):
            members = sorted(blocks.nodes[block]["members"])
            door = self._door({link: up_to[source] for link, source in incoming[block].items()})
            if inner[block]:
                door.behind = self._lay_out_cycle(members, inner[block], list(door.feeders), depth)
            else:
                [door.node] = members
                self.door_of[members[0]] = door
            up_to[block] = reduce(or_, door.feeders.values(), door.bit | door.behind)
        return reduce(or_, up_to.values())

    def _lay_out_cycle(self, members: list[int], links: list[int], entering: list[int], depth: int) -> int:
        head = min(members, key=lambda node: self.distance.get(node, len(self.links)))
        back = [link for link in links if self.links[link].target == head]
        again = self._door(dict.fromkeys(back, 0))
        again.begins_round = True
        self.cycles.append(Cycle(frozenset(members), frozenset(back), again))
        forward = [link for link in links if self.links[link].target != head]
        again.behind = self._lay_out(members, forward, [*entering, *back], depth + 1)
        return again.behind | again.bit

    def _door(self, feeders: dict[int, int]) -> Door:
        door = Door(1 << self._doors, feeders=feeders)
        self._doors += 1
        for link in feeders:
            self.ways[link].append(door)
        return door
