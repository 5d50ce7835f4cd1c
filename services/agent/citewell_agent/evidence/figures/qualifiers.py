"""Checks the words that qualify a number: `up to`, `at least`, `the highest` and `the lowest`."""

import re
from collections.abc import Sequence

from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.labels import TOTAL, Mention, label_terms
from citewell_agent.evidence.figures.numbers import Number

_LIMIT = re.compile(
    r"(?i)\b(?:(?P<most>up to|at most|maximum of|no more than)|(?P<least>at least|minimum of|no less than))"
    r" [*$€£]*$"
)
_LIMIT_CHARACTERS = 20
_EXTREME = re.compile(
    r"(?i)\bthe (?:(?P<most>highest|largest|biggest|most(?! recent| of))|(?P<least>lowest|smallest|fewest))\b"
)
# These compare with only some rows, or compare something other than the values.
_OTHER_COMPARISON = re.compile(
    r"(?i)\b(?:among|after|except|outside|excluding|apart|other|not|its|(?:one|two|three) of|of the)\b"
    r"|grow|grew|increas|decreas|declin|drop|fall|fell|ris[ei]|rose|chang|gain|loss|rate|share|margin|\bper\b"
)


def is_opposite_limit(mention: Mention, fact: Fact) -> bool:
    """Tell whether the claim has `at least 5` for `up to 5`, or the other way round."""
    start = fact.place.get("source_start", 0)
    stated = _LIMIT.search(fact.source.text, max(0, start - _LIMIT_CHARACTERS), start)
    claimed = _LIMIT.search(mention.before[-_LIMIT_CHARACTERS:])
    return bool(stated and claimed and stated.lastgroup != claimed.lastgroup)


def more_extreme_than(mention: Mention, fact: Fact, in_line: Sequence[Fact]) -> Fact | None:
    """Return the cell that beats one which is called the highest or the lowest, in its column."""
    extreme = _EXTREME.search(mention.before)
    if not extreme or not fact.cell or _OTHER_COMPARISON.search(mention.before + mention.after):
        return None
    # In `The largest plan costs $5`, it isn't the price that is largest.
    subject = mention.before[: extreme.start()]
    if not re.search(r"\b(?:had|has|have) $", subject) or fact.value < 0:
        return None
    if " and " in mention.before[extreme.end() :]:  # the number is that of another clause
        return None
    sign = 1 if extreme["most"] else -1
    alike = [
        each
        for each in in_line
        if isinstance(each.figure, Number) and each.unit == fact.unit
        if not each.label.near & TOTAL
    ]
    beating = [each for each in alike if sign * each.value > sign * fact.value]
    row = [each for each in alike if each.cell and each.cell.row == fact.cell.row]
    # The claim may compare along the row, as with one region's years.
    is_best_of_row = bool(row) and not any(each in beating for each in row)
    if is_best_of_row and not _names_row_first(subject, fact):
        return None
    compared = (each for each in beating if each not in row and _is_contemporary(each, mention))
    return max(compared, key=lambda each: sign * each.value, default=None)


def _names_row_first(subject: str, fact: Fact) -> bool:
    return not label_terms(subject).isdisjoint(fact.label.own)


def _is_contemporary(fact: Fact, mention: Mention) -> bool:
    return not fact.label.period.conflicts_with(mention.label.period)
