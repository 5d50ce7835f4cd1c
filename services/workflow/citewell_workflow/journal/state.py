"""A workflow's state: JSON values by key, in the run's entries."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from citewell.errors import InvalidArgument, OutOfRange, ResourceExhausted
from citewell.values import packed
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import Entry
from citewell_workflow.journal.step import Step

MAX_VALUE_BYTES = 16 * 2**20
_MAX_RUN_BYTES = 2**30
_MAX_KEY_CHARACTERS = 200
_NUL = re.compile(r"(\\\\)|\\u0000")


def encoded(value: object, name: str = "the result") -> bytes:
    """A NUL becomes a space, since CEL would take it for the end of the text."""
    text = packed(value, name).text
    content = (_NUL.sub(lambda match: match[1] or " ", text) if "\\u0000" in text else text).encode()
    if len(content) > MAX_VALUE_BYTES:
        raise OutOfRange(f"{name} is larger than the limit of {MAX_VALUE_BYTES // 2**20} MB")
    return content


def all_encoded(values: Mapping[str, object]) -> dict[str, bytes]:
    for key in values:
        if not (0 < len(key) <= _MAX_KEY_CHARACTERS and key.isprintable()):
            raise InvalidArgument(f"{key[:80]!r} must be 1 to {_MAX_KEY_CHARACTERS} printable characters")
    return {key: encoded(value, f"state.{key}") for key, value in values.items()}


def as_object(values: Mapping[str, bytes]) -> str:
    return "{" + ",".join(f"{json.dumps(key)}:{values[key].decode()}" for key in sorted(values)) + "}"


def json_or_text(text: str) -> Any:
    with suppress(RecursionError, ValueError):
        value = json.loads(text, parse_constant=str, parse_int=_whole_number)
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))  # half characters
    return text or None


def _whole_number(digits: str) -> int | str:
    """One that CEL can't hold stays text, with all its digits."""
    return number if len(digits) <= 20 and abs(number := int(digits)) < 2**63 else digits


def write(change: Change, scope: int, step: Step, values: Mapping[str, bytes]) -> None:
    size = change.state.state_bytes + sum(map(len, values.values()))
    if size > _MAX_RUN_BYTES:
        raise ResourceExhausted(f"the run has written more than {_MAX_RUN_BYTES // 2**30} GB to its state")
    change.state.state_bytes, tick = size, change.tick()
    for key, value in values.items():
        change.entries.put(Entry(scope, key, tick, step.number, value))
