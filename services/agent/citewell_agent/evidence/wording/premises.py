"""Chooses what the entailment model reads a claim against."""

import re

from citewell_agent.evidence.wording.comparison import Comparison
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.words import Role

_NEAR_CHARACTERS = 100
_CLAUSE_EXCERPTS = 2
_CLAUSE_BREAK = re.compile(r"; |, (?:and|but|while) | and (?=(?:is|are|was|were|has|have|all|the) )")


def premise_of(comparison: Comparison) -> str:
    """Join the aligned excerpts in the sources' order. A plain claim is never drawn from several places."""
    excerpts = comparison.aligned
    if comparison.is_plain:
        excerpts = [each for each in excerpts if _are_near(each, excerpts[0])]
    in_order = sorted(excerpts, key=lambda excerpt: (excerpt.source.number, excerpt.start))
    return " ".join(excerpt.text for excerpt in in_order)


def premises_by_clause(comparison: Comparison) -> list[tuple[str, str]]:
    """Pair each clause of a compound claim with its own premise. Return nothing if a clause has none."""
    claim = comparison.claim
    pairs = []
    for clause in _CLAUSE_BREAK.split(comparison.sentence):
        terms = [word.term for word in comparison.reader.read(clause) if word.role != Role.FUNCTION]
        aligned = comparison.index.align(terms, claim.scope, claim.cited)[:_CLAUSE_EXCERPTS]
        if not aligned:
            return []
        pairs.append((" ".join(excerpt.text for excerpt in aligned), clause))
    return pairs if len(pairs) > 1 else []


def _are_near(one: Excerpt, other: Excerpt) -> bool:
    gap = max(one.start, other.start) - min(one.end, other.end)
    return one.source.number == other.source.number and gap <= _NEAR_CHARACTERS
