"""Messages as the API's JSON, and back.

Protobuf's own JSON has prefixed enums and quoted 64-bit integers. Here enums are short and lower-case,
whole numbers are numbers, and a field that has no value is null.
"""

import base64
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from google.protobuf.descriptor import EnumDescriptor, FieldDescriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from citewell.errors import InvalidArgument
from citewell.fields import fields_of, is_choice, is_expression, is_map, is_secret, snake_case
from citewell.v1.json_pb2 import Json
from citewell.values import packed, unpacked

M = TypeVar("M", bound=Message)

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_INTEGERS = {
    FieldDescriptor.CPPTYPE_INT32: range(-(2**31), 2**31),
    FieldDescriptor.CPPTYPE_INT64: range(-(2**63), 2**63),
}


@cache
def enum_names(enum: EnumDescriptor) -> dict[int, str]:
    """The short name of each value but the unspecified one."""
    prefix = snake_case(enum.name) + "_"
    return {value.number: value.name.lower().removeprefix(prefix) for value in enum.values if value.number}


def enum_name(enum: Any, value: int) -> str:
    """As in `enum_name(RunStatus, run.status) == "succeeded"`."""
    return enum_names(enum.DESCRIPTOR).get(value, "unknown")


def enum_value(enum: Any, name: str) -> Any:
    return enum.Value(f"{snake_case(enum.DESCRIPTOR.name)}_{name}".upper())


def to_json(message: Message, *, sparse: bool = False) -> dict[str, Any]:
    """With `sparse`, fields that have no value are left out."""
    present = {field.name for field, _ in message.ListFields()}
    result: dict[str, Any] = {}
    for field in fields_of(message):
        if field.name not in present and (sparse or is_secret(field)):
            continue
        if field.name in present or not field.has_presence:
            result[field.name] = _encode_field(field, getattr(message, field.name), sparse)
        elif not is_choice(field):
            result[field.name] = None
    return result


def _encode_field(field: FieldDescriptor, value: Any, sparse: bool) -> Any:
    if is_map(field):
        return {key: _encode(map_value(field), value[key], sparse) for key in sorted(value)}
    if field.is_repeated:
        return [_encode(field, item, sparse) for item in value]
    return _encode(field, value, sparse)


def _encode(field: FieldDescriptor, value: Any, sparse: bool) -> Any:
    match value:
        case Timestamp():
            return value.ToJsonString()
        case FieldMask():
            return ",".join(value.paths)
        case Json():
            return unpacked(value, field.name)
        case Message():
            return to_json(value, sparse=sparse)
        case bytes():
            return base64.b64encode(value).decode()
    return enum_names(field.enum_type).get(value) if field.enum_type else value


def map_value(field: FieldDescriptor) -> FieldDescriptor:
    assert field.message_type is not None
    return field.message_type.fields_by_name["value"]


def from_json(message_type: type[M], data: object, *, lenient: bool = False) -> M:
    """With `lenient`, unknown fields and enum values are dropped, so that a newer server can be read."""
    message = message_type()
    _Decoder(lenient).fill(message, data, "")
    return message


def from_text(field: FieldDescriptor, text: str) -> object:
    """The JSON value that a URL's text stands for. What doesn't fit stays text, for `from_json` to refuse."""
    if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL:
        return {"true": True, "false": False}.get(text.lower(), text)
    if field.cpp_type in _INTEGERS and text.removeprefix("-").isdecimal() and len(text) <= 20:
        return int(text)
    return text


class _Decoder:
    def __init__(self, lenient: bool) -> None:
        self._lenient = lenient

    def fill(self, message: Message, data: object, path: str) -> None:
        message.SetInParent()
        if isinstance(message, Timestamp) and isinstance(data, datetime):  # from YAML
            message.FromDatetime(data)
        elif isinstance(message, Timestamp) and isinstance(data, date | str) and _DATE.fullmatch(str(data)):
            _parse(message.FromJsonString, f"{data}T00:00:00Z", path, "a date such as 2030-01-31")
        elif isinstance(message, Timestamp):
            _parse(message.FromJsonString, data, path, "a time such as 2030-01-31T09:00:00Z")
        elif isinstance(message, FieldMask):
            message.paths.extend(filter(None, map(str.strip, _text(data, path).split(","))))
        elif isinstance(message, Json):
            message.CopyFrom(packed(data, path))
        else:
            self._fill_fields(message, _object(data, path), path)

    def _fill_fields(self, message: Message, data: Mapping[Any, Any], path: str) -> None:
        fields = {field.name: field for field in fields_of(message)}
        for name, value in data.items():
            where = f"{path}.{name}" if path else str(name)
            if name not in fields:
                if self._lenient:
                    continue
                guess = get_close_matches(snake_case(str(name)), fields, n=1)
                raise InvalidArgument(
                    f"unknown field {where!r}" + (f"; did you mean {guess[0]!r}?" if guess else "")
                )
            if value is not None:
                _check_choice(message, fields[name], where)
                self._set(message, fields[name], value, where)

    def _set(self, message: Message, field: FieldDescriptor, value: object, path: str) -> None:
        target = getattr(message, field.name)
        if is_map(field):
            for key, item in _object(value, path).items():
                if map_value(field).message_type:
                    self.fill(target[_text(key, path)], item, f"{path}.{key}")
                else:
                    target[_text(key, path)] = self._scalar(map_value(field), item, f"{path}.{key}")
        elif field.is_repeated:
            if not isinstance(value, list):
                raise InvalidArgument(f"{path} must be a list, as in [first, second]")
            for index, item in enumerate(value):
                if field.message_type:
                    self.fill(target.add(), item, f"{path}[{index}]")
                else:
                    target.append(self._scalar(field, item, f"{path}[{index}]"))
        elif field.message_type:
            self.fill(target, value, path)
        else:
            setattr(message, field.name, self._scalar(field, value, path))

    def _scalar(self, field: FieldDescriptor, value: object, path: str) -> object:
        if field.enum_type:
            return self._enum(field.enum_type, value, path)
        if field.type == FieldDescriptor.TYPE_BYTES:
            return _parse(lambda text: base64.b64decode(text, validate=True), value, path, "base64")
        if isinstance(value, int | float) and is_expression(field):
            return packed(value, path).text
        if field.type == FieldDescriptor.TYPE_STRING:
            return _text(value, path)
        if field.type == FieldDescriptor.TYPE_BOOL:
            if not isinstance(value, bool):
                raise InvalidArgument(f"{path} must be true or false")
            return value
        return _number(value, path, _INTEGERS.get(field.cpp_type))

    def _enum(self, enum: EnumDescriptor, value: object, path: str) -> int:
        numbers = {name: number for number, name in enum_names(enum).items()}
        if isinstance(value, str) and (value.lower() in numbers or self._lenient):
            return numbers.get(value.lower(), 0)
        raise InvalidArgument(f"{path} must be one of {', '.join(numbers)}, not {str(value)[:80]!r}")


def _check_choice(message: Message, field: FieldDescriptor, path: str) -> None:
    if field.containing_oneof and (other := message.WhichOneof(field.containing_oneof.name)):
        raise InvalidArgument(f"{path} can't be given together with {other}")


def _object(value: object, path: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InvalidArgument(f"{path or 'the body'} must be an object with named fields")
    return value


def _text(value: object, path: str) -> str:
    if not isinstance(value, str):
        hint = "" if isinstance(value, list | dict | None) else "; put it in quotes"
        raise InvalidArgument(f"{path} must be text{hint}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidArgument(f"{path} is not valid Unicode") from None
    return value


def _number(value: object, path: str, whole: range | None) -> float:
    # The comparison also keeps out NaN, and integers that no double holds.
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e308:
        raise InvalidArgument(f"{path} must be a {'whole ' if whole else ''}number")
    if whole is None:
        return value
    if value != int(value) or int(value) not in whole:
        raise InvalidArgument(f"{path} must be a whole number from {whole.start} to {whole.stop - 1}")
    return int(value)


def _parse(parser: Callable[[str], object], value: object, path: str, expected: str) -> object:
    try:
        return parser(_text(value, path))
    except ValueError:
        raise InvalidArgument(f"{path} must be {expected}") from None
