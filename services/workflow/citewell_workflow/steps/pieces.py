"""The pieces of a workflow's output, as the agent service needs them for its check."""

from collections.abc import Sequence

from citewell_common.internal.v1.journal_pb2 import NodeRecord
from citewell_common.internal.v1.steps_pb2 import Piece
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.checked import evidence_of


async def pieces_of(change: Change, nodes: Sequence[NodeRecord]) -> list[Piece]:
    """A template's value that is a whole checked reply or report gets that text's evidence."""
    pieces = [
        Piece(
            text=node.text,
            evidence=node.evidence if node.HasField("evidence") else None,
            template=node.template if node.HasField("template") else None,
        )
        for node in nodes
    ]
    from_models = [
        (value, piece.text[value.start : value.end])
        for piece in pieces
        for value in piece.template.values
        if value.from_model
    ]
    checked = await evidence_of(change, {text for _, text in from_models})
    for value, text in from_models:
        if text in checked:
            value.evidence.CopyFrom(checked[text])
    return pieces
