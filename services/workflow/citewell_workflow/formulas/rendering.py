"""Renders a template, and tells its values from the words that its author wrote."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from liquid.builtin.expressions import Path
from liquid.expression import Expression
from liquid.output import LimitedStringIO

# A run's steps store these places. Beyond this many, the rest of the text counts as one value.
_MAX_VALUES = 2000


class Value(NamedTuple):
    start: int
    end: int
    keys: (
        frozenset[str] | None
    )  # of the state that it comes from; none if it may be any that the template reads


@dataclass(frozen=True)
class Rendering:
    text: str
    values: list[Value]


class TracingBuffer(LimitedStringIO):
    """Takes all that is written to it for a value, unless it is written with `write_literal`."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit)
        self._values: list[Value] = []

    def write(self, text: str, /) -> int:
        return self.write_value(text, None)

    def write_literal(self, text: str) -> int:
        return super().write(text)

    def write_value(self, text: str, keys: frozenset[str] | None) -> int:
        start = self.tell()
        written = super().write(text)
        if len(self._values) == _MAX_VALUES:
            start = self._values.pop().start
            keys = None
        if self.tell() > start:
            self._values.append(Value(start, self.tell(), keys))
        return written

    def rendering(self) -> Rendering:
        return Rendering(self.getvalue(), self._values)


def keys_behind(expression: Expression) -> frozenset[str] | None:
    """Return the keys of the state that an expression reads, unless it also reads a template's variable."""
    keys = set()
    for path in _paths_in([expression]):
        match path.path:
            case ["state", str(key), *_]:
                keys.add(key)
            case ["run", *_]:
                pass
            case _:
                return None
    return frozenset(keys)


def _paths_in(expressions: Iterable[Expression]) -> Iterator[Path]:
    for expression in expressions:
        if isinstance(expression, Path):
            yield expression
        yield from _paths_in(expression.children())
