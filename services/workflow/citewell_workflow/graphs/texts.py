"""A node's text fields, with what the protos say that each holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from citewell.fields import is_map, option
from citewell.v1 import options_pb2
from citewell.v1.options_pb2 import HOLDS_EXPRESSION, HOLDS_TEMPLATE
from citewell_workflow.formulas.expressions import expression
from citewell_workflow.formulas.formula import Formula
from citewell_workflow.formulas.templates import template


@dataclass(frozen=True)
class Text:
    path: str
    value: str
    holds: int
    refers_to: str

    @property
    def is_fixed_reference(self) -> bool:
        return bool(self.refers_to) and not (self.holds and "{" in self.value)

    def formula(self) -> Formula | None:
        """Raises `FormulaError`."""
        if self.holds == HOLDS_EXPRESSION:
            return expression(self.value)
        return template(self.value) if self.holds == HOLDS_TEMPLATE else None


def texts_in(message: Message, prefix: str = "") -> Iterator[Text]:
    """But not those of the nodes in its body."""
    for field, value in message.ListFields():
        holds, refers_to = option(field, options_pb2.holds), option(field, options_pb2.refers_to)
        items: Any = (
            value.items() if is_map(field) else enumerate(value) if field.is_repeated else [(None, value)]
        )
        for key, item in () if field.name in ("nodes", "edges") else items:
            path = prefix + field.name + ("" if key is None else f"[{key}]")
            if isinstance(item, Message):
                yield from texts_in(item, f"{path}.")
            elif holds or refers_to:
                yield Text(path, item, holds, refers_to)
