"""Applying an update mask to a resource, and seeing what changed."""

from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from citewell.errors import InvalidArgument
from citewell.fields import fields_of, is_output_only, is_secret


def writable_fields(resource: Message | type[Message]) -> list[str]:
    return [field.name for field in fields_of(resource) if not is_output_only(field)]


def only(resource: Any, names: list[str]) -> Any:
    """A copy with just these fields."""
    return type(resource)(
        **{field.name: value for field, value in resource.ListFields() if field.name in names}
    )


def without_secrets(resource: Any) -> Any:
    return type(resource)(
        **{
            field.name: without_secrets(value) if isinstance(value, Message) else value
            for field, value in resource.ListFields()
            if not is_secret(field)
        }
    )


def merged(stored: Any, given: Any, mask: FieldMask) -> Any:
    """The writable fields of `stored`, but for those that the mask takes from `given`."""
    paths = list(mask.paths) or [field.name for field, _ in given.ListFields()]
    known = {field.name for field in fields_of(given)}
    if unknown := [path for path in paths if path != "*" and path not in known]:
        raise InvalidArgument(f"update_mask names the unknown field {unknown[0]!r}")
    taken = [name for name in writable_fields(given) if name != "name" and (name in paths or "*" in paths)]
    result = only(stored, [name for name in writable_fields(stored) if name not in taken])
    result.MergeFrom(only(given, taken))
    return result


def changed_fields(before: Any, after: Any) -> list[str]:
    return [name for name in writable_fields(after) if only(before, [name]) != only(after, [name])]
