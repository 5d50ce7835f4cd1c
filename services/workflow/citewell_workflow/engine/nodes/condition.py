from collections.abc import Sequence

from citewell.v1.nodes_pb2 import ConditionNode
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit


class Condition(NodeType[ConditionNode]):
    def exits(self, spec: ConditionNode) -> Sequence[str]:
        return [*(case.name for case in spec.cases), "else"]

    async def begin(self, visit: Visit, spec: ConditionNode) -> None:
        for case in spec.cases:
            if await visit.value(case.when, bool):
                return await visit.finish(exit_name=case.name)
        await visit.finish(exit_name="else")
