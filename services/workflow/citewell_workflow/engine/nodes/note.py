from collections.abc import Sequence

from citewell.v1.nodes_pb2 import NoteNode
from citewell_workflow.engine.visits.types import NodeType


class Note(NodeType[NoteNode]):
    counts = False
    optional_exits = ()

    def exits(self, spec: NoteNode) -> Sequence[str]:
        return []
