from collections.abc import Iterator

from citewell.v1.nodes_pb2 import LoopNode
from citewell.values import packed
from citewell_common.internal.v1.journal_pb2 import GraphRecord, StepRecord
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.state import all_encoded
from citewell_workflow.journal.step import Step

_WHILE, _BREAK = "while", "break"  # keywords, so not attributes


class Loop(NodeType[LoopNode]):
    def problems(self, spec: LoopNode, body: Body) -> Iterator[str]:
        if not (spec.times or getattr(spec, _WHILE) or any(getattr(node.end, _BREAK) for node in spec.nodes)):
            yield "it never ends; give it while, times, or an end node with break"

    async def begin(self, visit: Visit, spec: LoopNode) -> None:
        visit.record.begun = 0
        await _next_round(visit, spec)

    async def part_ended(self, visit: Visit, spec: LoopNode, part: Step) -> None:
        if part.record.outcome.failed:
            await visit.fail_like(part, f"round {part.record.graph.index}: ")
        elif part.record.graph.broke:
            await visit.finish()
        else:
            await _next_round(visit, spec)


async def _next_round(visit: Visit, spec: LoopNode) -> None:
    outer, index, condition = visit.graph, visit.record.begun, getattr(spec, _WHILE)
    counter = {spec.index_as: index} if spec.index_as else {}
    if 0 < spec.times <= index or (
        condition and not await visit.value(condition, bool, unsaved=all_encoded(counter))
    ):
        return await visit.finish()
    visit.record.begun += 1
    graph = GraphRecord(
        program_id=outer.program_id,
        body=visit.node.id,
        index=index,
        home=outer.home,
        scopes=outer.scopes,
        inputs=packed(counter),
    )
    await visit.start_part(StepRecord(graph=graph))
