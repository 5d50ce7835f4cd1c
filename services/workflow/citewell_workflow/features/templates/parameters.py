"""Names and inputs for a template."""

import re
from collections.abc import Container
from itertools import count

from citewell.codec import from_json
from citewell.v1.fields_pb2 import Field

_TYPES = {str: "text", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}
# CEL or Liquid would take them for something else.
_RESERVED = ("in", "null", "true", "false", "size", "first", "last")


def parameter(name: str, value: object) -> Field:
    """It is by default what it was in the run."""
    field: Field = from_json(
        Field, {"name": name, "type": _TYPES.get(type(value)), "default": value, "optional": value is None}
    )
    return field


def fresh(name: str, taken: Container[str]) -> str:
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken and each not in _RESERVED)


def as_key(name: str) -> str:
    return re.sub(r"^(?![A-Za-z])", "value_", re.sub(r"\W+", "_", name[:40], flags=re.ASCII)).rstrip("_")
