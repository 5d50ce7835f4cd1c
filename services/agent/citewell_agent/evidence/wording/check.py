"""Decides whether the sources support a claim's words, by the cheapest method that can tell."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_ENTAILMENT,
    CHECK_METHOD_MATCH,
    CHECK_METHOD_NONE,
    CHECK_METHOD_OVERLAP,
    STATEMENT_STATUS_CONTRADICTED,
    STATEMENT_STATUS_SUPPORTED,
    STATEMENT_STATUS_UNSUPPORTED,
    CheckMethod,
    StatementStatus,
)
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.models import Inference, LanguageModels, ModelsUnavailable
from citewell_agent.evidence.wording.alignment import ExcerptIndex
from citewell_agent.evidence.wording.comparison import Comparison, Question
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.languages import Languages
from citewell_agent.evidence.wording.words import Reader

# docs/performance.md says how these numbers were chosen.
# Doubt is the share of a claim's words that are new, plus the model's surprise at it.
_SURPRISE_WEIGHT = 0.085
_LEAST_ENTAILMENT = 0.003  # below this, the model's probabilities mean nothing
_NEGATION_DOUBT = 0.2
_MAX_DOUBT = 0.8
# One false alarm spoils an answer's verdict, so only a short answer can afford less tolerance.
_MAX_DOUBT_IF_SHORT = 0.66
_SHORT_ANSWER_WORDS = 40
_SHORT_SHARE = 0.25

# Shares of new words:
_MOSTLY_NEW = 0.6
_PARTLY_NEW = 0.4
_HARDLY_NEW = 0.2

_SHARED_TO_CONTRADICT = 0.8
_LIKELY = 0.5
_CERTAIN = 0.9
_SIMPLE_CLAIM_WORDS = 6  # the model was trained on such sentences

_MAX_INFERRED_CLAIMS = 300  # of one output; about half a minute of a core
_YES_OR_NO_QUESTION = re.compile(
    r"(?i)\W*(?:is|are|am|was|were|do|does|did|can|could|may|must|should|will|would|has|have"
    r"|ist|sind|gibt|darf|dürfen|kann|können|muss|müssen|hat|haben|est-ce)\b|.*吗"
)


@dataclass(frozen=True)
class Assessment:
    status: "StatementStatus.ValueType"
    method: "CheckMethod.ValueType"
    excerpt: Excerpt | None  # that supports or contradicts the claim, or else comes closest
    reason: str = ""


class WordingChecker:
    """Checks the claims of one answer. `given` is what the asker said."""

    def __init__(
        self, languages: Languages, models: LanguageModels | None, given: str, claims: Sequence[Claim]
    ) -> None:
        self._languages = languages
        self._models = models
        self._reader = Reader(languages.of_answer)
        self._index = ExcerptIndex(self._reader)
        open_questions = "\n".join(line for line in given.splitlines() if not _YES_OR_NO_QUESTION.match(line))
        self._question = Question(self._terms(given), self._terms(open_questions))
        words = sum(len(self._reader.read(claim.text)) for claim in claims)
        self._is_short = words <= _SHORT_ANSWER_WORDS
        self._max_doubt = _MAX_DOUBT_IF_SHORT if self._is_short else _MAX_DOUBT
        self._inferences_left = _MAX_INFERRED_CLAIMS

    def compare(self, claim: Claim) -> Comparison:
        return Comparison(claim, self._reader, self._index, self._question)

    def assess(self, comparison: Comparison, *, figures: int, rests_on_data: bool) -> Assessment:
        """`figures` counts the claim's numbers and dates, which were all found.

        It rests on data if one of them is from a table or was calculated.
        """
        if assessment := self._by_matching(comparison, figures):
            return assessment
        if self._is_foreign(comparison):
            reason = "Only its numbers and dates could be checked, since its sources are in another language."
            return _unchecked(comparison, reason)
        return (
            self._by_overlap(comparison, figures, rests_on_data)
            or self._by_entailment(comparison, figures)
            or self._without_model(comparison, figures)
        )

    def _by_matching(self, comparison: Comparison, figures: int) -> Assessment | None:
        if not comparison.claim.scope:
            return _unsupported(comparison, CHECK_METHOD_OVERLAP)
        if not comparison.content and figures and not comparison.has_other_negation:
            return _supported(comparison, CHECK_METHOD_MATCH)
        if not comparison.content and not figures:
            return _unchecked(comparison, "It says too little to be compared with the sources.")
        if comparison.matching:
            return Assessment(STATEMENT_STATUS_SUPPORTED, CHECK_METHOD_MATCH, comparison.matching)
        if comparison.is_near_match and self._reader.knows_negations and not comparison.opposing:
            return _supported(comparison, CHECK_METHOD_MATCH)
        return None

    def _is_foreign(self, comparison: Comparison) -> bool:
        return all(
            source.number in self._languages.foreign_sources
            for source in comparison.claim.cited or comparison.claim.scope
        )

    def _by_overlap(self, comparison: Comparison, figures: int, rests_on_data: bool) -> Assessment | None:
        share = _new_share(comparison.newness, figures)
        if comparison.opposing and share <= _PARTLY_NEW:
            return _contradicted(comparison.opposing, CHECK_METHOD_OVERLAP)
        if share > _MOSTLY_NEW or not (comparison.aligned or figures):
            return _unsupported(comparison, CHECK_METHOD_OVERLAP)
        # The model can't read tables or do sums, and the check of figures has matched the row and column.
        if rests_on_data and not comparison.has_other_negation:
            if comparison.new_names:
                return _unknown_name(comparison)
            if share <= _PARTLY_NEW:
                return _supported(comparison, CHECK_METHOD_OVERLAP)
        return None

    def _by_entailment(self, comparison: Comparison, figures: int) -> Assessment | None:
        self._inferences_left -= 1
        if self._inferences_left < 0 or not comparison.aligned:
            return None
        changes = comparison.changes
        pairs = [
            (comparison.premise, comparison.sentence),
            *((each.original, each.changed) for each in changes),
        ]
        inferences = self._infer(pairs)
        if inferences is None:
            return None
        whole, *of_changes = inferences
        if whole.entailment >= _CERTAIN:
            return _supported(comparison, CHECK_METHOD_ENTAILMENT)
        newness = dict(comparison.newness)
        for change, inference in zip(changes, of_changes, strict=True):
            is_sure = change.is_one_word and inference.contradiction >= _CERTAIN
            if is_sure or min(inference.contradiction, whole.contradiction) >= _LIKELY:
                return _contradicted(change.excerpt, CHECK_METHOD_ENTAILMENT)
            if inference.entailment >= _CERTAIN:  # they are synonyms
                newness.update((word.term, 0) for word in change.added if word.term in newness)
        if comparison.new_names:
            return _unknown_name(comparison)
        return self._weigh(comparison, whole, _new_share(newness, figures))

    def _weigh(self, comparison: Comparison, whole: Inference, new_share: float) -> Assessment:
        surprise = -math.log(whole.entailment + _LEAST_ENTAILMENT)
        doubt = new_share + _SURPRISE_WEIGHT * surprise
        if comparison.has_other_negation:
            doubt += _NEGATION_DOUBT
        is_doubtful = doubt > self._max_doubt or (self._is_short and new_share >= _SHORT_SHARE and whole.entailment < _LIKELY)
        # It takes unrelated sentences for contradictory, so it is believed only where they share their words.
        is_simple = len(comparison.content) <= _SIMPLE_CLAIM_WORDS
        least_share = _LIKELY if is_simple else _SHARED_TO_CONTRADICT
        may_contradict = whole.contradiction >= _CERTAIN and comparison.share_in_closest >= least_share
        if not is_doubtful and not may_contradict:
            return _supported(comparison, CHECK_METHOD_ENTAILMENT)
        # Sentences from different places mislead the model, so it also gets the closest one alone.
        closest = comparison.aligned[0]
        alone = whole
        if len(comparison.aligned) > 1:
            [alone] = self._infer([(closest.text, comparison.sentence)]) or [whole]
        if may_contradict and alone.contradiction >= _CERTAIN:
            return _contradicted(closest, CHECK_METHOD_ENTAILMENT)
        if is_doubtful and alone.entailment < _LIKELY:
            return _unsupported(comparison, CHECK_METHOD_ENTAILMENT)
        return _supported(comparison, CHECK_METHOD_ENTAILMENT)

    def _without_model(self, comparison: Comparison, figures: int) -> Assessment:
        share = _new_share(comparison.newness, figures)
        if comparison.new_names:
            return _unknown_name(comparison)
        if share > _PARTLY_NEW and not figures and self._reader.knows_negations:
            return _unsupported(comparison, CHECK_METHOD_OVERLAP)
        if share <= _HARDLY_NEW and comparison.has_other_negation:
            return _contradicted(comparison.aligned[0], CHECK_METHOD_OVERLAP)
        # Only a model could tell whether a word in another's place is its synonym.
        if share <= _HARDLY_NEW and self._reader.knows_negations and not comparison.changes:
            return _supported(comparison, CHECK_METHOD_OVERLAP)
        return _unchecked(comparison, "It rewords its source, and no entailment model could compare the two.")

    def _infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference] | None:
        try:
            return self._models.infer(pairs, self._languages.of_answer) if self._models else None
        except ModelsUnavailable:
            return None

    def _terms(self, text: str) -> frozenset[str]:
        return frozenset(word.term for word in self._reader.read(text))


def _new_share(newness: Mapping[str, float], figures: int) -> float:
    """Two words are added to the count, since one new word among few may be chance."""
    return sum(newness.values()) / (len(newness) + figures + 2)


def _supported(comparison: Comparison, method: "CheckMethod.ValueType") -> Assessment:
    return Assessment(STATEMENT_STATUS_SUPPORTED, method, next(iter(comparison.aligned), None))


def _unsupported(comparison: Comparison, method: "CheckMethod.ValueType") -> Assessment:
    closest = next(iter(comparison.aligned), None)
    return Assessment(STATEMENT_STATUS_UNSUPPORTED, method, closest, "No source was found to say this.")


def _unknown_name(comparison: Comparison) -> Assessment:
    reason = f"No cited source names “{comparison.new_names[0][:100]}”."
    return replace(_unsupported(comparison, CHECK_METHOD_OVERLAP), reason=reason)


def _unchecked(comparison: Comparison, reason: str) -> Assessment:
    return replace(_unsupported(comparison, CHECK_METHOD_NONE), reason=reason)


def _contradicted(excerpt: Excerpt, method: "CheckMethod.ValueType") -> Assessment:
    reason = f"Source {excerpt.source.number} says otherwise."
    return Assessment(STATEMENT_STATUS_CONTRADICTED, method, excerpt, reason)
