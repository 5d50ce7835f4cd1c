"""Finds where a claim only repeats an excerpt."""

from collections.abc import Sequence

from citewell_agent.evidence.wording.comparison import Comparison
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.vocabulary import QUALIFIERS
from citewell_agent.evidence.wording.words import Role, Word

_MAX_SPREAD = 2  # times the claim's length
_COPIED_SHARE = 0.6


def exact_match(comparison: Comparison) -> Excerpt | None:
    """Return an excerpt that has all of the claim's words in a row, and doesn't negate them."""
    ours = _phrase(comparison.own_words)
    for excerpt in comparison.aligned:
        theirs = _phrase(excerpt.words)
        # In a language whose negations are unknown, any word that is left out may be one.
        has_phrase = ours in theirs if comparison.reader.knows_negations else ours == theirs
        if has_phrase and not comparison.differs_by_negation([excerpt]):
            return excerpt
    return None


def is_near_match(comparison: Comparison) -> bool:
    """Say whether the closest excerpt has the claim's content in the same order, with the same negations."""
    excerpt = comparison.closest
    if not excerpt or comparison.has_other_negation or not comparison.reader.knows_negations:
        return False
    words = comparison.own_words
    ours = [word.term for word in words if word.role != Role.FUNCTION or word.stem in QUALIFIERS]
    remaining = (word.term for word in excerpt.words)
    if not all(term in remaining for term in ours):
        return False
    return not excerpt.is_prose or _spread_of(ours, excerpt.words) <= _MAX_SPREAD * len(words)


def is_copy(comparison: Comparison) -> bool:
    """Say whether the closest excerpt has all of the claim's content, in any order, and little more."""
    theirs = {word.term for word in comparison.aligned[0].words if word.has_content}
    return theirs >= comparison.content.keys() and len(comparison.content) >= _COPIED_SHARE * len(theirs)


def _phrase(words: Sequence[Word]) -> str:
    return f" {' '.join(word.stem for word in words)} "


def _spread_of(terms: Sequence[str], words: Sequence[Word]) -> int:
    places = [place for place, word in enumerate(words) if word.term in terms]
    return places[-1] - places[0] + 1
