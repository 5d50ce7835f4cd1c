"""The pieces of a workflow's output, as the agent service needs them for its check."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy

from citewell_common.evidence import BETWEEN_PIECES
from citewell_common.internal.v1.journal_pb2 import NodeRecord
from citewell_common.internal.v1.steps_pb2 import Piece, RenderedTemplate, TemplateValue
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.checked import values_in


async def pieces_of(change: Change, nodes: Sequence[NodeRecord]) -> list[Piece]:
    """A value that repeats a whole reply, report or child's output is replaced by what is known of that."""
    from_models = {
        node.text[value.start : value.end] for node in nodes for value in _values_of(node) if value.from_model
    }
    known = await values_in(change, from_models)
    pieces = []
    for node in nodes:
        values: list[TemplateValue] = []
        for value in _values_of(node):
            text = node.text[value.start : value.end]
            is_known = value.from_model and text in known and not value.HasField("evidence")
            values += _moved(known[text].values, value.start) if is_known else [value]
        pieces.append(_piece(node, values))
    return pieces


def joined_values(pieces: Sequence[Piece]) -> RenderedTemplate:
    """Return the values of all the pieces, with their places in the whole output."""
    joined = RenderedTemplate()
    offset = 0
    for piece in pieces:
        joined.values.extend(_moved(_values_of(piece), offset))
        offset += len(piece.text) + len(BETWEEN_PIECES)
    return joined


def _values_of(node: NodeRecord | Piece) -> Sequence[TemplateValue]:
    """Text that comes from no template is a model's."""
    if node.HasField("template"):
        return node.template.values
    evidence = node.evidence if node.HasField("evidence") else None
    return [TemplateValue(end=len(node.text), from_model=True, evidence=evidence)]


def _piece(node: NodeRecord, values: list[TemplateValue]) -> Piece:
    if node.HasField("template") or values != _values_of(node):
        return Piece(text=node.text, template=RenderedTemplate(values=values))
    return Piece(text=node.text, evidence=node.evidence if node.HasField("evidence") else None)


def _moved(values: Iterable[TemplateValue], offset: int) -> Iterator[TemplateValue]:
    for value in map(deepcopy, values):
        value.start += offset
        value.end += offset
        yield value
