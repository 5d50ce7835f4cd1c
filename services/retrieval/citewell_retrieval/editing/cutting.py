"""Cuts a new text's passages again, so that each edit that is carried over has one of its own."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.prefixes import HEADER, prefix_at
from citewell_retrieval.editing.text import Edit

_MARKUP = " \t\n|:-#`"


class Cutter:
    def __init__(self, text: str, passages: Sequence[Passage]) -> None:
        self.text = text
        self.passages = list(passages)
        self._table_prefixes = {each.table: each.prefix for each in passages if HEADER.search(each.prefix)}

    def overlapping(self, start: int, end: int) -> range:
        """Return the positions of the passages in a stretch of the text, or else that of the nearest."""
        first = bisect_right(self.passages, start, key=lambda passage: passage.end)
        first = min(first, len(self.passages) - 1)
        stop = bisect_left(self.passages, end, key=lambda passage: passage.start)
        return range(first, max(stop, first + 1))

    def apply(self, edit: Edit, start: int, end: int) -> bool:
        """Give the edit a passage at this stretch, unless another edit has taken it."""
        positions = self.overlapping(start, end)
        covered = self.passages[positions.start : positions.stop]
        if any(each.disabled or each.edited for each in covered):
            return False
        first, last = covered[0], covered[-1]
        own = self._part(first, start, end)
        for other in covered[1:]:
            own.boxes.extend(other.boxes if other.page == own.page else ())
            if other.table and not own.table:
                own.table = other.table
        own.disabled = edit.passage.disabled
        if edit.passage.edited:
            _reword(own, edit)
        before = self._remainder(first, first.start, start)
        after = self._remainder(last, end, last.end)
        self.passages[positions.start : positions.stop] = [*before, own, *after]
        return True

    def _remainder(self, passage: Passage, start: int, end: int) -> list[Passage]:
        stretch = self.text[start:end]
        if not stretch.strip(_MARKUP):
            return []
        start += len(stretch) - len(stretch.lstrip())
        return [self._part(passage, start, start + len(stretch.strip()))]

    def _part(self, passage: Passage, start: int, end: int) -> Passage:
        """Make a passage from part of another. It keeps all the boxes, since they can't be divided."""
        part = Passage()
        part.CopyFrom(passage)
        part.prefix = prefix_at(start, passage, self.text, self._table_prefixes.get(passage.table, ""))
        part.text = part.prefix + self.text[start:end]
        part.start = start
        part.end = end
        if "|" not in part.text:
            part.ClearField("table")
        return part


def _reword(passage: Passage, edit: Edit) -> None:
    if edit.has_own_prefix:
        passage.prefix = edit.passage.prefix
    elif HEADER.match(edit.wording):
        passage.prefix = ""
    passage.text = passage.prefix + edit.wording
    passage.edited = True
    passage.caption = edit.passage.caption
    passage.questions[:] = edit.passage.questions
