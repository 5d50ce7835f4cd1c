"""The order in which to apply resources, so that each comes after those that it names."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from citewell.kinds import KINDS, kind_of
from citewell.v1.nodes_pb2 import Node


def in_order_of_applying(resources: Iterable[Any]) -> list[Any]:
    ordered = sorted(resources, key=lambda resource: KINDS.index(kind_of(resource)))
    places = {(type(resource), resource.name.casefold()): place for place, resource in enumerate(ordered)}
    after = {
        place: [
            places[key]
            for name in _own_kind_named(resource)
            if (key := (type(resource), name.casefold())) in places
        ]
        for place, resource in enumerate(ordered)
    }
    with suppress(CycleError):  # the server says what is wrong
        ordered = [ordered[place] for place in TopologicalSorter(after).static_order()]
    return sorted(ordered, key=lambda resource: KINDS.index(kind_of(resource)))


def _own_kind_named(resource: Any) -> list[str]:
    return [getattr(resource, "fallback", ""), *_children(getattr(resource, "nodes", ()))]


def _children(nodes: Iterable[Node]) -> Iterator[str]:
    for node in nodes:
        yield node.workflow.name
        yield from _children([*node.map.nodes, *node.loop.nodes])
