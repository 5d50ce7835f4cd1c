from collections.abc import Iterator

from citewell.v1.nodes_pb2 import StartNode
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.graphs.fields import problems_in
from citewell_workflow.graphs.plan import Body


class Start(NodeType[StartNode]):
    counts = False
    optional_exits = ()

    def problems(self, spec: StartNode, body: Body) -> Iterator[str]:
        if spec.inputs and body.within:
            yield "only the workflow's own start has inputs"
        yield from problems_in(spec.inputs)
