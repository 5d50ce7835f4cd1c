"""Checks a claim's direction and sign against a table, and against the claim's own numbers."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC
from citewell_agent.evidence.figures.facts import Fact, Position
from citewell_agent.evidence.figures.labels import Mention, label_terms
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.reading import read, without_spans

_DIRECTION = re.compile(
    r"""(?xi)\b(?:
      (?P<up>ris(?:e|es|en|ing)|rose|gr[eo]w(?:s|n|th|ing)?|increas\w+|up(?![ ]to)|climb\w*|jump\w*
        |surge[ds]?|soared|expanded|widened|gain(?:ed)?|higher|more|greater|larger|above
        |raised(?=[ ](?:by|to|in)\b)
        |stieg\w*|gestiegen|wuchs|anstieg|mehr|augment\w+|hausse|aument\w+)
    | (?P<down>f[ae]ll(?:s|en|ing)?|decreas\w+|declin\w+|drop\w*|down|shr[aiu]nk\w*|reduc\w+|slipp\w+
        |slid|dipped|plunged|contracted|narrowed|lower|less|fewer|smaller|below
        |cut(?!-|[ ]?off)|shed|lowered|slashed|trimmed
        |sank\w*|gesunken|fiel(?:en)?|rückgang|weniger|baiss\w+|disminu\w+)
    | (?P<better>improve[ds]?|improvement) | (?P<worse>worsened|deteriorated)
    )\b(?![ ]than[ ]\W?[\0\d]) | (?P<cjk_up>增长|增加|上升) | (?P<cjk_down>下降|减少)"""
)
# For these, better is up. For a cost or a rank it is down, and for most things it isn't known.
_BETTER_IF_HIGHER = re.compile(r"(?i)\b(?:margins?|profit|income|earnings|revenues?|sales|EPS)\b")
_BETTER_IF_LOWER = re.compile(r"(?i)\b(?:loss|cost|expense|tax|debt|days)")
_NEGATION = re.compile(r"(?i)\b(?:not|never|nicht)\b|n['’]t\b")
_PLUS_SIGN = re.compile(r"\+[$€£¥]?$")
_NAME_ALONE = re.compile(r"(?:,|,? ?and)(?: (?!(?:was|were|is|are|had|has)\b)[\w&-]+){1,4} \W*")
_ARRIVES_AT = re.compile(r"(?i)(?:\b(?:to|auf)|[至到])\W*(?:[A-Z]{3} )?$")
STARTS_FROM = re.compile(r"(?i)\b(?:from|von) (?:about |approximately |roughly )?\W*(?:[A-Z]{3} )?$")
# What may stand between a word of direction and the two values that it is about.
_HOW_MUCH = label_terms("percentage basis points point bps pp x")
_NEW_CLAUSE = re.compile(r"(?i);|\b(?:and|but|while|whereas|which|that|und|aber)\b")
_COMPARATIVE = re.compile(r"(?i)\w+er|more|less|above|below")  # `lower, from 5 to 8` is a range
_ADVERB = re.compile(r"\w+ly\b")
_RANK = re.compile(r"st|nd|rd|th")
_CHARACTERS_TO_A_DIRECTION = 100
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


def direction_of_arrival(mention: Mention) -> int:
    """Return the direction of `rose to 120`, and 0 for `rose by 20`."""
    return direction_of(mention) if _ARRIVES_AT.search(mention.before[-12:]) else 0


def directions_in(text: str) -> set[int]:
    return {_sign_of(word) for word in _DIRECTION.finditer(text)}


def direction_words(text: str) -> list[tuple[re.Match[str], int]]:
    return [(word, _sign_of(word)) for word in _DIRECTION.finditer(text) if _sign_of(word)]


def change_between(old: Fact, new: Fact, clause: str) -> Decimal:
    """Return how much a value rose, or 0 if its signs leave that open. A loss or a cost rises in size."""
    if min(old.value, new.value) >= 0:
        return new.value - old.value
    is_about_size = bool(_BETTER_IF_LOWER.search(clause))
    if max(old.value, new.value) < 0:
        return old.value - new.value if is_about_size else Decimal(0)
    return new.value - old.value if _PROFIT.search(clause) and not is_about_size else Decimal(0)


def direction_of_change(mention: Mention, mentions: Sequence[Mention]) -> int:
    """In `Retail grew 5% and Wholesale 8%`, the second number has the direction of the first."""
    figure = mention.figure
    if isinstance(figure, Number) and figure.is_negative:
        return -1
    if _PLUS_SIGN.search(mention.before[-4:]):
        return 1
    direction = direction_of(mention)
    if direction or not _NAME_ALONE.fullmatch(mention.before):
        return direction
    place = bisect_left(mentions, figure.start, key=lambda each: each.figure.start)
    earlier = (each for each in reversed(mentions[:place]) if each.figure.kind == figure.kind)
    return next(map(direction_of, earlier), 0)


def _sign_of(word: re.Match[str] | None) -> int:
    if not word:
        return 0
    if word["better"] or word["worse"]:
        around = word.string[max(0, word.start() - 60) : word.end() + 20]
        if not _BETTER_IF_HIGHER.search(around) or _BETTER_IF_LOWER.search(around):
            return 0
        return 1 if word["better"] else -1
    return 1 if word["up"] or word["cjk_up"] else -1


def wrong_way_changes(
    text: str, numbers: Sequence[tuple[Mention, Number]]
) -> Iterator[tuple[Number, Number]]:
    """Yield the old and the new value of each `rose from 5 to 3`, `rose to 3 from 5` and `3, up from 5`."""
    by_unit = defaultdict(list)
    for mention, number in numbers:
        if not _RANK.match(mention.after):
            by_unit[number.unit].append((mention, number))
    for alike in by_unit.values():
        for place, (_, old) in enumerate(alike):
            lead = text[max(0, old.start - _CHARACTERS_TO_A_DIRECTION) : old.start]
            if not STARTS_FROM.search(lead):
                continue
            following = [new for _, new in alike[place + 1 : place + 2] if _is_arrival(text, old, new)]
            # In `120, up 20 from 100`, the number before is the change.
            earlier = [new for mention, new in alike[max(0, place - 2) : place] if _is_level(mention)]
            in_clause = [new for new in earlier[-1:] if not _NEW_CLAUSE.search(text, new.end, old.start)]
            for new in following or in_clause:
                if _goes_against(_direction_before(lead), old, new, text):
                    yield old, new


def _direction_before(lead: str) -> int:
    """Return the direction that a text ends with, if only figures and adverbs follow its word."""
    words = list(_DIRECTION.finditer(lead))
    if not words or _NEGATION.search(lead) or _COMPARATIVE.fullmatch(words[-1][0]):
        return 0
    rest = lead[words[-1].end() :]
    rest = without_spans(rest, ((figure.start, figure.end) for figure in read(rest).figures))
    return _sign_of(words[-1]) if label_terms(_ADVERB.sub("", rest)) <= _HOW_MUCH else 0


def _is_arrival(text: str, old: Number, new: Number) -> bool:
    return new.start - old.end < _CHARACTERS_TO_A_DIRECTION and bool(
        _ARRIVES_AT.search(text, old.end, new.start)
    )


def _is_level(mention: Mention) -> bool:
    return bool(direction_of_arrival(mention)) or not direction_of(mention)


def _goes_against(direction: int, old: Number, new: Number, text: str) -> bool:
    negatives = [each.is_negative or "(" in text[max(0, each.start - 2) : each.start] for each in (old, new)]
    # A negative number may rise in size or in value, but a loss rises in size.
    is_loss = all(negatives) and _LOSS.search(text, max(0, old.start - _CHARACTERS_TO_A_DIRECTION), old.start)
    if any(negatives) and not is_loss:
        return False
    changes = [to - start for start in _likely_values(old) for to in _likely_values(new)]
    return bool(changes) and all(change * direction < 0 for change in changes)


def _likely_values(number: Number) -> list[Decimal]:
    """`4,290` may be a decimal, but that reading has no tolerance."""
    return [amount.value for amount in number.amounts if amount.tolerance]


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
    """Return the value that shows a rise to be a fall, or a profit to be a loss, or the reverse."""
    number = mention.figure
    if not isinstance(number, Number) or not fact.value or mention.is_operand:
        return None
    if direction := direction_of_arrival(mention):
        return previous if previous and _change(previous, fact, mention, number) * direction < 0 else None
    if _is_a_change(fact):
        is_opposite = fact.value * direction_of(mention) < 0 and not number.is_negative
        return fact if is_opposite and not _IS_A_LEVEL.search(mention.before[-12:]) else None
    return fact if fact.cell and _has_wrong_sign(mention, number, fact.cell, fact.value) else None


def _change(old: Fact, new: Fact, mention: Mention, number: Number) -> Decimal:
    if min(old.value, new.value) > 0:
        return new.value - old.value
    # A cost or a loss that is written with no sign rises in size. With one, it may do so in size or in value.
    if max(old.value, new.value) < 0 and not number.is_negative and not _is_bracketed(mention):
        return old.value - new.value
    return Decimal(0)


def _is_a_change(fact: Fact) -> bool:
    if fact.cell:
        names = f"{fact.cell.column_name} {fact.cell.row_name}"
    else:
        names = fact.source.document if fact.source.kind == SOURCE_KIND_METRIC and fact.is_signed else ""
    return bool(_NAMES_A_CHANGE.search(names)) and fact.figure.kind != "money"


def _is_bracketed(mention: Mention) -> bool:
    return mention.before.rstrip("$€£¥ ").endswith("(")


def _has_wrong_sign(mention: Mention, number: Number, cell: Position, value: Decimal) -> bool:
    names = cell.row_name, cell.column_name, cell.section_name
    name = next((each for each in names if _PROFIT.search(each) or _LOSS.search(each)), "")
    if not name or _HAS_OWN_SIGN.search(f"{cell.row_name} {name}") or _NEGATION.search(mention.before):
        return False
    clause = f"{mention.before} {mention.after[:20]}"
    says_loss = bool(_LOSS.search(clause))
    says_profit = bool(_PROFIT.search(clause))
    if value > 0:  # a row that is named only for a loss needs no sign
        return bool(_PROFIT.search(name)) and (number.is_negative or (says_loss and not says_profit))
    shows_sign = says_loss or number.is_negative or _is_bracketed(mention) or not mention.after
    return says_profit and not shows_sign and not direction_of(mention)
