"""Finds the excerpt that says the opposite of a claim, by its words alone."""

from citewell_agent.evidence.wording.comparison import Comparison
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.matching import is_copy
from citewell_agent.evidence.wording.polarity import find_opposite_word
from citewell_agent.evidence.wording.qualifiers import is_restricted

_MIN_DENIED_WORDS = 2
_DENIED_SHARE = 0.75


def opposing(comparison: Comparison) -> Excerpt | None:
    """Return an excerpt that has "fell" where the claim has "rose", or the like."""
    if comparison.has_other_negation:  # "not more" may well mean "less"
        return None
    return find_opposite_word(comparison.words, comparison.aligned, comparison.reader)


def is_negated_copy(comparison: Comparison) -> bool:
    return comparison.has_other_negation and is_copy(comparison)


def flat_denial(comparison: Comparison) -> Excerpt | None:
    """Return an excerpt that flatly negates most of the claim's content, if no other affirms it."""
    if not comparison.closest:
        return None
    needed = max(_MIN_DENIED_WORDS, _DENIED_SHARE * len(comparison.content))
    candidates = (comparison.closest, *comparison.runners_up)
    relevant = [each for each in candidates if len(each.terms & comparison.content.keys()) >= needed]
    if not relevant or is_restricted(relevant[0]):
        return None
    return relevant[0] if all(comparison.differs_by_negation([each]) for each in relevant) else None


def perhaps_reversed(comparison: Comparison) -> Excerpt | None:
    """Return an excerpt that differs by a negation, or has the opposite of a new word anywhere."""
    new_stems = (word.stem for term, word in comparison.content.items() if comparison.newness[term])
    opposites = set().union(*(comparison.reader.opposites.get(stem, ()) for stem in new_stems))
    for excerpt in comparison.aligned:
        if any(word.stem in opposites for word in excerpt.words) or comparison.differs_by_negation([excerpt]):
            return excerpt
    return None
