from citewell.v1.nodes_pb2 import StateNode
from citewell_workflow.engine.visits.types import NodeType
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.journal.state import all_encoded


class State(NodeType[StateNode]):
    async def begin(self, visit: Visit, spec: StateNode) -> None:
        writes: dict[str, bytes] = {}
        for each in spec.set:
            writes |= all_encoded({each.name: await visit.value(each.value, unsaved=writes)})
        await visit.finish(writes=writes)
