"""A claim beside the excerpts that bear on it. Every method of checking its words starts from this."""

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
from citewell_agent.evidence.wording.newness import measure_newness
from citewell_agent.evidence.wording.polarity import negations_differ
from citewell_agent.evidence.wording.qualifiers import qualifiers_differ
from citewell_agent.evidence.wording.question import Question
from citewell_agent.evidence.wording.words import Reader, Role

_SMOOTHING_WORDS = 2  # added to the count, since one new word among few may be chance
_RUNNERS_UP = 4
_PLAIN_CLAIM_WORDS = 5  # of content
_SENTENCE_WORDS = 4  # of any kind; a shorter item of a list needs its heading
_LABEL = re.compile(r"[*_]*[^:：\n]{1,40}[:：][*_]*(?=(?:\s+\S+){6})")  # as in "**Sick leave:** Tell your…"


class Comparison:
    def __init__(
        self, claim: Claim, figures: int, reader: Reader, index: ExcerptIndex, question: Question
    ) -> None:
        self.claim = claim
        self.figures = figures  # how many of its numbers and dates were found
        self.reader = reader
        self.index = index
        self._question = question
        # A list's lead-in is a claim of its own, so an item is aligned and matched without it.
        self.own_words = reader.read(_as_sentence(replace(claim, lead_in="")))
        self._terms = dict.fromkeys(
            word.term for word in self.own_words if word.has_content or word.role == Role.NUMBER
        )
        self.aligned = index.align(self._terms, claim.scope, claim.cited)
        self.closest = next(iter(self.aligned), None)
        self.names = Names(claim.scope, self.aligned, index, reader)
        # Its content is what the check of figures has left, by term.
        self._unchecked_text = without_figures(claim.text)
        self.content = {word.term: word for word in reader.read(self._unchecked_text) if word.has_content}
        self._label_end = label.end() if (label := _LABEL.match(claim.text)) else 0
        # As the model reads it, with its lead-in.
        self.sentence = self.names.as_in_closest(_as_sentence(claim))
        self.words = reader.read(self.sentence)

    @cached_property
    def runners_up(self) -> list[Excerpt]:
        """The excerpts that come next to the closest one, each taken alone."""
        ranked = self.index.rank(self._terms, self.claim.scope, self.claim.cited, 1 + _RUNNERS_UP)
        return [excerpt for excerpt in ranked if excerpt is not self.closest]

    @property
    def is_plain(self) -> bool:
        """It has few words, and needs no heading, lead-in or header row to be understood."""
        is_sentence = not self.claim.lead_in and len(self.own_words) >= _SENTENCE_WORDS
        is_alone = not self.claim.context or (is_sentence and not self.claim.text.startswith("|"))
        return is_alone and len(self.content) <= _PLAIN_CLAIM_WORDS

    @property
    def share_in_closest(self) -> float:
        """The share of the claim's content that the closest excerpt has."""
        return len(self.content.keys() & self.aligned[0].terms) / max(1, len(self.content))

    @cached_property
    def newness(self) -> dict[str, float]:
        """How new each content term is, from 0 to 1."""
        in_label = {term for term, word in self.content.items() if word.start < self._label_end}
        return measure_newness(
            self.content.values(),
            self._terms,
            self.aligned,
            in_scope={term for term in self.content if self.index.containing(term, self.claim.scope)},
            presupposed=self._question.presupposed | in_label,
            reader=self.reader,
        )

    def new_share(self, ignored: Collection[str] = ()) -> float:
        """Return the share of the claim's content that its sources lack."""
        new = sum(newness for term, newness in self.newness.items() if term not in ignored)
        return new / (len(self.content) + self.figures + _SMOOTHING_WORDS)

    @cached_property
    def new_names(self) -> list[str]:
        """The names that neither the sources nor the question have."""
        return [
            self._unchecked_text[word.start : word.end]
            for word in self.names.unknown(self._unchecked_text)
            if word.start >= self._label_end and word.term not in self._question.terms
        ]

    @cached_property
    def has_other_negation(self) -> bool:
        return bool(self.aligned) and self.differs_by_negation(self.aligned)

    @cached_property
    def has_other_qualifier(self) -> bool:
        return bool(self.aligned) and qualifiers_differ(self.sentence, self.aligned)

    def differs_by_negation(self, excerpts: Sequence[Excerpt]) -> bool:
        return negations_differ(self.sentence, self.words, excerpts)

    @cached_property
    def changes(self) -> list[Change]:
        """The places where the claim follows an excerpt, but for a word or two."""
        found = (change for each in self.aligned for change in find_changes(self.sentence, self.words, each))
        return [change for change in found if change.swaps_names or self._replaces_content(change)]

    def _replaces_content(self, change: Change) -> bool:
        """A word that has only moved within the sentence is no change."""
        ours = {word.term for word in self.words}
        adds = any(
            word.term in self.content and word.term not in change.excerpt.terms for word in change.added
        )
        return adds and any(word.has_content and word.term not in ours for word in change.removed)


def _as_sentence(claim: Claim) -> str:
    if claim.text.lstrip().startswith("|"):
        return row_as_sentence(claim.text, claim.context.rpartition("\n")[2])
    return as_plain_text(f"{claim.lead_in} {claim.text}").lstrip(",:; ")
