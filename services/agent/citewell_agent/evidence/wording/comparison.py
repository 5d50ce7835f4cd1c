"""Compares a claim's words with those of its sources. It needs no model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.figures.check import without_figures
from citewell_agent.evidence.wording.alignment import ExcerptIndex
from citewell_agent.evidence.wording.changes import Change, find_changes
from citewell_agent.evidence.wording.excerpts import Excerpt, as_plain_text, row_as_sentence
from citewell_agent.evidence.wording.names import Names
from citewell_agent.evidence.wording.polarity import find_opposite_word, negations_differ
from citewell_agent.evidence.wording.qualifiers import qualifiers_differ
from citewell_agent.evidence.wording.question import Question
from citewell_agent.evidence.wording.vocabulary import QUALIFIERS, english_words
from citewell_agent.evidence.wording.words import Reader, Role, Word

# A word counts as half new if only an unrelated sentence has it, or only the question.
_HALF_NEW = 0.5
_GENERAL_WORD_WEIGHT = 0.5
_SMOOTHING_WORDS = 2  # added to the count, since one new word among few may be chance
_RUNNERS_UP = 4
_PLAIN_CLAIM_WORDS = 5
_SENTENCE_WORDS = 4
_NEAR_CHARACTERS = 100
_COPIED_SHARE = 0.6
_MIN_DENIED_WORDS = 2
_DENIED_SHARE = 0.75
_CLAUSE_EXCERPTS = 2
_CLAUSE_BREAK = re.compile(r"; |, (?:and|but|while) | and (?=(?:is|are|was|were|has|have|all|the) )")
_LABEL = re.compile(r"[*_]*[^:：\n]{1,40}[:：][*_]*(?=(?:\s+\S+){6})")  # as in "**Sick leave:** Tell your…"


class Comparison:
    def __init__(
        self, claim: Claim, figures: int, reader: Reader, index: ExcerptIndex, question: Question
    ) -> None:
        self.claim = claim
        self.figures = figures  # how many of its numbers and dates were found
        self._reader = reader
        self._index = index
        self._question = question
        # A list's lead-in is a claim of its own, so an item matches without it.
        self._own_words = reader.read(_as_sentence(replace(claim, lead_in="")))
        self._own_text = without_figures(claim.text)
        self._label_end = label.end() if (label := _LABEL.match(claim.text)) else 0
        self.content = {word.term: word for word in reader.read(self._own_text) if word.has_content}
        self._terms = dict.fromkeys(
            word.term for word in self._own_words if word.has_content or word.role == Role.NUMBER
        )
        self.aligned = index.align(self._terms, claim.scope, claim.cited)
        self.closest = next(iter(self.aligned), None)
        self._names = Names(claim.scope, self.aligned, index, reader)
        self.sentence = self._names.as_in_closest(_as_sentence(claim))  # what the model reads
        self._words = reader.read(self.sentence)

    @property
    def runners_up(self) -> list[Excerpt]:
        """The excerpts that come next to the closest one, each taken alone."""
        ranked = self._index.rank(self._terms, self.claim.scope, self.claim.cited, 1 + _RUNNERS_UP)
        return [excerpt for excerpt in ranked if excerpt is not self.closest]

    @cached_property
    def matching(self) -> Excerpt | None:
        """An excerpt that has all of the claim's words in a row, and doesn't negate them."""
        phrase = _phrase(self._own_words)
        for excerpt in self.aligned:
            theirs = _phrase(excerpt.words)
            # In a language whose negations are unknown, any word that is left out may be one.
            has_phrase = phrase in theirs if self._reader.knows_negations else phrase == theirs
            if has_phrase and not self._negations_differ([excerpt]):
                return excerpt
        return None

    @cached_property
    def is_near_match(self) -> bool:
        """One excerpt has the claim's content in the same order, and nothing that could turn it round."""
        if not self.aligned or self.has_other_negation:
            return False
        excerpt = self.aligned[0]
        ours = [
            word.term for word in self._own_words if word.role != Role.FUNCTION or word.stem in QUALIFIERS
        ]
        theirs = [word.term for word in excerpt.words]
        remaining = iter(theirs)
        is_in_order = all(term in remaining for term in ours)
        return is_in_order and (
            not excerpt.is_prose or _span_of(ours, excerpt.words) <= 2 * len(self._own_words)
        )

    def new_share(self, ignored: Collection[str] = ()) -> float:
        """Return the share of the claim's content that its sources lack."""
        new = sum(newness for term, newness in self._newness.items() if term not in ignored)
        return new / (len(self.content) + self.figures + _SMOOTHING_WORDS)

    @property
    def directions(self) -> set[str]:
        return {term for term, word in self.content.items() if word.stem in self._reader.direction_stems}

    @cached_property
    def new_names(self) -> list[str]:
        """The names that neither the sources nor the question have."""
        return [
            self._own_text[word.start : word.end]
            for word in self._names.unknown(self._own_text)
            if word.start >= self._label_end and word.term not in self._question.terms
        ]

    @property
    def replaces_a_name(self) -> bool:
        """Say whether it has a new name that the model can't tell from one in the closest excerpt."""
        names = [name.casefold() for name in self.new_names if not name.isupper()]
        is_decisive = any(self.is_plain or name not in english_words() for name in names)
        return is_decisive and self._names.leaves_out_a_name(self.sentence)

    @cached_property
    def has_other_negation(self) -> bool:
        return bool(self.aligned) and self._negations_differ(self.aligned)

    @cached_property
    def has_other_qualifier(self) -> bool:
        return bool(self.aligned) and qualifiers_differ(self.sentence, self.aligned)

    @property
    def is_copy(self) -> bool:
        """The closest excerpt has all of the claim's content, and little more."""
        theirs = {word.term for word in self.aligned[0].words if word.has_content}
        return theirs >= self.content.keys() and len(self.content) >= _COPIED_SHARE * len(theirs)

    @property
    def is_negated_copy(self) -> bool:
        return self.has_other_negation and self.is_copy

    @property
    def has_negation(self) -> bool:
        return any(word.role == Role.NEGATION for word in self._words)

    @property
    def flat_denial(self) -> Excerpt | None:
        """An excerpt that has most of the claim's content and negates it, if no other such one affirms it."""
        if not self.closest:
            return None
        needed = max(_MIN_DENIED_WORDS, _DENIED_SHARE * len(self.content))
        candidates = (self.closest, *self.runners_up)
        complete = [each for each in candidates if len(each.terms & self.content.keys()) >= needed]
        is_denied = bool(complete) and all(self._negations_differ([each]) for each in complete)
        return complete[0] if is_denied else None

    @cached_property
    def opposing(self) -> Excerpt | None:
        """An excerpt that has "fell" where the claim has "rose", or the like."""
        if self.has_other_negation:  # "not more" may well mean "less"
            return None
        return find_opposite_word(self._words, self.aligned, self._reader)

    @property
    def perhaps_reversed(self) -> Excerpt | None:
        """An excerpt that differs by a negation, or has the opposite of a new word, wherever that stands."""
        new_stems = (word.stem for term, word in self.content.items() if self._newness[term])
        opposites = set().union(*(self._reader.opposites.get(stem, ()) for stem in new_stems))
        for excerpt in self.aligned:
            has_opposite = any(word.stem in opposites for word in excerpt.words)
            if has_opposite or self._negations_differ([excerpt]):
                return excerpt
        return None

    @property
    def clauses(self) -> list[tuple[str, str]]:
        """Each clause of a compound claim, after its own closest excerpts. Empty if one has none."""
        pairs = []
        for clause in _CLAUSE_BREAK.split(self.sentence):
            terms = [word.term for word in self._reader.read(clause) if word.role != Role.FUNCTION]
            aligned = self._index.align(terms, self.claim.scope, self.claim.cited)[:_CLAUSE_EXCERPTS]
            if not aligned:
                return []
            pairs.append((" ".join(excerpt.text for excerpt in aligned), clause))
        return pairs if len(pairs) > 1 else []

    @cached_property
    def changes(self) -> list[Change]:
        """The places where the claim follows an excerpt, but for a word or two."""
        terms = {word.term for word in self._words}
        return [
            change
            for excerpt in self.aligned
            for change in find_changes(self.sentence, self._words, excerpt)
            if change.swaps_names
            or (
                any(word.term in self.content and word.term not in excerpt.terms for word in change.added)
                and any(word.has_content and word.term not in terms for word in change.removed)
            )
        ]

    @property
    def share_in_closest(self) -> float:
        """The share of the claim's content that the closest excerpt has."""
        return len(self.content.keys() & self.aligned[0].terms) / max(1, len(self.content))

    @property
    def is_plain(self) -> bool:
        """It has few words, and needs no heading, lead-in or header row to be understood."""
        is_sentence = not self.claim.lead_in and len(self._own_words) >= _SENTENCE_WORDS
        is_alone = not self.claim.context or (is_sentence and not self.claim.text.startswith("|"))
        return is_alone and len(self.content) <= _PLAIN_CLAIM_WORDS

    @property
    def premise(self) -> str:
        """What the model reads the claim against. A plain one is never drawn from several places."""
        excerpts = [each for each in self.aligned if not self.is_plain or _are_near(each, self.aligned[0])]
        in_order = sorted(excerpts, key=lambda excerpt: (excerpt.source.number, excerpt.start))
        return " ".join(excerpt.text for excerpt in in_order)

    @cached_property
    def _newness(self) -> dict[str, float]:
        """How new each content term is, from 0 for one that an aligned excerpt has, to 1."""
        return {term: self._newness_of(word) for term, word in self.content.items()}

    @cached_property
    def _aligned_terms(self) -> set[str]:
        """A further excerpt that adds only one term has it by chance, and doesn't count."""
        if not self.closest:
            return set()
        missing = self._terms.keys() - self.closest.terms
        related = [self.closest, *(each for each in self.aligned[1:] if len(each.terms & missing) > 1)]
        return set().union(*(each.terms | each.context_terms for each in related))

    def _negations_differ(self, excerpts: Sequence[Excerpt]) -> bool:
        return negations_differ(self.sentence, self._words, excerpts)

    def _newness_of(self, word: Word) -> float:
        if word.term in self._aligned_terms or self._has_synonym(word):
            return 0
        is_in_scope = self._is_in_scope(word)
        is_presupposed = word.term in self._question.presupposed or word.start < self._label_end
        if is_in_scope and is_presupposed:
            return 0
        newness = _HALF_NEW if is_in_scope or is_presupposed else 1
        return _GENERAL_WORD_WEIGHT * newness if word.stem in self._reader.general_stems else newness

    def _has_synonym(self, word: Word) -> bool:
        synonyms = self._reader.synonyms.get(word.stem, set()) - {word.stem}
        return any(each.stem in synonyms for excerpt in self.aligned for each in excerpt.words)

    def _is_in_scope(self, word: Word) -> bool:
        return bool(self._index.containing(word.term, self.claim.scope))


def _as_sentence(claim: Claim) -> str:
    if claim.text.lstrip().startswith("|"):
        return row_as_sentence(claim.text, claim.context.rpartition("\n")[2])
    return as_plain_text(f"{claim.lead_in} {claim.text}").lstrip(",:; ")


def _are_near(one: Excerpt, other: Excerpt) -> bool:
    gap = max(one.start, other.start) - min(one.end, other.end)
    return one.source.number == other.source.number and gap <= _NEAR_CHARACTERS


def _phrase(words: Sequence[Word]) -> str:
    return f" {' '.join(word.stem for word in words)} "


def _span_of(terms: Sequence[str], words: Sequence[Word]) -> int:
    """Return over how many words the terms are spread."""
    places = [place for place, word in enumerate(words) if word.term in terms]
    return places[-1] - places[0] + 1
