"""A workflow's inputs and a form's fields."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from citewell.codec import enum_name
from citewell.errors import InvalidArgument
from citewell.v1.fields_pb2 import Field, FieldType
from citewell.values import parsed, unpacked
from citewell_common.schemas import mismatch

_JSON_TYPES = {"text": "string", "file": "string", "list": "array"}


def schema_of(fields: Sequence[Field]) -> dict[str, Any]:
    properties = {field.name: _schema(field) for field in fields}
    required = [field.name for field in fields if not (field.optional or field.HasField("default"))]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def filled_in(fields: Sequence[Field], given: object, noun: str) -> dict[str, Any]:
    """With no fields, any object will do. Raises `InvalidArgument` with all that is wrong."""
    if not isinstance(given, dict | None):
        raise InvalidArgument(f"the {noun}s must be an object with named fields")
    given = given or {}
    if not fields:
        return given
    names = [field.name for field in fields]
    problems = [_unknown(name, names, noun) for name in given if name not in names]
    values = {field.name: _value(field, given.get(field.name)) for field in fields}
    for field in fields:
        if values[field.name] is None:
            problems += [] if field.optional else [f"the {noun} {field.name!r} is required"]
        elif problem := mismatch(_schema(field), values[field.name]):
            problems.append(f"the {noun} {field.name!r} doesn't fit: {problem}")
    if problems:
        raise InvalidArgument("; ".join(problems[:10]))
    return values


def choice_among(choices: Sequence[str], given: str) -> str:
    """As it is spelt there, if it differs only in letter case."""
    alike = [choice for choice in choices if choice.casefold() == given.strip().casefold()]
    return alike[0] if len(alike) == 1 else given


def problems_in(fields: Sequence[Field]) -> Iterator[str]:
    for name, count in Counter(field.name for field in fields).items():
        if count > 1:
            yield f"the field {name!r} is there {count} times"
    for field in fields:
        if field.choices and _schema(field)["type"] != "string":
            yield f"the field {field.name!r} has choices, so its type must be text"
        elif field.HasField("default") and (problem := mismatch(_schema(field), unpacked(field.default))):
            yield f"the default of {field.name!r} doesn't fit: {problem}"


def _schema(field: Field) -> dict[str, Any]:
    kind = enum_name(FieldType, field.type) if field.type else "text" * bool(field.choices)
    schema = {
        "type": _JSON_TYPES.get(kind, kind),
        "description": field.description or field.title,
        "enum": list(field.choices),
    }
    return {key: value for key, value in schema.items() if value}


def _value(field: Field, given: Any) -> Any:
    """Forms and command lines give numbers as text."""
    if given is None:
        return unpacked(field.default)
    if isinstance(given, str) and _schema(field).get("type", "string") != "string":
        with suppress(InvalidArgument):
            return parsed(given, "it")
    return choice_among(field.choices, given) if isinstance(given, str) else given


def _unknown(name: str, names: list[str], noun: str) -> str:
    guess = get_close_matches(name.lower(), names, n=1)
    return f"there is no {noun} {name[:100]!r}" + (f" (did you mean {guess[0]!r}?)" if guess else "")
