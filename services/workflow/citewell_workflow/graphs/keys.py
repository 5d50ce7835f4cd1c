"""The keys of the state that a node reads and writes. `None` stands for any key."""

from collections.abc import Set

from citewell.v1.nodes_pb2 import Node
from citewell.v1.options_pb2 import HOLDS_STATE_KEY
from citewell_workflow.graphs.texts import texts_in


def keys_read(node: Node) -> frozenset[str] | None:
    """Return the keys that the node's own formulas read, without those of its body."""
    keys: frozenset[str] = frozenset()
    for formula in filter(None, (text.formula() for text in texts_in(node))):
        if formula.reads is None:
            return None
        keys |= formula.reads
    return keys


def keys_written(node: Node) -> set[str]:
    """Return the keys that the node writes in the body that it is in, whose state a loop's body shares."""
    own = {text.value for text in texts_in(node) if text.holds == HOLDS_STATE_KEY}
    return own.union(*map(keys_written, node.loop.nodes))


def overlap(some: Set[str] | None, others: Set[str] | None) -> bool:
    """Say whether the two may have a key in common."""
    if some is None:
        return others is None or bool(others)
    if others is None:
        return bool(some)
    return not some.isdisjoint(others)
