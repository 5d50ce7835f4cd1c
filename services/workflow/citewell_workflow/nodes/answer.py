from citewell.v1.nodes_pb2 import AnswerNode
from citewell_workflow.nodes.types import NodeType
from citewell_workflow.nodes.visit import Visit


class Answer(NodeType[AnswerNode]):
    async def begin(self, visit: Visit, spec: AnswerNode) -> None:
        await visit.say_template(spec.text)
        await visit.finish()
