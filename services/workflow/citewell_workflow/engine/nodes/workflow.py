from citewell.v1.nodes_pb2 import WorkflowNode
from citewell.values import packed
from citewell_common.internal.v1.journal_pb2 import GraphRecord, StepRecord
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit


class Child(NodeType[WorkflowNode]):
    async def begin(self, visit: Visit, spec: WorkflowNode) -> None:
        inputs = packed(await visit.value(spec.inputs, dict) if spec.inputs else {})
        child = visit.plan.program.children[visit.node.id]
        graph = GraphRecord(program_id=child.program_id, release=child.release, inputs=inputs)
        await visit.start_part(StepRecord(graph=graph))
