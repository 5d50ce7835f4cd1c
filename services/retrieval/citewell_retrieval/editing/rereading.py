"""Takes edits and citations over to a new reading of the same file.

Since the file is the same, its text is matched by words, and no edit may lapse.
"""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.alignment import Alignment
from citewell_retrieval.editing.cutting import Cutter
from citewell_retrieval.editing.placement import Placement, Stretch
from citewell_retrieval.editing.text import Edit, EditedText
from citewell_retrieval.editing.words import Words
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.search.hits import cited_text

_MAX_QUESTIONS = 20  # as many as an editor may save
_MAX_NAMED_PASSAGES = 5
_FEWEST_WORDS_HELD = 3  # a passage that has fewer of a citation's words may have them by chance


@dataclass(frozen=True)
class Reading:
    text: str
    passages: list[Passage]


@dataclass(frozen=True)
class FormerPassage:
    """Where a passage of an earlier reading stands in the present one."""

    digest: str
    text_start: int
    text_end: int
    positions: list[int]


def citation_digest(page: int, text: str) -> str:
    return hashlib.sha256(f"{page}\n{text}".encode()).hexdigest()


def unplaced_edits(old: Reading, passages: Sequence[Passage]) -> UnreadableFile:
    """Every reader sees a document's warnings and errors, so this one quotes nothing."""
    starts = {passage.start for passage in passages}
    places = [
        f"number {number} on page {each.page}" if each.page else f"number {number}"
        for number, each in enumerate(old.passages, 1)
        if each.start in starts
    ]
    named = ", ".join(places[:_MAX_NAMED_PASSAGES])
    others = " and others" if len(places) > _MAX_NAMED_PASSAGES else ""
    return UnreadableFile(
        f"some hidden or edited passages can't be found for certain in the new text ({named}{others}); "
        "an editor can narrow the document's readers, undo those edits, retry it, and make them again"
    )


def reread(
    old: Reading, former: Sequence[FormerPassage], new: Reading, keep_written: bool
) -> tuple[list[Passage], list[FormerPassage]]:
    """Return the new passages with the old edits, and the places of all earlier passages.

    With `keep_written`, questions and captions that models wrote go along too. Raises `UnreadableFile`.
    """
    rereading = _Rereading(old, new)
    rereading.carry_edits()
    if keep_written:
        rereading.carry_written()
    return rereading.passages, rereading.former_passages(former)


class _Rereading:
    def __init__(self, old: Reading, new: Reading) -> None:
        self._old = old
        self._new = new
        self._cutter = Cutter(new.text, new.passages)

    @property
    def passages(self) -> list[Passage]:
        return self._cutter.passages

    @cached_property
    def _alignment(self) -> Alignment:
        return Alignment(Words(self._old.text, self._old.passages), Words(self._new.text, self._new.passages))

    def carry_edits(self) -> None:
        text = EditedText.of(self._old.text, self._old.passages)
        if self._old.text == self._new.text:
            placed = [
                (edit, self._apply(edit, [(edit.passage.start, edit.passage.end)])) for edit in text.edits
            ]
        else:
            found = Placement(text, self._alignment).stretches() if text.overrides else []
            placed = [
                (edit, self._apply(edit, each)) for edit, each in zip(text.overrides, found, strict=True)
            ]
            placed += [(edit, self._annotate(edit.passage)) for edit in text.edits if not edit.overrides_file]
        if unplaced := [edit.passage for edit, is_placed in placed if not is_placed]:
            raise unplaced_edits(self._old, unplaced)

    def carry_written(self) -> None:
        for old in self._old.passages:
            if (old.questions or old.caption) and not (old.edited or old.disabled):
                successor = self._successor_of(old)
                if successor and not successor.edited:
                    _add_written(successor, old)

    def former_passages(self, earlier: Sequence[FormerPassage]) -> list[FormerPassage]:
        stretches = {each.digest: (each.text_start, each.text_end) for each in earlier}
        for old in self._old.passages:
            stretches.setdefault(citation_digest(old.page, cited_text(old)), (old.start, old.end))
        for passage in self.passages:  # these are found by their text
            stretches.pop(citation_digest(passage.page, cited_text(passage)), None)
        return [self._former_passage(digest, *stretch) for digest, stretch in stretches.items()]

    def _apply(self, edit: Edit, stretches: Sequence[Stretch]) -> bool:
        """If its words are now in several places, the longest gets the edit, and the others are hidden."""
        if not stretches:
            return False
        longest = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
        hiding = Edit(Passage(disabled=True), original="", wording="")
        for stretch in stretches:
            start, end = self._within_passages(*stretch)
            own = edit if stretch == longest else hiding
            if own.wording == own.original:
                own = replace(own, wording=self._new.text[start:end])
            if not self._cutter.apply(own, start, end):
                return False
        return True

    def _within_passages(self, start: int, end: int) -> Stretch:
        """Leave out markup that belongs to no passage, such as the first border of a row that is cut."""
        first = self.passages[self._cutter.overlapping(start, end).start]
        return max(start, min(first.start, end)), end

    def _annotate(self, old: Passage) -> bool:
        """Give an editor's questions and caption to the passage that has most of the old one's words."""
        if successor := self._successor_of(old):
            successor.edited = True
            _add_written(successor, old)
        return bool(successor)

    def _successor_of(self, old: Passage) -> Passage | None:
        if old.caption or old.start == old.end:  # the first passage stands for a picture
            return self.passages[0]
        held = self._words_held(old.start, old.end)
        return self.passages[max(held, key=lambda position: len(held[position]))] if held else None

    def _words_held(self, start: int, end: int) -> dict[int, list[int]]:
        """Return the new words that equal those of an old stretch, by the position of their passage."""
        held: dict[int, list[int]] = {}
        for old in self._alignment.old.between(start, end):
            if (word := self._alignment.in_new[old]) is not None:
                place = self._alignment.new.starts[word]
                position = max(bisect_right(self._passage_starts, place) - 1, 0)
                held.setdefault(position, []).append(word)
        return held

    @cached_property
    def _passage_starts(self) -> list[int]:
        """It is first needed when all cuts have been made."""
        return [passage.start for passage in self.passages]

    def _place_before(self, start: int) -> int:
        """Return where the text before an old place ends in the new reading."""
        count = bisect_left(self._paired_words, start, key=lambda pair: self._alignment.old.starts[pair[0]])
        if not count:
            return 0
        _, word = self._paired_words[count - 1]
        return self._alignment.new.stretch(word, word)[1]

    @cached_property
    def _paired_words(self) -> list[tuple[int, int]]:
        return [(old, new) for old, new in enumerate(self._alignment.in_new) if new is not None]

    def _former_passage(self, digest: str, start: int, end: int) -> FormerPassage:
        if self._old.text == self._new.text:
            return FormerPassage(digest, start, end, list(self._cutter.overlapping(start, end)))
        if not (held := self._words_held(start, end)):  # the new reader leaves it out, or spells it otherwise
            place = self._place_before(start)
            return FormerPassage(digest, place, place, [])
        enough = min(_FEWEST_WORDS_HELD, max(map(len, held.values())))
        positions = sorted(position for position, words in held.items() if len(words) >= enough)
        start, end = self._alignment.new.stretch(min(held[positions[0]]), max(held[positions[-1]]))
        return FormerPassage(digest, start, end, positions)


def _add_written(passage: Passage, old: Passage) -> None:
    questions = {" ".join(question.split()): question for question in (*passage.questions, *old.questions)}
    passage.questions[:] = list(questions.values())[-_MAX_QUESTIONS:]
    passage.caption = passage.caption or old.caption
