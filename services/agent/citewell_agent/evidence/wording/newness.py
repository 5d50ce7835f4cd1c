"""Measures how far each of a claim's words is from its sources."""

from collections.abc import Collection, Iterable, Sequence

from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.words import Reader, Word

_HALF_NEW = 0.5
_GENERAL_WORD_WEIGHT = 0.5


def measure_newness(
    content: Iterable[Word],
    terms: Collection[str],
    aligned: Sequence[Excerpt],
    *,
    in_scope: Collection[str],
    presupposed: Collection[str],
    reader: Reader,
) -> dict[str, float]:
    """Give 0 to a word that an aligned excerpt has, and 1 to one that is found nowhere.

    A word is half new if only an unrelated sentence has it, or only the question.
    """
    aligned_terms = _related_terms(terms, aligned)
    aligned_stems = {word.stem for excerpt in aligned for word in excerpt.words}

    def newness_of(word: Word) -> float:
        synonyms = reader.synonyms.get(word.stem, set()) - {word.stem}
        is_in_scope = word.term in in_scope
        is_presupposed = word.term in presupposed
        if word.term in aligned_terms or synonyms & aligned_stems or (is_in_scope and is_presupposed):
            return 0
        newness = _HALF_NEW if is_in_scope or is_presupposed else 1
        return _GENERAL_WORD_WEIGHT * newness if word.stem in reader.general_stems else newness

    return {word.term: newness_of(word) for word in content}


def _related_terms(terms: Collection[str], aligned: Sequence[Excerpt]) -> set[str]:
    """A further excerpt that adds only one of the terms has it by chance, and doesn't count."""
    if not aligned:
        return set()
    closest, *others = aligned
    missing = set(terms) - closest.terms
    related = [closest, *(each for each in others if len(each.terms & missing) > 1)]
    return set().union(*(each.terms | each.context_terms for each in related))
