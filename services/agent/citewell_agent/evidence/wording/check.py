"""Decides whether the sources support a claim's words, by the cheapest method that can tell."""

import re
from collections.abc import Sequence
from dataclasses import replace

from citewell.v1.evidence_pb2 import CHECK_METHOD_MATCH, CHECK_METHOD_OVERLAP
from citewell_agent.evidence.claims import Claim, ClaimKind
from citewell_agent.evidence.models import LanguageModels
from citewell_agent.evidence.wording.alignment import ExcerptIndex
from citewell_agent.evidence.wording.assessment import (
    Assessment,
    contradicted,
    overstated,
    supported,
    unchecked,
    unknown_name,
    unsupported,
)
from citewell_agent.evidence.wording.comparison import Comparison
from citewell_agent.evidence.wording.entailment import EntailmentChecker
from citewell_agent.evidence.wording.languages import detect_languages
from citewell_agent.evidence.wording.matching import exact_match, is_copy, is_near_match
from citewell_agent.evidence.wording.question import read_question
from citewell_agent.evidence.wording.reversals import flat_denial, opposing
from citewell_agent.evidence.wording.words import Reader, Role

# Shares of a claim's words that its sources lack:
_MOSTLY_NEW = 0.6
_PARTLY_NEW = 0.4
_HARDLY_NEW = 0.2

_SHORT_ANSWER_WORDS = 40
_MODAL_VERB = re.compile(r"\b(?:may|can|cannot|must) \w")
_REASON = re.compile(
    r"(?i)\b(?:because|(?:due|thanks|owing) to|(?:driven|caused|helped) by|as a result of)\b"
)
_SAYS_TOO_LITTLE = "It says too little to be compared with the sources."
_IN_ANOTHER_LANGUAGE = (
    "Only its numbers and dates could be checked, since its sources are in another language."
)


class WordingChecker:
    """Checks the claims of one answer. `given` is what the asker said."""

    def __init__(self, claims: Sequence[Claim], given: str, models: LanguageModels | None) -> None:
        self._languages = detect_languages(claims, models)
        language = self._languages.of_answer
        self._reader = Reader(language)
        self._index = ExcerptIndex(self._reader)
        self._question = read_question(given, self._reader)
        is_short = sum(len(self._reader.read(claim.text)) for claim in claims) <= _SHORT_ANSWER_WORDS
        self._entailment = EntailmentChecker(models, language, is_short_answer=is_short) if models else None

    def compare(self, claim: Claim, figures: int = 0) -> Comparison:
        """`figures` counts the claim's numbers and dates that were found."""
        return Comparison(claim, figures, self._reader, self._index, self._question)

    def assess(self, comparison: Comparison, *, rests_on_data: bool) -> Assessment:
        """A claim rests on data if one of its numbers is from a table or was calculated."""
        return (
            self._by_matching(comparison)
            or self._by_language(comparison)
            or self._by_overlap(comparison, rests_on_data)
            or (self._entailment and self._entailment.assess(comparison))
            or self._without_model(comparison)
        )

    def assess_reply(self, reply: Claim) -> Assessment:
        """Check a bare yes or no, which can be done only if a source flatly denies what was asked."""
        asked = self.compare(replace(reply, text=self._question.yes_or_no, lead_in=""))
        is_negative_question = any(word.role == Role.NEGATION for word in asked.words)
        if not is_negative_question and (denial := flat_denial(asked)):
            if reply.kind == ClaimKind.YES:
                return contradicted(denial, CHECK_METHOD_OVERLAP)
            if reply.kind == ClaimKind.NO:
                return supported(denial, CHECK_METHOD_OVERLAP)
        return unchecked(asked.closest, _SAYS_TOO_LITTLE)

    def contradiction_of_title(self, title: Claim) -> Assessment | None:
        """A heading or lead-in needs no support, but must not turn a source's sentence round."""
        denial = flat_denial(self.compare(title)) if _MODAL_VERB.search(title.text) else None
        return contradicted(denial, CHECK_METHOD_OVERLAP) if denial else None

    def _by_matching(self, comparison: Comparison) -> Assessment | None:
        closest = comparison.closest
        if not comparison.claim.scope:
            return unsupported(closest, CHECK_METHOD_OVERLAP)
        if not comparison.content and not comparison.figures:
            return unchecked(closest, _SAYS_TOO_LITTLE)
        if not comparison.content and not comparison.has_other_negation:
            return supported(closest, CHECK_METHOD_MATCH)
        if comparison.has_other_qualifier:
            return None
        if excerpt := exact_match(comparison):
            return supported(excerpt, CHECK_METHOD_MATCH)
        if is_near_match(comparison) and not opposing(comparison):
            return supported(closest, CHECK_METHOD_MATCH)
        return None

    def _by_language(self, comparison: Comparison) -> Assessment | None:
        claim = comparison.claim
        sources = claim.cited or claim.scope
        has_foreign_sources = all(source.number in self._languages.foreign_sources for source in sources)
        # One sentence is too little to tell its language by, unless its words are new too.
        is_foreign = claim.start in self._languages.foreign_claims and comparison.new_share() > _PARTLY_NEW
        return (
            unchecked(comparison.closest, _IN_ANOTHER_LANGUAGE) if has_foreign_sources or is_foreign else None
        )

    def _by_overlap(self, comparison: Comparison, rests_on_data: bool) -> Assessment | None:
        share = comparison.new_share()
        if share <= _PARTLY_NEW and (excerpt := opposing(comparison)):
            return contradicted(excerpt, CHECK_METHOD_OVERLAP)
        # The model hardly heeds words such as "must" and "only".
        if comparison.has_other_qualifier and is_copy(comparison) and not comparison.has_other_negation:
            return overstated(comparison.aligned[0])
        if share > _MOSTLY_NEW or not (comparison.aligned or comparison.figures):
            return unsupported(comparison.closest, CHECK_METHOD_OVERLAP)
        # The model can't read tables or do sums, and the check of figures has matched the row and column.
        if rests_on_data and not comparison.has_other_negation:
            if comparison.new_names:
                return unknown_name(comparison.closest, comparison.new_names[0])
            if _gives_new_reason(comparison):
                return unsupported(comparison.closest, CHECK_METHOD_OVERLAP)
            # A table has no "rose" or "higher", which the check of figures has compared too.
            directions = [word.term for word in comparison.words if word.stem in self._reader.direction_stems]
            if comparison.new_share(ignored=directions) <= _PARTLY_NEW:
                return supported(comparison.closest, CHECK_METHOD_OVERLAP)
        return None

    def _without_model(self, comparison: Comparison) -> Assessment:
        closest = comparison.closest
        share = comparison.new_share()
        if comparison.new_names:
            return unknown_name(closest, comparison.new_names[0])
        if share > _PARTLY_NEW and not comparison.figures and self._reader.knows_negations:
            return unsupported(closest, CHECK_METHOD_OVERLAP)
        if share <= _HARDLY_NEW and comparison.has_other_negation:
            return contradicted(comparison.aligned[0], CHECK_METHOD_OVERLAP)
        # Only a model could tell whether a word in another's place is its synonym.
        is_changed = bool(comparison.changes) or comparison.has_other_qualifier
        if share <= _HARDLY_NEW and self._reader.knows_negations and not is_changed:
            return supported(closest, CHECK_METHOD_OVERLAP)
        return unchecked(closest, "It rewords its source, and no entailment model could compare the two.")


def _gives_new_reason(comparison: Comparison) -> bool:
    """A table shows that a number changed, but not why."""
    cue = _REASON.search(comparison.sentence)
    if not cue:
        return False
    reason = [
        word for word in comparison.words if word.start >= cue.end() and word.term in comparison.newness
    ]
    return sum(comparison.newness[word.term] for word in reason) > _MOSTLY_NEW * len(reason)
