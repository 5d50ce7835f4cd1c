"""Carries hidden and edited passages over to a document's next version.

A change elsewhere in the file can move the borders between passages. So an edit is matched by its
original text, and the new passages are cut again around that text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.cutting import Cutter
from citewell_retrieval.editing.text import Edit, EditedText

_OPENING_HEADINGS = re.compile(r"(#{1,6} .*\n+)+")


@dataclass(frozen=True)
class Carried:
    passages: list[Passage]  # all of the new version's
    lapsed: list[Passage]  # those of the old version whose edits found no place


def carry_over(
    old: EditedText, text: str, passages: Sequence[Passage], *, same_picture: bool = True
) -> Carried:
    cutter = Cutter(text, passages)
    lapsed = []
    for edit in old.edits:
        describes_picture = not edit.original or (edit.passage.edited and edit.passage.caption)
        forms = [] if describes_picture and not same_picture else [edit, *_below_headings(edit)]
        for form in forms:
            starts = _new_starts(form, old.as_read, cutter)
            applied = [cutter.apply(form, start, start + len(form.original)) for start in starts]
            if any(applied):
                break
        else:
            lapsed.append(edit.passage)
    return Carried(cutter.passages, lapsed)


def _below_headings(edit: Edit) -> list[Edit]:
    """Return the edit without its opening headings, if it has any, since a renamed page has a new one."""
    headings = _OPENING_HEADINGS.match(edit.original)
    if not headings or not (edit.passage.disabled or edit.wording.startswith(headings[0])):
        return []
    passage = Passage()
    passage.CopyFrom(edit.passage)
    passage.start += headings.end()
    rest = edit.original[headings.end() :]
    wording = edit.wording.removeprefix(headings[0])
    return [replace(edit, passage=passage, original=rest, wording=wording)] if rest else []


def _new_starts(edit: Edit, old_text: str, cutter: Cutter) -> list[int]:
    """Find where the edit belongs. Of a text that stood in several places, it changed only one."""
    if not edit.original:  # a picture with no text
        return [] if cutter.text else [0]
    borders = _borders(old_text, edit.passage.start, edit.passage.end)
    before = list(_occurrences(edit.original, borders, old_text))
    now = list(_occurrences(edit.original, borders, cutter.text))
    if before == [edit.passage.start]:
        return now
    if len(before) == len(now) and edit.passage.start in before:
        return [now[before.index(edit.passage.start)]]
    holders = {start: cutter.passages[cutter.overlapping(start, start).start] for start in now}
    alike = [start for start, holder in holders.items() if holder.headings == edit.passage.headings]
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
