"""Checks the calls that a model asks for."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic_ai.messages import ToolCallPart

from citewell.errors import InvalidArgument
from citewell.v1.tools_pb2 import ToolFunction
from citewell.values import packed, parsed, unpacked
from citewell_agent.tools.parameters import Schema
from citewell_common.internal.v1.calls_pb2 import Call, Function
from citewell_common.schemas import mismatch
from citewell_common.text import STORED_CHARACTERS, cut, printable

_MAX_CALLS_A_STEP = 32


def calls_from(
    parts: Sequence[ToolCallPart], functions: Sequence[Function], *, unattended: bool
) -> list[Call]:
    by_name = {function.offer.name: function for function in functions}
    missing = "an unattended run may not call" if unattended else "there is no tool named"
    calls = []
    for place, part in enumerate(parts):
        name = cut(printable(part.tool_name), 100)
        written = part.args if isinstance(part.args, str) else json.dumps(part.args or {}, ensure_ascii=False)
        call = Call(function=by_name.get(name, Function(offer=ToolFunction(name=name))))
        try:
            if place >= _MAX_CALLS_A_STEP:
                raise InvalidArgument(f"only {_MAX_CALLS_A_STEP} calls are made in one step")
            if name not in by_name:
                raise InvalidArgument(f"{missing} {name!r}; the tools are {', '.join(by_name)}")
            arguments = _arguments(
                written.encode(errors="replace").decode(), unpacked(call.function.offer.parameters)
            )
            call.arguments, essence = packed(arguments).text, json.dumps(arguments, sort_keys=True)
        except InvalidArgument as error:
            call.arguments = cut(printable(written), STORED_CHARACTERS)
            call.problem = printable(f"The call was not made: {error}.")
            essence = call.arguments + call.problem
        call.fingerprint = hashlib.sha256(f"{name} {essence}".encode()).hexdigest()
        calls.append(call)
    return calls


def _arguments(written: str, schema: Schema) -> dict[str, Any]:
    if len(written) > STORED_CHARACTERS:
        raise InvalidArgument(f"its arguments are longer than {STORED_CHARACTERS:,} characters")
    given = unpacked(packed(parsed(written.strip() or "{}", "the text of its arguments"), "its arguments"))
    arguments: dict[str, Any] = _coerced(given, schema) if mismatch(schema, given) else given
    if problem := mismatch(schema, arguments):
        raise InvalidArgument(f"its arguments don't fit the schema: {problem}")
    return arguments


def _coerced(value: Any, schema: object) -> Any:
    """Models put numbers and objects in quotes, and write null for what they mean to leave out."""
    branches = list(_branches(schema))
    types = _types(branches)
    if isinstance(value, str) and types and "string" not in types:
        with suppress(InvalidArgument):
            value = parsed(value, "it")
    if isinstance(value, list):
        items = {"anyOf": [branch["items"] for branch in branches if "items" in branch]}
        return [_coerced(item, items) for item in value]
    if not isinstance(value, dict):
        return value
    properties = {name: each for branch in branches for name, each in branch.get("properties", {}).items()}
    return {
        name: _coerced(item, properties.get(name))
        for name, item in value.items()
        if item is not None or "null" in (_types(list(_branches(properties.get(name)))) or ["null"])
    }


def _branches(schema: object) -> Iterator[Schema]:
    if isinstance(schema, dict):
        yield schema
        for key in ("anyOf", "oneOf", "allOf"):
            for branch in schema.get(key, ()):
                yield from _branches(branch)


def _types(branches: list[Schema]) -> set[str]:
    named = (branch["type"] for branch in branches if "type" in branch)
    return {name for some in named for name in ([some] if isinstance(some, str) else some)}
