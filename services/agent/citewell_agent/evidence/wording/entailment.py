"""Asks the entailment model about a claim that rewords its sources, and weighs the reply.

The model is small. Alone, it finds what was reversed but not what was added, so new words count too.
docs/performance.md says how the thresholds were chosen.
"""

import math
from collections.abc import Collection, Sequence

from citewell.v1.evidence_pb2 import CHECK_METHOD_ENTAILMENT
from citewell_agent.evidence.models import Inference, LanguageModels, ModelsUnavailable
from citewell_agent.evidence.wording.assessment import (
    Assessment,
    contradicted,
    supported,
    unknown_name,
    unsupported,
)
from citewell_agent.evidence.wording.comparison import Comparison
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.premises import premise_of, premises_by_clause
from citewell_agent.evidence.wording.reversals import is_negated_copy, perhaps_reversed
from citewell_agent.evidence.wording.vocabulary import english_words

# The model's probabilities:
_UNLIKELY = 0.05
_LIKELY = 0.5
_CERTAIN = 0.9
_LEAST_ENTAILMENT = 0.003  # lower ones differ only by noise

_MAX_NEW_SHARE_TO_RESTATE = 0.25  # a claim with more new words adds something to its sources

# Doubt is the share of a claim's words that are new, plus the model's surprise at the claim.
_SURPRISE_WEIGHT = 0.07  # of the negative logarithm of the probability that the claim is entailed
_MAX_DOUBT = 0.83

# One false alarm spoils an answer's verdict, so only short answers and plain claims are held to these.
_MAX_DOUBT_IF_STRICT = 0.55
_NEGATION_DOUBT = 0.2
_QUALIFIER_DOUBT = 0.25
_CONTRADICTION_DOUBT = 0.2
_PATCHWORK_SHARE = 0.5  # no sentence has more of its words, though several together may have all

# The model takes unrelated sentences for contradictory, so the two must share this much of their content.
_SHARED_TO_CONTRADICT = 0.8
_SHARED_TO_CONTRADICT_IF_SIMPLE = 0.5
_SIMPLE_CLAIM_WORDS = 6  # the model was trained on such sentences

_MAX_CLAIMS = 300  # of one output; about half a minute of a core


class EntailmentChecker:
    """Checks the reworded claims of one answer."""

    def __init__(self, models: LanguageModels, language: str, *, is_short_answer: bool) -> None:
        self._models = models
        self._language = language
        self._is_short_answer = is_short_answer
        self._claims_left = _MAX_CLAIMS

    def assess(self, comparison: Comparison) -> Assessment | None:
        """Return None if the model can't be asked."""
        if not self._claims_left or not comparison.aligned:
            return None
        self._claims_left -= 1
        try:
            return self._assess(comparison)
        except ModelsUnavailable:
            return None

    def _assess(self, comparison: Comparison) -> Assessment:
        """Ask about the whole claim, and about each place where it changes a word or two of an excerpt."""
        changes = comparison.changes
        whole, *of_changes = self._infer(
            [
                (premise_of(comparison), comparison.sentence),
                *((each.original, each.changed) for each in changes),
            ]
        )
        if whole.entailment >= _CERTAIN and not _replaces_a_name(comparison):
            return supported(comparison.closest, CHECK_METHOD_ENTAILMENT)
        synonyms: set[str] = set()
        for change, inference in zip(changes, of_changes, strict=True):
            is_reversed_word = change.is_one_word and inference.contradiction >= _CERTAIN
            if is_reversed_word or min(inference.contradiction, whole.contradiction) >= _LIKELY:
                return self._unless_entailed(
                    comparison, contradicted(change.excerpt, CHECK_METHOD_ENTAILMENT)
                )
            if inference.entailment >= _CERTAIN:
                synonyms.update(word.term for word in change.added)
        if comparison.new_names:
            return unknown_name(comparison.closest, comparison.new_names[0])
        return self._weigh(comparison, whole, synonyms)

    def _weigh(self, comparison: Comparison, whole: Inference, synonyms: Collection[str]) -> Assessment:
        """The model is seldom sure of a free rewording, so a claim is supported unless it raises doubt."""
        closest = comparison.aligned[0]
        is_contradicted = whole.contradiction >= _CERTAIN
        restates = comparison.new_share(synonyms) <= _MAX_NEW_SHARE_TO_RESTATE
        if is_negated_copy(comparison) and whole.contradiction >= _LIKELY:
            return self._unless_entailed(comparison, contradicted(closest, CHECK_METHOD_ENTAILMENT))
        if is_contradicted and restates and (excerpt := perhaps_reversed(comparison)):
            return self._unless_entailed(comparison, contradicted(excerpt, CHECK_METHOD_ENTAILMENT))
        is_doubtful = self._is_doubtful(comparison, whole, synonyms)
        may_contradict = is_contradicted and _has_same_subject(comparison)
        if not is_doubtful and not may_contradict:
            return supported(closest, CHECK_METHOD_ENTAILMENT)
        # Sentences from different places mislead the model, so it also gets the closest one alone.
        alone = whole if len(comparison.aligned) == 1 else self._infer_from([closest], comparison)[0]
        if may_contradict and alone.contradiction >= _CERTAIN:
            return self._unless_entailed(comparison, contradicted(closest, CHECK_METHOD_ENTAILMENT))
        if is_doubtful and alone.entailment < _LIKELY:
            return self._unless_entailed(comparison, unsupported(closest, CHECK_METHOD_ENTAILMENT))
        return supported(closest, CHECK_METHOD_ENTAILMENT)

    def _is_doubtful(self, comparison: Comparison, whole: Inference, synonyms: Collection[str]) -> bool:
        if is_negated_copy(comparison):
            return True
        new_share = comparison.new_share(synonyms)
        surprise = -math.log(whole.entailment + _LEAST_ENTAILMENT)
        doubt = new_share + _SURPRISE_WEIGHT * surprise
        if not comparison.is_plain and not self._is_short_answer:
            return doubt > _MAX_DOUBT
        doubt += _signs_of_reversal(comparison, whole)
        adds_words = new_share >= _MAX_NEW_SHARE_TO_RESTATE and whole.entailment < _LIKELY
        is_patchwork = (
            comparison.is_plain and not comparison.figures and comparison.share_in_closest <= _PATCHWORK_SHARE
        )
        return adds_words or (is_patchwork and whole.entailment < _UNLIKELY) or doubt > _MAX_DOUBT_IF_STRICT

    def _unless_entailed(self, comparison: Comparison, failure: Assessment) -> Assessment:
        """The closest sentence may be beside the point, so try the runners-up, and then clause by clause."""
        others = comparison.runners_up
        for excerpt, inference in zip(others, self._infer_from(others, comparison), strict=True):
            if inference.entailment >= _LIKELY:
                return supported(excerpt, CHECK_METHOD_ENTAILMENT)
        of_clauses = self._infer(premises_by_clause(comparison))
        if of_clauses and all(each.entailment >= _LIKELY for each in of_clauses):
            return supported(comparison.closest, CHECK_METHOD_ENTAILMENT)
        return failure

    def _infer_from(self, excerpts: Sequence[Excerpt], comparison: Comparison) -> list[Inference]:
        return self._infer([(excerpt.text, comparison.sentence) for excerpt in excerpts])

    def _infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        inferences = self._models.infer(pairs, self._language) if pairs else []
        if inferences is None:
            raise ModelsUnavailable(f"the model doesn't know the language {self._language}")
        return inferences


def _replaces_a_name(comparison: Comparison) -> bool:
    """To the model, rare names are all alike. An acronym may be another spelling, so it doesn't count."""
    names = [name.casefold() for name in comparison.new_names if not name.isupper()]
    is_decisive = any(comparison.is_plain or name not in english_words() for name in names)
    return is_decisive and comparison.names.leaves_out_a_name(comparison.sentence)


def _signs_of_reversal(comparison: Comparison, whole: Inference) -> float:
    doubt = 0.0
    if comparison.has_other_negation and whole.contradiction >= _UNLIKELY:
        doubt += _NEGATION_DOUBT
    if comparison.has_other_qualifier:
        doubt += _QUALIFIER_DOUBT
    if whole.contradiction >= _CERTAIN:
        doubt += _CONTRADICTION_DOUBT
    return doubt


def _has_same_subject(comparison: Comparison) -> bool:
    is_simple = len(comparison.content) <= _SIMPLE_CLAIM_WORDS
    needed = _SHARED_TO_CONTRADICT_IF_SIMPLE if is_simple else _SHARED_TO_CONTRADICT
    return comparison.share_in_closest >= needed
