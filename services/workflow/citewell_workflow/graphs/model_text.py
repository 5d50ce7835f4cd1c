"""Follows text that a model wrote through the state, to see where it may end up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import networkx

from citewell.v1.agents_pb2 import AGENT_MODE_WORKFLOW
from citewell.v1.nodes_pb2 import Node
from citewell_workflow.formulas.expressions import expression
from citewell_workflow.graphs.plan import OWN_WORKFLOW, Body, Plan, kind_of, spec_of
from citewell_workflow.graphs.texts import texts_in

# Text flows between keys of the state and these. No key has a space.
_ANY_KEY = "any key"
_FROM, _TO = "from {}", "to {}"


class ModelText:
    def __init__(self, *, only_unchecked: bool = True) -> None:
        """With `only_unchecked`, what a strict agent, a strict node or a report writes doesn't count."""
        self._only_unchecked = only_unchecked
        self.in_output_of = cache(self._in_output_of)

    def is_in_answer_of(self, plan: Plan, mode: int = 0) -> bool:
        if not plan.agent:
            return bool(self.in_output_of(plan))
        if (mode or plan.agent.mode) == AGENT_MODE_WORKFLOW and OWN_WORKFLOW in plan.children:
            return bool(self.in_output_of(plan.children[OWN_WORKFLOW]))
        return self._counts(plan.agent.strict)

    def in_keys_of(self, plan: Plan) -> frozenset[str]:
        """Return the keys of the state that may hold some."""
        return frozenset(place for place in self._origins(plan) if " " not in place)

    def _counts(self, is_strict: bool) -> bool:
        return not (is_strict and self._only_unchecked)

    def _in_output_of(self, plan: Plan) -> dict[str, str]:
        """For each node that puts some in the output, one that it comes from."""
        origins = self._origins(plan)
        return {each: origins[_TO.format(each)][0] for each in plan.nodes if _TO.format(each) in origins}

    def _origins(self, plan: Plan) -> dict[str, list[str]]:
        """For each key and output, the nodes whose text may reach it. The order of nodes is ignored."""
        flows: networkx.DiGraph[str] = networkx.DiGraph()
        for body in plan.bodies.values():
            for node in body.nodes:
                flows.add_edges_from(self._flows(plan, body, node))
        code_nodes = [node for node in plan.nodes.values() if node.code.save_as]
        keys = {key for key in flows if " " not in key} | {node.code.save_as for node in code_nodes}
        flows.add_edges_from((key, _ANY_KEY) for key in keys)
        for node in code_nodes:  # code reads the state by itself
            flows.add_edges_from((key, node.code.save_as) for key in keys if key in node.code.python)
        origins: dict[str, list[str]] = defaultdict(list)
        for origin in (each for each in plan.nodes if _FROM.format(each) in flows):
            for reached in networkx.descendants(flows, _FROM.format(origin)):
                origins[reached].append(origin)
        return origins

    def _flows(self, plan: Plan, body: Body, node: Node) -> Iterator[tuple[str, str]]:
        kind, spec = kind_of(node), spec_of(node)
        if kind == "state":
            yield from ((key, each.name) for each in spec.set for key in _keys(expression(each.value).reads))
        elif kind == "map":
            yield from ((key, spec.item_as or "item") for key in _keys(expression(spec.items).reads))
            results = _keys(expression(spec.result).reads) if spec.result else ()
            yield from ((key, spec.save_as) for key in results if spec.save_as)
        elif kind in ("end", "answer"):
            is_result = kind == "end" and body.within
            target = body.within[-1].map.save_as if is_result else _TO.format(node.id)
            yield from ((key, target) for key in _read_by(node) if target)
        elif kind == "report" and self._counts(is_strict=True):
            yield from (
                (_FROM.format(node.id), target) for target in (spec.save_as, _TO.format(node.id)) if target
            )
        elif kind in ("model", "agent", "workflow"):
            targets = [*filter(None, [spec.save_as]), *[_TO.format(node.id)] * getattr(spec, "stream", False)]
            if kind == "model":
                counts = self._counts(node.model.strict)
            elif node.id in plan.children:
                counts = self.is_in_answer_of(plan.children[node.id], node.agent.mode)
            else:  # a draft doesn't pin its agents
                counts = True
            if counts:
                yield from ((_FROM.format(node.id), target) for target in targets)
            if kind == "workflow":  # which may hand its inputs back
                yield from ((key, target) for key in _read_by(node) for target in targets)


@lru_cache(maxsize=256)
def keys_with_model_text(plan: Plan) -> frozenset[str]:
    return ModelText(only_unchecked=False).in_keys_of(plan)


def _read_by(node: Node) -> Iterator[str]:
    for formula in filter(None, (text.formula() for text in texts_in(node))):
        yield from _keys(formula.reads)


def _keys(reads: Iterable[str] | None) -> Iterable[str]:
    return [_ANY_KEY] if reads is None else reads
