"""Checks a message against the protovalidate rules of its proto."""

from typing import Any

import protovalidate
from google.protobuf.message import Message

from citewell.errors import InvalidArgument

_MAX_PROBLEMS = 5


def validate(message: Message) -> None:
    if violations := protovalidate.collect_violations(message):
        raise InvalidArgument("; ".join(_describe(item.proto) for item in violations[:_MAX_PROBLEMS]))


def _describe(violation: Any) -> str:
    problem = str(violation.message).removeprefix("value ")
    path = ".".join(
        element.field_name + (f"[{element.subscript.value}]" if element.subscript else "")
        for element in (violation.field.elements if violation.field else ())
    )
    return f"{path} {problem}".strip()
