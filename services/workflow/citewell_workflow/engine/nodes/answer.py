from citewell.v1.nodes_pb2 import AnswerNode
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit


class Answer(NodeType[AnswerNode]):
    async def begin(self, visit: Visit, spec: AnswerNode) -> None:
        visit.say(await visit.output_text(spec.text))
        await visit.finish()
