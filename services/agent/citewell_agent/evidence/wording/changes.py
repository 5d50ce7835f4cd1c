"""Finds where a claim follows a source's sentence, but has another word or a negation in one place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.words import Role, Word

_MAX_CHANGED_WORDS = 2  # on either side; more is a rewording
_MIN_SHARED_WORDS = 2  # around the change
_CONTEXT_WORDS = 3  # on each side, in what the entailment model compares
_COMPARED_WORDS = 120  # the comparison takes quadratic time


@dataclass(frozen=True)
class Change:
    excerpt: Excerpt
    removed: Sequence[Word]  # of the excerpt
    added: Sequence[Word]  # of the claim
    original: str  # the excerpt's words around the change
    changed: str  # the same words, with the claim's in place of the removed ones
    is_one_word: bool  # it stands in the place of one other, between words that the two share

    @property
    def swaps_names(self) -> bool:
        return _has_name(self.removed) and _has_name(self.added)


def find_changes(text: str, words: Sequence[Word], excerpt: Excerpt) -> Iterator[Change]:
    theirs = _significant(excerpt.words)
    ours = _significant(words)
    matcher = SequenceMatcher(
        None, [each.term for each in theirs], [each.term for each in ours], autojunk=False
    )
    edits = matcher.get_opcodes()
    for index, (kind, first, last, our_first, our_last) in enumerate(edits):
        if kind == "equal":
            continue
        before = edits[index - 1][2] - edits[index - 1][1] if index else 0
        after = edits[index + 1][2] - edits[index + 1][1] if index + 1 < len(edits) else 0
        removed = theirs[first:last]
        added = ours[our_first:our_last]
        # At a sentence's start or end, only the words beside the shared ones correspond.
        if not before:
            removed = removed[-1:]
            added = added[-1:]
        elif not after:
            removed = removed[:1]
            added = added[:1]
        if before + after < _MIN_SHARED_WORDS or not (removed and added):
            continue
        if max(len(removed), len(added)) > _MAX_CHANGED_WORDS:
            continue
        place = theirs.index(removed[0])
        start = theirs[place - _CONTEXT_WORDS].start if place > _CONTEXT_WORDS else 0
        end = theirs[min(place + len(removed) + _CONTEXT_WORDS, len(theirs)) - 1].end
        left = excerpt.text[start : removed[0].start]
        right = excerpt.text[removed[-1].end : end]
        changed = left + text[added[0].start : added[-1].end] + right
        is_one_word = bool(before and after) and len(removed) == len(added) == 1
        yield Change(excerpt, removed, added, excerpt.text[start:end], changed, is_one_word)


def _significant(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.role != Role.FUNCTION][:_COMPARED_WORDS]


def _has_name(words: Sequence[Word]) -> bool:
    return any(word.role == Role.NAME for word in words)
