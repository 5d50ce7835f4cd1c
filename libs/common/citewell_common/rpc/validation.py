"""Checks a message against the protovalidate rules of its proto."""

from typing import Any

import protovalidate
from google.protobuf.message import Message

from citewell.errors import InvalidArgument

_MAX_PROBLEMS = 5


def validate(message: Message) -> None:
    if problems := problems_with(message):
        raise InvalidArgument("; ".join(problems[:_MAX_PROBLEMS]))


def problems_with(message: Message) -> list[str]:
    return [_describe(violation.proto) for violation in protovalidate.collect_violations(message)]


def _describe(violation: Any) -> str:
    problem = str(violation.message).removeprefix("value ")
    path = ".".join(
        element.field_name + (f"[{element.subscript.value}]" if element.subscript else "")
        for element in (violation.field.elements if violation.field else ())
    )
    return f"{path} {problem}".strip()
