"""Finds where a claim turns a source round, by a negation or by a word of opposite meaning."""

import re
from collections.abc import Sequence

from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.words import Reader, Role, Word

_SCOPE_WORDS = 2  # the content words after a negation that it most surely applies to
_NEIGHBOURS = 2  # on each side of a word
_CLAUSE_END = re.compile(r"[,;.()—，；。]|\b(?:but|and|so|because|while|unless|if|until|which)\b")


def negations_differ(text: str, words: Sequence[Word], excerpts: Sequence[Excerpt]) -> bool:
    """Say whether the claim negates what the excerpts affirm, or affirms what the first one negates."""
    our_terms = {word.term for word in words}
    their_terms = set().union(*(excerpt.terms for excerpt in excerpts))
    we_negate, near_our_negations = _negated_terms(text, words)
    they_negate, _ = _negated_terms(excerpts[0].text, excerpts[0].words)
    near_their_negations = set().union(*(_negated_terms(each.text, each.words)[1] for each in excerpts))
    adds_negation = bool(we_negate & their_terms) and not near_our_negations & near_their_negations
    drops_negation = bool(they_negate & our_terms) and not they_negate & near_our_negations
    return adds_negation or drops_negation


def find_opposite_word(words: Sequence[Word], excerpts: Sequence[Excerpt], reader: Reader) -> Excerpt | None:
    """Return the excerpt that has a word's opposite, and beside it what the word has beside it."""
    stems = {word.stem for word in words}
    for place, word in enumerate(words):
        # Where a claim has both sides, their neighbours overlap.
        if word.stem not in reader.opposites or stems & reader.opposites[word.stem]:
            continue
        if any(
            each.role == Role.NEGATION for each in words[place + 1 : place + 2]
        ):  # "may not" is "must not"
            continue
        neighbours = _neighbours(words, place)
        agreement, _ = _closest(reader.synonyms[word.stem], neighbours, excerpts)
        opposition, opposing = _closest(reader.opposites[word.stem], neighbours, excerpts)
        if opposition > agreement and opposition >= min(_NEIGHBOURS, len(neighbours)):
            return opposing
    return None


def _closest(
    stems: set[str], neighbours: set[str], excerpts: Sequence[Excerpt]
) -> tuple[int, Excerpt | None]:
    """Return the most of these neighbours that one of the stems has in an excerpt, and that excerpt."""
    found = (
        (len(neighbours & _neighbours(excerpt.words, place)), excerpt)
        for excerpt in excerpts
        for place, word in enumerate(excerpt.words)
        if word.stem in stems and not _follows_negation(excerpt.words, place)  # "not paid" is "unpaid"
    )
    return max(found, key=lambda pair: pair[0], default=(0, None))


def _follows_negation(words: Sequence[Word], place: int) -> bool:
    return any(word.role == Role.NEGATION for word in words[max(0, place - _NEIGHBOURS) : place])


def _neighbours(words: Sequence[Word], place: int) -> set[str]:
    reach = 3 * _NEIGHBOURS  # leaves room for function words
    before = [word.term for word in words[max(0, place - reach) : place] if word.role != Role.FUNCTION]
    after = [word.term for word in words[place + 1 : place + 1 + reach] if word.role != Role.FUNCTION]
    return {*before[-_NEIGHBOURS:], *after[:_NEIGHBOURS]}


def _negated_terms(text: str, words: Sequence[Word]) -> tuple[set[str], set[str]]:
    """Return the terms that a negation surely applies to, and all those of the clauses that have one."""
    negated: set[str] = set()
    near: set[str] = set()
    for clause in _clauses(text, words):
        terms = [word.term for word in clause if word.has_content]
        count = 0
        for word in _without_double_negations(clause):
            if word.has_content:
                count += 1
            elif word.role == Role.NEGATION:
                # With nothing after it, as in "Smoking is forbidden", it applies to what is before it.
                negated.update(terms[count : count + _SCOPE_WORDS] or terms[-_SCOPE_WORDS:])
                near.update(terms)
    return negated, near


def _without_double_negations(clause: Sequence[Word]) -> list[Word]:
    """What is "not forbidden" is allowed."""
    kept: list[Word] = []
    for word in clause:
        if word.role == Role.NEGATION and kept and kept[-1].role == Role.NEGATION:
            kept.pop()
        else:
            kept.append(word)
    return kept


def _clauses(text: str, words: Sequence[Word]) -> list[list[Word]]:
    clauses: list[list[Word]] = [[]]
    previous_end = 0
    for word in words:
        if _CLAUSE_END.search(text, previous_end, word.end if word.role == Role.FUNCTION else word.start):
            clauses.append([])
        clauses[-1].append(word)
        previous_end = word.end
    return clauses
