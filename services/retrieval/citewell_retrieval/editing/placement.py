"""Finds the stretches of a file's new reading that each hidden or reworded passage of the old one covers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from citewell_retrieval.editing.alignment import Alignment, Origin
from citewell_retrieval.editing.text import Edit, EditedText
from citewell_retrieval.editing.words import words_in

Stretch = tuple[int, int]

_MAX_DOUBTFUL_WORDS = 4  # reformatted ones at a passage's border, which are hidden to be safe
_TELLING_LENGTH = 3  # a shorter word may well be a list's marker, a tick or a footnote's mark


class Placement:
    """Gives each new word to the edit that it stands for. Edits go by their index in `old.overrides`."""

    def __init__(self, old: EditedText, alignment: Alignment) -> None:
        self._edits = old.overrides
        self._alignment = alignment
        self._new = alignment.new
        self._old_words = [
            alignment.old.between(each.passage.start, each.passage.end) for each in self._edits
        ]
        self._old_owners = {word: edit for edit, words in enumerate(self._old_words) for word in words}
        self._owners = [None if old is None else self._old_owners.get(old) for old in alignment.in_old]
        self._withheld = _withheld_words(old)
        self._doubtful: Counter[int] = Counter()  # new words that may be an edit's or its neighbour's
        self._reformatted: Counter[int] = Counter()  # new words that are an edit's, but equal none of its own
        self._unsure: set[int] = set()
        self._assign_unpaired()

    def stretches(self) -> list[list[Stretch]]:
        """Return each edit's stretches, in order. It has none if it can't be placed with confidence."""
        found = defaultdict(list)
        runs = groupby(range(len(self._new)), lambda word: (self._owners[word], self._new.pages[word]))
        for (edit, _), run in runs:
            words = list(run)
            if edit is not None:
                found[edit].append(self._new.stretch(words[0], words[-1]))
        return [found[edit] if self._is_sure(edit, found[edit]) else [] for edit in range(len(self._edits))]

    def _assign_unpaired(self) -> None:
        owners_of = cache(self._owners_of)
        origins = list(self._alignment.origins())
        for words, origin in origins:
            if origin:
                self._assign_reformatted(words, owners_of(origin))
        added = {word for words, origin in origins if not origin for word in words}
        for is_added, run in groupby(range(len(self._new)), added.__contains__):
            words_of_run = list(run)
            if is_added:
                self._assign_added(range(words_of_run[0], words_of_run[-1] + 1))
        self._hide_whole_parts(self._new.pages, added)
        self._hide_whole_parts(self._new.sections, added)

    def _owners_of(self, origin: Origin) -> set[int | None]:
        return {self._old_owners.get(word) for words in origin for word in words}

    def _assign_reformatted(self, words: range, candidates: set[int | None]) -> None:
        edits = sorted(edit for edit in candidates if edit is not None)
        if not edits:
            # Text that was visible can't turn into a withheld word, so these words were paired wrongly.
            self._unsure.update(self._withholding(words))
            return
        self._assign(words, edits[0])
        self._reformatted[edits[0]] += len(words)
        if len(candidates) > 1 and not all(map(self._is_hidden, candidates)):
            self._doubtful.update(dict.fromkeys(edits, len(words)))
            if self._new.fill_line(words):  # however short, it may be a row that readers saw
                self._unsure.update(edits)

    def _assign_added(self, gap: range) -> None:
        """What a reader adds, such as a clause's number or a chart's data, goes with the text around it."""
        left = self._owners[gap.start - 1] if gap.start else None
        right = self._owners[gap.stop] if gap.stop < len(self._new) else None
        for line in self._new.by_line(gap):
            if self._new.are_on_one_line(gap.start - 1, line.start):
                edit = left
            elif self._new.are_on_one_line(line.start, gap.stop):
                edit = right
            else:
                edit = left if self._is_hidden(right) or left == right else None
            has_prose = any(_is_prose(self._new.forms[word]) for word in line)
            if edit is not None and (self._is_hidden(edit) or not has_prose):
                self._assign(line, edit)
            elif repeated := self._withholding(line):  # as a merged cell's text may be
                self._assign(line, repeated[0])

    def _hide_whole_parts(self, parts: Sequence[object], added: set[int]) -> None:
        """Whoever hid all of a page, a slide or a section also meant what only the new reader finds there."""
        for _, part in groupby(range(len(self._new)), parts.__getitem__):
            words = list(part)
            owners = [self._owners[word] for word in words if word not in added]
            if owners and all(map(self._is_hidden, owners)):
                edit = owners[0]
                for word in words:
                    if self._owners[word] is None:
                        self._owners[word] = edit
                    edit = self._owners[word]

    def _withholding(self, words: range) -> list[int]:
        forms = (self._new.forms[word] for word in words)
        return [self._withheld[form] for form in forms if form in self._withheld]

    def _assign(self, words: range, edit: int) -> None:
        self._owners[words.start : words.stop] = [edit] * len(words)

    def _is_hidden(self, edit: int | None) -> bool:
        return edit is not None and self._edits[edit].passage.disabled

    def _is_sure(self, edit: int, stretches: Sequence[Stretch]) -> bool:
        old_words = self._old_words[edit]
        unpaired = sum(self._alignment.in_new[word] is None for word in old_words)
        is_mostly_found = 2 * (unpaired - self._reformatted[edit]) <= len(old_words)
        if edit in self._unsure or not is_mostly_found:
            return False
        if self._is_hidden(edit):
            return self._doubtful[edit] <= _MAX_DOUBTFUL_WORDS
        # A rewording replaces its words for good, so it must take no others. One old word may now be two.
        takes_others = self._doubtful[edit] or self._reformatted[edit] > 2 * unpaired + _MAX_DOUBTFUL_WORDS
        text = "\n".join(self._new.text[start:end] for start, end in stretches)
        return not takes_others and _have_same_columns(self._edits[edit], text)


def _withheld_words(old: EditedText) -> dict[str, int]:
    """Return the words that readers saw nowhere, each with an edit that keeps it from them."""
    visible = set(words_in(old.between()))
    return {
        word: index
        for index, edit in enumerate(old.overrides)
        for word in words_in(edit.original)
        if word not in visible and len(word) >= _TELLING_LENGTH
    }


def _is_prose(word: str) -> bool:
    return word.isalpha() and (len(word) >= _TELLING_LENGTH or not word.isascii())


def _have_same_columns(edit: Edit, text: str) -> bool:
    """Reworded rows would put their cells under the wrong names in a table that has other columns now."""
    old, new = (
        {line.count("|") - line.count(r"\|") for line in each.split("\n") if line.startswith("|")}
        for each in (edit.original, text)
    )
    return not (old and new) or old == new
