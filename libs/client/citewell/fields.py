"""What the protos say about messages and their fields."""

import re
from typing import Any

from google.api import field_behavior_pb2
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from citewell.v1 import options_pb2


def option(descriptor: Any, extension: Any) -> Any:
    """A custom option of a field or method. Protobuf's stubs can't type this lookup."""
    return descriptor.GetOptions().Extensions[extension]


def is_secret(field: FieldDescriptor) -> bool:
    return bool(option(field, options_pb2.secret))


def is_expression(field: FieldDescriptor) -> bool:
    return bool(option(field, options_pb2.holds) == options_pb2.HOLDS_EXPRESSION)


def is_output_only(field: FieldDescriptor) -> bool:
    return field_behavior_pb2.OUTPUT_ONLY in option(field, field_behavior_pb2.field_behavior)


def is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def is_choice(field: FieldDescriptor) -> bool:
    """Whether it is in a oneof, other than the one that protobuf wraps around each `optional` field."""
    return field.containing_oneof is not None and not field.containing_oneof.name.startswith("_")


def fields_of(message: Message | type[Message]) -> list[FieldDescriptor]:
    descriptor: Any = message.DESCRIPTOR
    return list(descriptor.fields)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
