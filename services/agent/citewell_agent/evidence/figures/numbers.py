"""Finds the numbers in a text, with each value that one may stand for."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from citewell_agent.evidence.figures.numerals import IN_WORDS, value_of
from citewell_agent.evidence.figures.units import (
    CURRENCY,
    NO_UNIT,
    PERCENT,
    SCALE,
    TIME_UNIT,
    UNIT,
    Unit,
    dimension_of,
    scale_named,
    unit_named,
)

_MAY_BE_A_UNIT = "k", "m", "mm", "b", "mille"
_ENGLISH_SCALES = "thousand", "million", "billion", "trillion", "k", "m", "mm", "mn", "b", "bn", "tn"
_GAP = r"[*_]{0,3}\)?(?:[ \xa0\u202f-]|(?:\\[, ;])? ?\\text\{ ?|\\[, ;]?)?"  # also LaTeX's
_SCALE_AFTER = re.compile(rf"(?i){_GAP}({SCALE})(?![a-z])")
_UNIT_AFTER = re.compile(
    rf"(?i)\.?\+?{_GAP}(?:of |de |d['’])?({UNIT})(?:(?<![a-z])|(?![a-z]))(?!(?<=[$€£])\d)"
)
# As in `28 working days`.
_QUALIFIED_TIME_AFTER = re.compile(
    rf"(?i){_GAP}(?!(?:per|each|every|this|last|next|that|the|and|for|pro|par|por|one|two) )[a-z]{{3,12}} "
    r"(days|hours|weeks|months|years)\b"
)
_CURRENCY_BEFORE = re.compile(rf"(?i)(?<![a-z\d])(?<!\d )({CURRENCY})[ \xa0]?[*(−-]{{0,2}}$")
_MAY_END_A_CURRENCY = re.compile(r"(?:[$€£¥￥₹]|[A-Z]{3}|Rs\.?)[ \xa0]?[*(−-]{0,2}$")
_RATE_AFTER = re.compile(
    rf"(?i)[*_]*(?:(?: per |/)[a-z]+)??(?:(?: per | an? | each | every | pro | par |/)({TIME_UNIT})"
    r"| (hour|dai|week|month|year|annual)ly)\b(?! (?:ago|earlier|before|later))"
)
_CENTS_AFTER = re.compile(r"(?i) ?(?:(?P<cents>cents?\b|¢)|pence\b)|(?<!\d{3})p\b")
_ADVERB_STEMS = {"dai": "day", "annual": "year"}
_TO_THE_NEXT = re.compile(r"(?i) ?(?:[-–—~至到]|to|and|or|bis) ?[$€£¥]?\d[\d.,]{0,40}")
_DIGITS = re.compile(
    r"""
    (?<![\dA-Za-z])(?<![^\W_]_)(?<!\d[.,])
    (?<![^\W_]\^)(?<![^\W_]\^[-−+(])  # a raised number is no amount of its own
    (?:(?:USD|EUR|GBP|CHF|RMB|US|INR|Rs)(?=\d))?
    (?P<digits>
        \d{1,3}(?:[ \xa0\u202f\u2009'’]\d{3})+(?!\d)(?:[.,]\d+)?
      | \d+(?:(?:[.,·]|\{,\})\d+)*
      | (?<![\w.])\.\d+
    )
    (?:
        [eE](?P<exponent>[-+]?\d{1,3})\b
      | (?:(?P<times>[ ]?[×x*⋅][ ]?10)|(?<=(?<![\d.,])10))  # as in 1.5 × 10^6, or 10⁶ alone
        (?P<power>\^[-−+]?\d{1,2}(?!\d)|⁻?[⁰¹²³⁴-⁹]{1,2})
    )?
    """,
    re.VERBOSE,
)
_MINUS_BEFORE = re.compile(r"(?:^|[\s(|*])(?:[-−–][$€£¥]?|[$€£¥][-−])$")
_MAX_DIGITS = 40
# The longest number, times the largest scales, stays exact. With the default of 28 digits, two account
# numbers that differ only at their ends would be equal.
PRECISION = 2 * _MAX_DIGITS


@dataclass(frozen=True)
class Amount:
    value: Decimal  # never negative
    tolerance: Decimal  # half a unit of the last digit

    def scaled(self, factor: Decimal | int) -> "Amount":
        return Amount(self.value * factor, self.tolerance * factor)


@dataclass(frozen=True)
class Number:
    start: int
    end: int
    amounts: tuple[Amount, ...]
    unit: Unit = NO_UNIT
    per: Unit = NO_UNIT  # the time in a rate, such as `$50 a month`
    has_scale: bool = False
    currency_span: tuple[int, int] = (0, 0)
    is_negative: bool = False
    in_words: bool = False
    parts: tuple["Number", ...] = ()  # if its spaces part several numbers, and don't group the digits of one

    @property
    def value(self) -> Decimal:
        """The likeliest of its values, without a sign."""
        return self.amounts[0].value if self.amounts else Decimal(0)

    @property
    def kind(self) -> str:
        return dimension_of(self.unit)


def is_whole(value: Decimal) -> bool:
    """Unlike `% 1`, this works however large the value is."""
    return value == value.to_integral_value()


def numbers_in(text: str) -> list[Number]:
    found = [number for match in _DIGITS.finditer(text) if (number := _in_digits(text, match))]
    taken = {place for number in found for place in range(number.start, number.end)}
    for match in IN_WORDS.finditer(text):
        if match.start() not in taken and len(match[0]) < 200:
            value, unit = value_of(match[0])
            number = Number(*match.span(), (Amount(value, Decimal(unit) / 2),), in_words=True)
            found.append(_with_units(text, number))
    return sorted(found, key=lambda number: number.start)


def _in_digits(text: str, match: re.Match[str]) -> Number | None:
    digits, (start, end) = match["digits"], (match.start("digits"), match.end())
    if len(digits) > _MAX_DIGITS:
        return None
    is_bare_power = match["power"] and not match["times"]
    factor = Decimal(10) ** _exponent(match)
    amounts = tuple(amount.scaled(factor) for amount in _amounts("1" if is_bare_power else digits))
    # `1,2,3` is a list, and `5 100-page reports` is two numbers.
    pieces = list(re.finditer(r"[^ ]+" if amounts else r"[^,]+", digits))
    parts = tuple(
        Number(start + piece.start(), start + piece.end(), tuple(_amounts(piece[0])))
        for piece in pieces
        if len(pieces) > 1
    )
    if not amounts and not parts:  # such as a version
        return None
    is_negative = bool(_MINUS_BEFORE.search(text, max(0, start - 3), start))
    number = Number(start, end, amounts, is_negative=is_negative, parts=parts)
    return _with_units(text, number)


def _exponent(match: re.Match[str]) -> int:
    written = unicodedata.normalize("NFKC", match["exponent"] or match["power"] or "0")
    return int(written.removeprefix("^").replace("−", "-"))


def _amounts(digits: str) -> Iterator[Amount]:
    plain = re.sub(r"[^\d.,]", "", digits.replace("·", "."))
    for point, group in (".,", ",."):
        if re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}([{group}]\d\d)*([{group}]\d{{3}})+)([{point}]\d+)?", plain):
            whole, _, fraction = plain.replace(group, "").partition(point)
            value = Decimal(f"{whole or 0}.{fraction or 0}")
            may_be_grouped = bool(re.fullmatch(rf"[1-9]\d{{0,2}}[{point}]\d{{3}}", plain))
            if may_be_grouped and fraction.endswith("0" if point == "," else "000"):
                continue  # or 5,000 would match any 5
            is_unlikely = may_be_grouped and point == ","
            yield Amount(value, Decimal(0) if is_unlikely else Decimal(5).scaleb(-len(fraction) - 1))
            if plain.isdecimal():
                return


def _with_units(text: str, number: Number) -> Number:
    """Add the currency before a number, and the scale, unit and rate after it."""
    if currency := _currency_before(text, number.start):
        number = replace(number, unit=unit_named(currency[1]), currency_span=currency.span(1))
    elif text.endswith("百分之", 0, number.start):
        return replace(number, unit=PERCENT)
    if text.startswith((" |", ", "), number.end):  # most numbers are in tables, and have nothing after them
        return number
    # The first number of `3 to 5 million euros` has the scale and unit of the second too.
    following = _TO_THE_NEXT.match(text, number.end)
    place = following.end() if following else number.end
    if scale := _SCALE_AFTER.match(text, place):
        number = _scaled(number, scale, is_own=not following)
        place = scale.end()
    if not number.unit and (cents := _CENTS_AFTER.match(text, place)):
        # A table's header may state the cents, so the digits count as they are too.
        amounts = (*(each.scaled(Decimal("0.01")) for each in number.amounts), *number.amounts)
        money = unit_named("$") | unit_named("€") if cents["cents"] else unit_named("£")
        number = replace(number, amounts=amounts, unit=money)
        place = cents.end()
    unit = _UNIT_AFTER.match(text, place) or _QUALIFIED_TIME_AFTER.match(text, place)
    if unit and not number.unit:
        number = replace(number, unit=unit_named(unit[1]))
        place = unit.end()
        if not following and number.unit == PERCENT:
            number = replace(number, end=place)
        elif not following and number.kind == "money":
            number = replace(number, currency_span=unit.span(1))
    if rate := _RATE_AFTER.match(text, place):
        word = (rate[1] or rate[2]).lower()
        number = replace(number, per=unit_named(_ADVERB_STEMS.get(word, rate[1] or rate[2])))
    return number


def _currency_before(text: str, start: int) -> re.Match[str] | None:
    if not _MAY_END_A_CURRENCY.search(text, max(0, start - 6), start):
        return None
    return _CURRENCY_BEFORE.search(text, max(0, start - 8), start)


def _scaled(number: Number, scale: re.Match[str], *, is_own: bool) -> Number:
    # Before an English scale, a comma groups digits. Otherwise `14,694 billion` would be 14,694 million.
    written = number.amounts[:1] if scale[1].lower() in _ENGLISH_SCALES else number.amounts
    amounts = tuple(each.scaled(scale_named(scale[1])) for each in written)
    is_sure = is_own and (number.kind == "money" or scale[1].lower() not in _MAY_BE_A_UNIT)
    return replace(
        number,
        end=scale.end() if is_own else number.end,
        amounts=amounts if is_sure else amounts + number.amounts,
        has_scale=True,
    )
