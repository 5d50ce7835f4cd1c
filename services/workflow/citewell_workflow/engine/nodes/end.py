from collections.abc import Iterator, Sequence

from citewell.v1.nodes_pb2 import EndNode
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.state import encoded


class End(NodeType[EndNode]):
    counts = False
    optional_exits = ()

    def exits(self, spec: EndNode) -> Sequence[str]:
        return []

    def problems(self, spec: EndNode, body: Body) -> Iterator[str]:
        is_in_loop = bool(body.within) and body.within[-1].HasField("loop")
        if getattr(spec, "break") and not is_in_loop:
            yield "break is for the body of a loop"
        if is_in_loop and (spec.output or spec.value):
            yield "a round of a loop gives nothing; use an answer or a state node"

    async def begin(self, visit: Visit, spec: EndNode) -> None:
        graph = visit.graph
        text = await visit.output_text(spec.output)
        if spec.value:
            graph.value.text = encoded(await visit.value(spec.value)).decode()
        graph.broke |= getattr(spec, "break")
        if graph.body:
            visit.give(text, graph)
        else:
            visit.say(text)
        await visit.finish()
