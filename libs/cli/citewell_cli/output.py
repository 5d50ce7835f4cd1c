"""Results go to standard output; progress and failures go to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Annotated

import typer
from google.protobuf.message import Message
from rich.cells import cell_len, set_cell_size

from citewell.codec import to_json
from citewell.errors import CitewellError, InvalidArgument
from citewell.v1.search_pb2 import Hit
from citewell.v1.sources_pb2 import Citation

AsJson = Annotated[bool, typer.Option("--json", help="Print the API's JSON.")]

# A document or a model could otherwise send commands to the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WORD_SEPARATORS = re.compile(r"[\x0b\x0c\x1c-\x1f\x85]")  # the control characters that are white space


def show(text: str = "", *, end: str = "\n") -> None:
    print(for_terminal(text), end=end, flush=True)


def tell(text: str) -> None:
    print(for_terminal(text), file=sys.stderr, flush=True)


def for_terminal(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("", _WORD_SEPARATORS.sub(" ", text))


def show_json(value: object, *, indent: int | None = 2) -> None:
    plain = json.dumps(value, indent=indent, ensure_ascii=False, default=_message_json)
    show(_CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", plain))


def _message_json(message: Message) -> object:
    return to_json(message)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show("\n".join(table_lines(header, rows)))


def table_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    lines = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines]


def place_of(passage: Hit | Citation) -> str:
    return f"{passage.document}, page {passage.page}" if passage.HasField("page") else passage.document


def key_values(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise InvalidArgument(f"{pair!r} must be KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs or ())


def brief(text: str, characters: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= characters else f"{line[: characters - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def command_output() -> Iterator[None]:
    """Ends a failed command with one line, and no traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and YAML are UTF-8, whatever the locale
    try:
        yield
    except (CitewellError, OSError, UnicodeError) as error:
        tell(f"error: {error}")
        raise SystemExit(1) from None
