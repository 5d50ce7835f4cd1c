from collections.abc import Iterable, Iterator

from citewell.errors import OutOfRange
from citewell.v1.nodes_pb2 import MapNode, Node
from citewell.values import packed
from citewell_common.internal.v1.journal_pb2 import GraphRecord, StepRecord
from citewell_common.resources.table import name_key
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit, result_of
from citewell_workflow.graphs.plan import Body, Plan
from citewell_workflow.journal.state import encoded
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import DELEGATED

_MAX_ITEMS = 10_000
_DEFAULT_CONCURRENCY = 10


def item_names(spec: MapNode) -> list[str]:
    """What the body's state starts with."""
    return list(filter(None, [spec.item_as or "item", spec.index_as]))


class Map(NodeType[MapNode]):
    def problems(self, spec: MapNode, body: Body) -> Iterator[str]:
        if spec.save_as and not (
            spec.result or any(node.end.output or node.end.value for node in spec.nodes)
        ):
            yield "save_as needs a result, or an end node in the body that gives something"

    async def begin(self, visit: Visit, spec: MapNode) -> None:
        items, change, outer = await visit.value(spec.items, list), visit.change, visit.graph
        if len(items) > _MAX_ITEMS:
            raise OutOfRange(f"it has {len(items):,} items, and the limit is {_MAX_ITEMS:,}")
        if not items:
            return await visit.finish([])
        change.move(visit.step, DELEGATED, visit.deadline)
        for index, item in enumerate(items):
            graph = GraphRecord(
                program_id=outer.program_id,
                body=visit.node.id,
                index=index,
                home=outer.home,
                scopes=[change.state.last_step + 1, *outer.scopes],
                inputs=packed(dict(zip(item_names(spec), (item, index), strict=False))),
            )
            change.add(visit.step, StepRecord(graph=graph))
        visit.record.total, visit.record.begun, visit.record.ended = len(items), 0, 0
        for _ in range(spec.concurrency or _default_concurrency(visit.plan, spec)):
            await _start_next(visit)

    async def part_ended(self, visit: Visit, spec: MapNode, part: Step) -> None:
        record, graph = visit.record, part.record.graph
        if part.record.outcome.failed:
            return await visit.fail_like(part, f"item {graph.index}: ")
        if spec.result:
            part.record.outcome.value.text = encoded(
                await visit.value(spec.result, scopes=graph.scopes)
            ).decode()
        record.ended += 1
        if record.ended < record.total:
            return await _start_next(visit)
        parts = await visit.change.steps.parts(visit.step, since=record.first_part) if spec.save_as else []
        await visit.finish(list(map(result_of, parts)))


def _default_concurrency(plan: Plan, spec: MapNode) -> int:
    """A run has one kernel, so items that run code twice would read each other's variables and files."""
    return 1 if _code_steps(plan, spec.nodes) > 1 else _DEFAULT_CONCURRENCY


def _code_steps(plan: Plan, nodes: Iterable[Node]) -> int:
    """Count how often the nodes may run code. What may repeat counts twice."""
    count = 0
    for node in nodes:
        count += 1 if node.HasField("code") else 0
        count += _code_steps(plan, node.map.nodes) + 2 * _code_steps(plan, node.loop.nodes)
        if node.id in plan.children and any(map(_runs_code, plan.children[node.id].with_all_it_pins())):
            count += 2
    return count


def _runs_code(plan: Plan) -> bool:
    if plan.agent:
        return "run_python" in map(name_key, plan.agent.tools)
    return any(node.HasField("code") for node in plan.nodes.values())


async def _start_next(visit: Visit) -> None:
    record = visit.record
    if record.begun < record.total:
        [item] = await visit.change.steps.get(record.first_part + record.begun)
        record.begun += 1
        await visit.flow.start(visit.change, item)
