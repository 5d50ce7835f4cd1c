"""The parts of an answer that are checked, each with the sources that it may rest on."""

from dataclasses import dataclass

from citewell.v1.sources_pb2 import Source


@dataclass(frozen=True)
class Claim:
    """A sentence, list item or table row of an answer."""

    start: int
    end: int
    text: str  # as long as the span, with `\0` in place of code, markers and fixed text
    context: str  # what it is read with: its heading and lead-in, or its table's header row
    cited: tuple[Source, ...]  # by its sentence; with none, by its paragraph; with none, by the answer
    scope: tuple[Source, ...]  # those, and then the others that may support it
