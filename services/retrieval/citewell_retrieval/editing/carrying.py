"""Carries hidden and edited passages over to a document's next version.

A change elsewhere in the file can move the borders between passages. So an edit is matched by its
original text, and the new passages are cut again around that text.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.text import Edit, EditedText
from citewell_retrieval.parsing.tables import TABLE

_OPENING_HEADINGS = re.compile(r"(#{1,6} .*\n+)+")


@dataclass(frozen=True)
class Carried:
    passages: list[Passage]  # all of the new version's
    lapsed: list[Passage]  # those of the old version whose edits found no place


def carry_over(
    old: EditedText, text: str, passages: Sequence[Passage], *, same_picture: bool = True
) -> Carried:
    result = list(passages)
    lapsed = []
    for edit in old.edits:
        describes_picture = not edit.original or (edit.passage.edited and edit.passage.caption)
        forms = [] if describes_picture and not same_picture else [edit, *_below_headings(edit)]
        for form in forms:
            applied = [
                _apply(form, start, text, result) for start in _new_starts(form, old.as_read, text, result)
            ]
            if any(applied):
                break
        else:
            lapsed.append(edit.passage)
    return Carried(result, lapsed)


def _below_headings(edit: Edit) -> list[Edit]:
    """Return the edit without its opening headings, if it has any, since a renamed page has a new one."""
    headings = _OPENING_HEADINGS.match(edit.original)
    if not headings or not (edit.passage.disabled or edit.wording.startswith(headings[0])):
        return []
    passage = Passage()
    passage.CopyFrom(edit.passage)
    passage.start += headings.end()
    rest = edit.original[headings.end() :]
    return [Edit(passage, rest, edit.wording.removeprefix(headings[0]))] if rest else []


def _new_starts(edit: Edit, old_text: str, text: str, passages: Sequence[Passage]) -> list[int]:
    """Find where the edit belongs. Of a text that stood in several places, it changed only one."""
    if not edit.original:  # a picture with no text
        return [] if text else [0]
    borders = _borders(old_text, edit.passage.start, edit.passage.end)
    before = list(_occurrences(edit.original, borders, old_text))
    now = list(_occurrences(edit.original, borders, text))
    if before == [edit.passage.start]:
        return now
    if len(before) == len(now) and edit.passage.start in before:
        return [now[before.index(edit.passage.start)]]
    alike = [start for start in now if passages[_index_at(passages, start)].headings == edit.passage.headings]
    return alike if edit.passage.disabled or len(alike) == 1 else []


def _occurrences(wanted: str, borders: tuple[int, int], text: str) -> Iterator[int]:
    """Yield those that are set apart at least as clearly, so that `pay: 50` is not found in `pay: 500`."""
    start = text.find(wanted)
    while start >= 0:
        left, right = _borders(text, start, start + len(wanted))
        fits = left >= borders[0] and right >= borders[1]
        if fits:
            yield start
        start = text.find(wanted, start + (len(wanted) if fits else 1))


def _borders(text: str, start: int, end: int) -> tuple[int, int]:
    return _border(text[start - 1 : start] if start else ""), _border(text[end : end + 1])


def _border(neighbour: str) -> int:
    """Rank what stands beside a passage: the end of a line, then a space, then anything else."""
    if neighbour in ("", "\n"):
        return 2
    return 1 if neighbour.isspace() else 0


def _index_at(passages: Sequence[Passage], place: int) -> int:
    return max(bisect_right(passages, place, key=lambda passage: passage.start) - 1, 0)


def _apply(edit: Edit, start: int, text: str, passages: list[Passage]) -> bool:
    """Give the edit a passage of its own at this place, unless another edit has taken it."""
    end = start + len(edit.original)
    first = _index_at(passages, start)
    last = _index_at(passages, max(end - 1, start))
    if any(each.disabled or each.edited for each in passages[first : last + 1]):
        return False
    own = _part(passages[first], start, end, edit.wording)
    own.disabled = edit.passage.disabled
    if edit.passage.edited:
        own.edited = True
        own.caption = edit.passage.caption
        own.questions[:] = edit.passage.questions
    before = _remainder(passages[first], passages[first].start, start, text)
    after = _remainder(passages[last], end, passages[last].end, text)
    passages[first : last + 1] = [*before, own, *after]
    return True


def _remainder(passage: Passage, start: int, end: int, text: str) -> list[Passage]:
    stretch = text[start:end]
    if not (words := stretch.strip()):
        return []
    start += stretch.index(words)
    return [_part(passage, start, start + len(words), words)]


def _part(passage: Passage, start: int, end: int, wording: str) -> Passage:
    """Make a passage from part of another. If it starts within a table, it gets that table's header."""
    part = Passage()
    part.CopyFrom(passage)
    above = passage.text[: max(len(passage.text) - (passage.end - start), 0)]
    headers = [table["header"] for table in TABLE.finditer(above) if table.end() == len(above)]
    part.text = wording if TABLE.match(wording) else "".join([*headers, wording])
    part.start = start
    part.end = end
    return part
