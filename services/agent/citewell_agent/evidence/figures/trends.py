"""Checks the direction and the sign that only a table shows."""

import re
from collections.abc import Iterable, Sequence

from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.labels import Mention
from citewell_agent.evidence.figures.numbers import Number

_DIRECTION = re.compile(
    r"""(?xi)\b(?:
      (?P<up>ris(?:e|es|en|ing)|rose|gr[eo]w(?:s|n|th|ing)?|increas\w+|up(?![ ]to)|climb\w*|jump\w*
        |surg\w+|gain(?:ed)?|higher|more|greater|larger|above
        |stieg\w*|gestiegen|wuchs|anstieg|mehr|augment\w+|hausse|aument\w+)
    | (?P<down>f[ae]ll(?:s|en|ing)?|decreas\w+|declin\w+|drop\w*|down|shr[aiu]nk\w*|reduc\w+|slipp\w+
        |contracted|lower|less|fewer|smaller|below|sank\w*|gesunken|fiel\w*|rückgang|weniger|baiss\w+|disminu\w+)
    )\b(?![ ]than[ ]\W?[\0\d]) | (?P<cjk_up>增长|增加|上升) | (?P<cjk_down>下降|减少)"""
)
_NEGATION = re.compile(r"(?i)\b(?:not|never|nicht)\b|n['’]t\b")
_NAME_ALONE = re.compile(r"(?:,|,? ?and)(?: (?!(?:was|were|is|are|had|has)\b)[\w&-]+){1,4} \W*")
_ARRIVES_AT = re.compile(r"(?i)(?:\b(?:to|auf)|[至到])\W*(?:[A-Z]{3} )?$")
_IS_A_LEVEL = re.compile(r"(?i)\b(?:to|from|auf|von)\W*$")
_NAMES_A_CHANGE = re.compile(r"(?i)change|growth|variance|\bvs\b|\byoy\b|veränderung|δ")
_PROFIT = re.compile(
    r"(?i)\b(?:profit|income|earnings|earned|surplus|gain|result|gewinn|ergebnis|ebit(?:da)?)\b"
)
_LOSS = re.compile(r"(?i)\b(?:loss(?:es)?|lost|deficit|negative|minus|verlust)\b")
# Rows that are subtracted, or that put a gain in brackets, have the opposite sign or none.
_HAS_OWN_SIGN = re.compile(
    r"(?i)(?<!before )(?<!after )(?<!before income )\btax"
    r"|expense|cost|interest|other|\((?:gain|income|profit)"
)


def direction_of(mention: Mention) -> int:
    """Return 1 if the nearest word of direction in its clause says up, -1 if down, and 0 if there is none."""
    if _NEGATION.search(mention.before):
        return 0
    words = list(_DIRECTION.finditer(mention.before))
    adjacent = _DIRECTION.search(" ".join(mention.after.split()[:3]).partition(",")[0])
    return _sign_of(words[-1] if words else adjacent)


def direction_of_change(mention: Mention, mentions: Sequence[Mention]) -> int:
    """In `Retail grew 5% and Wholesale 8%`, the second number has the direction of the first."""
    figure = mention.figure
    if isinstance(figure, Number) and figure.is_negative:
        return -1
    earlier = [
        each for each in mentions if each.figure.start < figure.start and each.figure.kind == figure.kind
    ]
    is_elided = earlier and _NAME_ALONE.fullmatch(mention.before)
    return direction_of(mention) or (direction_of(earlier[-1]) if is_elided else 0)


def _sign_of(word: re.Match[str] | None) -> int:
    if not word:
        return 0
    return 1 if word["up"] or word["cjk_up"] else -1


def previous_of(fact: Fact, others: Iterable[Fact], baselines: frozenset[int]) -> Fact | None:
    """Return the same thing's value in a year that the claim compares with, or else in the period before."""
    order = fact.label.period.order
    earlier = [
        each
        for each in others
        if each.series == fact.series and each.figure.kind == fact.figure.kind
        if any(each.label.period.order) and each.label.period.order < order
    ]
    named = [each for each in earlier if each.label.period.years & baselines]
    return max(named or earlier, key=lambda each: each.label.period.order, default=None)


def opposing_fact(mention: Mention, fact: Fact, previous: Fact | None) -> Fact | None:
    """Return the cell that shows a rise to be a fall, or a profit to be a loss, or the reverse."""
    if not fact.cell or not isinstance(mention.figure, Number) or not fact.value:
        return None
    direction = direction_of(mention)
    if direction and _ARRIVES_AT.search(mention.before[-12:]):
        # A negative number that `rose` may have done so in size or in value.
        if previous and min(fact.value, previous.value) > 0 and (fact.value - previous.value) * direction < 0:
            return previous
        return None
    if (
        _NAMES_A_CHANGE.search(f"{fact.cell.column_name} {fact.cell.row_name}")
        and fact.figure.kind != "money"
    ):
        is_opposite = fact.value * direction < 0 and not mention.figure.is_negative
        return fact if is_opposite and not _IS_A_LEVEL.search(mention.before[-12:]) else None
    return fact if _has_wrong_sign(mention, mention.figure, fact) else None


def _has_wrong_sign(mention: Mention, number: Number, fact: Fact) -> bool:
    assert fact.cell
    name = fact.cell.row_name if _PROFIT.search(fact.cell.row_name) else fact.cell.column_name
    if not _PROFIT.search(name) or _HAS_OWN_SIGN.search(name) or _NEGATION.search(mention.before):
        return False
    clause = f"{mention.before} {mention.after[:20]}"
    says_loss = bool(_LOSS.search(clause))
    says_profit = bool(_PROFIT.search(clause))
    if fact.value > 0:
        return number.is_negative or (says_loss and not says_profit)
    is_bracketed = mention.before.rstrip("$€£¥ ").endswith("(") or not mention.after
    return says_profit and not (says_loss or number.is_negative or is_bracketed or direction_of(mention))
