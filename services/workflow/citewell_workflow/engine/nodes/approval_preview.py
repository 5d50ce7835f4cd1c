"""Works out, when a sign-off is asked for, the requests that the nodes after it are going to make."""

from dataclasses import dataclass, field
from itertools import islice

import networkx

from citewell.errors import CitewellError
from citewell.v1.approvals_pb2 import CoveredCall
from citewell.v1.nodes_pb2 import Node
from citewell_common.text import STORED_CHARACTERS
from citewell_workflow.engine.nodes.http import Http
from citewell_workflow.engine.nodes.tool import Tool, as_covered_call
from citewell_workflow.engine.sign_offs.clearance import request_hash
from citewell_workflow.engine.visits.types import Effect
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.formulas.templates import template
from citewell_workflow.graphs.keys import keys_read, keys_written, overlap
from citewell_workflow.graphs.paths import graph_after
from citewell_workflow.graphs.plan import kind_of, spec_of

_CALLING: dict[str, Effect] = {"http": Http(), "tool": Tool()}  # type: ignore[type-arg]
_MOST_CALLS = 20  # more than an approver would read; the rest keep their tools' own policies


@dataclass
class Preview:
    hashes: dict[str, str] = field(default_factory=dict)  # of the requests, by node
    calls: list[CoveredCall] = field(default_factory=list)  # those that the approvers are shown


async def preview(sign_off: Visit) -> Preview:
    """Return the requests that can be computed from the state as it is now.

    An `http` node's request is not shown. The node has no policy to waive, and its URL may hold a secret.
    """
    nodes = sign_off.body.nodes
    after = graph_after(sign_off.body, sign_off.node, "approved")
    calling = (place for place in after if kind_of(nodes[place]) in _CALLING)
    result = Preview()
    for place in islice(calling, _MOST_CALLS):
        node = nodes[place]
        between = [sign_off.node, *(nodes[each] for each in networkx.ancestors(after, place))]
        if _is_computed_by(between, node):
            continue
        try:
            request = await _CALLING[kind_of(node)].request(sign_off, spec_of(node))
        except CitewellError:
            continue  # it reads a key that is not there yet, or it will fail in its own turn
        result.hashes[node.id] = request_hash(request)
        if node.HasField("tool") and _is_about(sign_off.node, node):
            call = as_covered_call(node, request)
            if len(call.arguments.text) <= STORED_CHARACTERS:
                result.calls.append(call)
    return result


def _is_computed_by(between: list[Node], node: Node) -> bool:
    """Say whether the node's request is still to be computed. A form may leave a value as it is."""
    written = {key for each in between if not each.HasField("form") for key in keys_written(each)}
    return overlap(keys_read(node), written)


def _is_about(sign_off: Node, node: Node) -> bool:
    """Say whether the prompt and the arguments share a key of the state, or both are fixed text."""
    in_prompt = template(sign_off.approval.prompt).reads
    in_arguments = keys_read(node)
    return overlap(in_prompt, in_arguments) or in_prompt == in_arguments == frozenset()
