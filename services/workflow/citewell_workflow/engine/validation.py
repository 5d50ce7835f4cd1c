"""Finds all that is wrong with a graph, as far as that needs nothing but the graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches

from citewell.errors import InvalidArgument
from citewell.v1.nodes_pb2 import Edge, Node
from citewell.v1.options_pb2 import HOLDS_EXPRESSION, HOLDS_STATE_KEY
from citewell.v1.workflows_pb2 import SEVERITY_ERROR, SEVERITY_WARNING, Finding, Workflow
from citewell_common.rpc.validation import problems_with
from citewell_workflow.engine.nodes.map import item_names
from citewell_workflow.engine.nodes.table import NODE_TYPES
from citewell_workflow.formulas.formula import FormulaError
from citewell_workflow.graphs.keys import keys_written
from citewell_workflow.graphs.plan import Body, bodies_of, inputs_of, kind_of, spec_of
from citewell_workflow.graphs.races import races
from citewell_workflow.graphs.texts import texts_in
from citewell_workflow.journal.state import all_encoded

MAX_NODES, _MAX_EDGES, _MAX_DEPTH = 5000, 20_000, 10
# These stand among the keys, which can't have a tab.
_THE_ANSWER, _THE_VALUE = "\tadd to an answer that is streamed", "\tgive the value"


def error(code: str, node: str | None, message: str) -> Finding:
    return Finding(code=code, node=node or None, message=message, severity=SEVERITY_ERROR)


def _warning(code: str, node: str, message: str) -> Finding:
    return Finding(code=code, node=node, message=message, severity=SEVERITY_WARNING)


def findings_in(workflow: Workflow) -> list[Finding]:
    """Raises `InvalidArgument` for a graph that is past the limits."""
    bodies = bodies_of(workflow)
    nodes = [node for body in bodies for node in body.nodes]
    if len(nodes) > MAX_NODES or sum(len(body.edges) for body in bodies) > _MAX_EDGES:
        raise InvalidArgument(f"a workflow may have {MAX_NODES:,} nodes and {_MAX_EDGES:,} edges")
    if any(len(body.within) > _MAX_DEPTH for body in bodies):
        raise InvalidArgument(f"bodies may be nested {_MAX_DEPTH} deep")
    ids = Counter(node.id for node in nodes)
    findings = [
        error("duplicate_id", each, f"{count} nodes have this id") for each, count in ids.items() if count > 1
    ]
    for body in bodies:
        findings += [*_ends(body), *_edges(body), *_races(body), *_shared_kernel(body)]
        findings += [finding for node in body.nodes for finding in _node(node, body)]
    return [*findings, *_keys(workflow, bodies)]


def _shared_kernel(body: Body) -> Iterator[Finding]:
    code = [node.id for node in body.nodes if node.HasField("code")]
    if len(code) > 1 and any(node.HasField("map") and node.map.concurrency != 1 for node in body.within):
        advice = (
            "items share the kernel's variables and files, so pass values between nodes through the state"
        )
        yield _warning("shared_kernel", code[1], advice)


def _node(node: Node, body: Body) -> Iterator[Finding]:
    problems = problems_with(node)
    if node_type := NODE_TYPES.get(kind_of(node)):
        spec = spec_of(node)
        problems += node_type.problems(spec, body)
        exits = Counter(node_type.all_exits(spec))
        problems += (f"it has the exit {name!r} twice" for name, count in exits.items() if count > 1)
        if node.timeout_seconds > node_type.max_timeout_seconds:
            problems.append(f"timeout_seconds may be {node_type.max_timeout_seconds} at most")
        if getattr(spec, "on_timeout", None) and not node.timeout_seconds:
            problems.append("on_timeout needs the node's timeout_seconds")
    yield from (error("invalid_node", node.id, problem) for problem in problems)
    for text in texts_in(node):
        try:
            text.formula()
            all_encoded({text.value: None} if text.holds == HOLDS_STATE_KEY else {})
        except FormulaError as cause:
            code = "bad_expression" if text.holds == HOLDS_EXPRESSION else "bad_template"
            yield error(code, node.id, f"{text.path}: {cause}")
        except InvalidArgument as cause:
            yield error("invalid_node", node.id, f"{text.path}: {cause}")


def _ends(body: Body) -> Iterator[Finding]:
    starts = [node.id for node in body.nodes if node.HasField("start")]
    yield from (
        error("several_starts", each, f"there is already the start {starts[0]!r}") for each in starts[1:]
    )
    if body.within:
        if not any(NODE_TYPES[kind].counts for node in body.nodes if (kind := kind_of(node))):
            yield error(
                "empty_body", body.name, "its body does nothing; add a node between its start and its end"
            )
    else:
        if not starts:
            yield error("no_start", None, "the workflow has no start node")
        if not any(node.HasField("end") for node in body.nodes):
            yield error("no_end", None, "the workflow has no end node")


def _edges(body: Body) -> Iterator[Finding]:
    ways = Counter((edge.source, edge.exit, edge.target) for edge in body.edges)
    for (source, _, target), count in ways.items():
        if count > 1:
            yield error("duplicate_edge", source, f"its edge to {target!r} is there {count} times")
    for edge in body.edges:
        yield from _edge(edge, body)
    used = {(edge.source, edge.exit) for edge in body.edges}
    for place, node in enumerate(body.nodes):
        if place not in body.layout.distance and not node.HasField("note"):
            yield error("unreachable_node", node.id, "no path leads to it from the start")
        for name in NODE_TYPES[kind_of(node)].exits(spec_of(node)) if kind_of(node) else ():
            if (node.id, name) not in used and not body.within:  # in a body, a branch may stop anywhere
                yield error(
                    "missing_exit", node.id, f"no edge leaves {f'its exit {name!r}' if name else 'it'}"
                )


def _edge(edge: Edge, body: Body) -> Iterator[Finding]:
    source, target = (
        body.nodes[body.place_of[each]] if each in body.place_of else None
        for each in (edge.source, edge.target)
    )
    if not (source and target):
        missing, known = (edge.target, edge.source) if source else (edge.source, target and edge.target)
        where = f" in the body of {body.name!r}" if body.within else ""
        message = (
            f"the edge from {edge.source!r} to {edge.target!r} dangles: there is no node {missing!r}{where}"
        )
        yield error("dangling_edge", known or body.name, message)
    elif kind_of(target) in ("start", "note"):
        yield error(
            "invalid_edge", source.id, f"no edge can lead to the {kind_of(target)} node {target.id!r}"
        )
    if (
        source
        and kind_of(source)
        and edge.exit not in (exits := NODE_TYPES[kind_of(source)].all_exits(spec_of(source)))
    ):
        has = ", ".join(name or "one with no name" for name in exits) or "none"
        fault = f"takes the exit {edge.exit!r}" if edge.exit else "names no exit"
        yield error(
            "unknown_exit", source.id, f"its edge to {edge.target!r} {fault}, and its exits are: {has}"
        )


def _streams(node: Node) -> bool:
    return getattr(spec_of(node), "stream", False) or any(map(_streams, node.loop.nodes))


def _races(body: Body) -> Iterator[Finding]:
    writers: dict[str, list[int]] = defaultdict(list)
    any_streams = any(map(_streams, body.nodes))
    for place, node in enumerate(body.nodes):
        speaks = any_streams and (_streams(node) or node.answer.text or node.end.output)
        for key in [*keys_written(node), *[_THE_ANSWER] * bool(speaks), *[_THE_VALUE] * bool(node.end.value)]:
            writers[key].append(place)
    for key, one, other in races(body.layout, writers):
        what = key.lstrip() if key in (_THE_ANSWER, _THE_VALUE) else f"write state.{key}"
        message = f"it and {body.nodes[one].id!r} can run side by side, and both {what}"
        yield error("parallel_write", body.nodes[other].id, message)


def _keys(workflow: Workflow, bodies: list[Body]) -> Iterator[Finding]:
    """Without declared inputs any key may be one, so only a near miss is pointed out."""
    inputs = {field.name for field in inputs_of(workflow)}
    own = {body.name: set[str]().union(*map(keys_written, body.nodes)) for body in bodies}
    known = {"": inputs | own[""]}
    for body in bodies:
        if body.within:
            outer, holder = known[body.within[-2].id if body.within[1:] else ""], body.within[-1]
            known[body.name] = (
                outer | own[body.name] | set(item_names(holder.map) if holder.HasField("map") else ())
            )
            for key in sorted(own[body.name] & outer) if holder.HasField("map") else ():
                yield _warning(
                    "local_write",
                    body.name,
                    f"its body writes state.{key}, but only for that item; to collect values, use result",
                )
    for body in bodies:
        for node in body.nodes:
            for text in texts_in(node):
                visible = known[node.id if text.path == "map.result" else body.name]
                with suppress(FormulaError):
                    formula = text.formula()
                    for key in sorted(formula.needs - visible) if formula else ():
                        guess = get_close_matches(key, visible, n=1, cutoff=0.8)
                        message = f"{text.path}: nothing sets state.{key}" + (
                            f"; did you mean {guess[0]}?" if guess else ""
                        )
                        if inputs or guess:
                            yield (error if inputs else _warning)("unknown_key", node.id, message)
