"""Schemas of arguments, in the plain form that every provider takes."""

from typing import Any
from urllib.parse import unquote

from citewell.errors import InvalidArgument
from citewell_common.schemas import validator_for

Schema = dict[str, Any]

# Past these, a part of a schema allows anything. References can make a short document expand without end.
_MAX_PARTS = 2000
_MAX_DEPTH = 20

_ONE_SCHEMA = ("items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas")
_LEFT_OUT = ("$ref", "$schema", "$id", "$defs", "definitions", "nullable", "discriminator", "xml", "example")


def parameters_from(schema: object) -> Schema:
    """Always an object with `properties`, which some providers insist on."""
    return checked(inlined(schema, schema))


def checked(schema: Schema) -> Schema:
    """What isn't valid in a schema is left out, and the tool's server does that checking."""
    given = schema.get("properties")
    properties = {name: _valid_part(each) for name, each in given.items()} if isinstance(given, dict) else {}
    return _valid_part({**schema, "type": "object", "properties": properties})


def _valid_part(schema: Any) -> Schema:
    if not isinstance(schema, dict):
        return {}
    return (
        schema
        if _is_valid(schema)
        else {key: value for key, value in schema.items() if _is_valid({key: value})}
    )


def _is_valid(schema: Schema) -> bool:
    try:
        validator_for(schema)
    except InvalidArgument:
        return False
    return True


def pointed_at(document: object, reference: str) -> Any:
    """Nothing, if the reference leads out of the document or nowhere."""
    root, *keys = unquote(reference).split("/")
    node = document if root == "#" else None
    for key in (key.replace("~1", "/").replace("~0", "~") for key in keys):
        entries = {str(place): item for place, item in enumerate(node)} if isinstance(node, list) else node
        node = entries.get(key) if isinstance(entries, dict) else None
    return node


def inlined(schema: object, document: object) -> Schema:
    """With what its references point at in their places."""
    parts_left = _MAX_PARTS

    def expand(node: object, within: tuple[str, ...]) -> Any:
        nonlocal parts_left
        parts_left -= 1
        if isinstance(node, bool):
            return node
        if not isinstance(node, dict) or parts_left < 0 or len(within) > _MAX_DEPTH:
            return {}
        own: Schema = {}
        for key, value in _modernized(node).items():
            if key in _ONE_SCHEMA:
                own[key] = expand(value, (*within, key))
            elif key in _SCHEMA_LISTS and isinstance(value, list):
                own[key] = [expand(item, (*within, key)) for item in value]
            elif key in _SCHEMA_MAPS and isinstance(value, dict):
                own[key] = {str(name): expand(item, (*within, key)) for name, item in value.items()}
            elif key not in _LEFT_OUT and not str(key).startswith("x-"):
                own[key] = value
        if (
            isinstance(fields := own.get("properties"), dict) and "required" in own
        ):  # only the server sets some
            own["required"] = [
                name for name in own["required"] if not _as_object(fields.get(str(name))).get("readOnly")
            ]
        reference = node.get("$ref")
        if isinstance(reference, str) and reference not in within:
            return _as_object(expand(pointed_at(document, reference), (*within, reference))) | own
        return own

    return _as_object(expand(schema, ()))


def _as_object(schema: object) -> Schema:
    return schema if isinstance(schema, dict) else {}


def _modernized(schema: Schema) -> Schema:
    """OpenAPI 3.0 and older drafts spell some things differently from JSON Schema 2020-12."""
    schema = dict(schema)
    if schema.get("nullable") is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if not isinstance(schema.get("required", []), list):
        del schema["required"]
    return schema
