"""A document's text with its hidden passages taken out, and its edited passages put in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.prefixes import HEADER, cells_in, paragraphs_in


@dataclass(frozen=True)
class Edit:
    """A hidden or edited passage. Its `start` and `end` are places in the text as it was read."""

    passage: Passage
    original: str  # what the file has there
    wording: str  # what the passage has instead, without its prefix
    has_own_prefix: bool = False  # the editor has reworded the prefix too

    @property
    def replacement(self) -> str:
        return "" if self.passage.disabled else self.wording

    @property
    def growth(self) -> int:
        return len(self.replacement) - len(self.original)

    @property
    def overrides_file(self) -> bool:
        """New questions or a new caption leave the file's own content as it is."""
        return self.passage.disabled or self.wording != self.original


@dataclass(frozen=True)
class EditedText:
    as_read: str = ""
    edits: Sequence[Edit] = ()  # in order

    @classmethod
    def of(cls, as_read: str, passages: Iterable[Passage]) -> "EditedText":
        changed = (passage for passage in passages if passage.disabled or passage.edited)
        in_order = sorted(changed, key=lambda passage: passage.start)
        return cls(as_read, [_edit_of(passage, as_read) for passage in in_order])

    @cached_property
    def overrides(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.overrides_file]

    def between(self, start: int = 0, end: int | None = None) -> str:
        """Return the edited form of a stretch of the text as it was read. No edit may straddle its ends."""
        end = len(self.as_read) if end is None else end
        pieces = []
        for edit in self.edits:
            if start <= edit.passage.start and edit.passage.end <= end:
                pieces += [self.as_read[start : edit.passage.start], edit.replacement]
                start = edit.passage.end
        return "".join([*pieces, self.as_read[start:end]])


def _edit_of(passage: Passage, as_read: str) -> Edit:
    original = as_read[passage.start : passage.end]
    prefix = passage.prefix or _unmarked_prefix(passage, as_read)
    labels = [*paragraphs_in(prefix), *cells_in(prefix)] if passage.edited else []
    # A long label is shortened with an ellipsis.
    has_own_prefix = any(part.strip() not in as_read for label in labels for part in label.split("…"))
    return Edit(passage, original, passage.text.removeprefix(prefix), has_own_prefix)


def _unmarked_prefix(passage: Passage, as_read: str) -> str:
    """Return the table's header that a passage of 0.1.0 repeats, since those have no `prefix`."""
    header = HEADER.match(passage.text)
    if not header or HEADER.match(f"{as_read[passage.start : passage.end]}\n"):
        return ""
    return header[0] if as_read.rfind(header[0], 0, passage.start) >= 0 else ""
