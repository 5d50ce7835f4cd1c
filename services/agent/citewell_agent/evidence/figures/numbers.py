"""Finds the numbers in a text, with each value that one may stand for."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from citewell_agent.evidence.figures.numerals import IN_WORDS, value_of

_SCALES = {
    10**2: "hundred|百",
    10**3: "thousand|tausend|tsd|mille|k|千",
    10**4: "万|萬",
    10**5: "lakhs?|十万",
    10**6: "millions?|millionen|millones|millón|mio|mn|mm|m|百万",
    10**7: "crores?|千万",
    10**8: "亿|億",
    10**9: "billions?|milliarden?|milliards?|mrd|bn|b|十亿",
    10**12: "trillions?|tn|万亿",
}
_MAY_BE_A_UNIT = "k", "m", "mm", "b", "mille"
_SCALE = "|".join(sorted("|".join(_SCALES.values()).split("|"), key=len, reverse=True))
_SCALE_AFTER = re.compile(rf"(?i)[*_]*[ \xa0\u202f-]?({_SCALE})(?![a-z])")
_PERCENT_AFTER = re.compile(r"(?i)[*_]*[ \xa0\u202f]?(%|％|per ?cent(?!age)|pct\b|prozent\b|pour cent)")
_TO_THE_NEXT = re.compile(r"(?i) ?(?:[-–—~至到]|to|and|or|bis) ?[$€£¥]?[\d.,]+")
_DIGITS = re.compile(
    r"""
    (?<![\dA-Za-z])(?<![^\W_]_)(?<!\d[.,])
    (?<!\^)(?<!\^[-−+(])  # a raised number is no amount of its own
    (?:(?:USD|EUR|GBP|CHF|RMB|US|INR|Rs)(?=\d))?
    (?P<digits>
        \d{1,3}(?:[ \xa0\u202f\u2009'’]\d{3})+(?!\d)(?:[.,]\d+)?
      | \d+(?:[.,·]\d+)*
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
_MINUS_BEFORE = re.compile(r"(?:^|[\s(|*])[-−][$€£¥]?$")
_PAGE_BEFORE = re.compile(r"(?i)\b(?:pages?|pp?\.|slides?|seiten?|s\.):? ?(?:\d+ ?(?:[-–,]|and|to) ?)*$")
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
    is_percent: bool = False
    is_negative: bool = False
    is_page: bool = False
    in_words: bool = False
    parts: tuple["Number", ...] = ()  # if its spaces part several numbers, and don't group the digits of one


def numbers_in(text: str) -> list[Number]:
    found = [number for match in _DIGITS.finditer(text) if (number := _in_digits(text, match))]
    taken = {place for number in found for place in range(number.start, number.end)}
    for match in IN_WORDS.finditer(text):
        if match.start() not in taken and len(match[0]) < 200:
            value, unit = value_of(match[0])
            number = Number(*match.span(), (Amount(value, Decimal(unit) / 2),), in_words=True)
            found.append(_with_suffix(text, number))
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
        Number(start + piece.start(), start + piece.end(), tuple(_amounts(piece[0]))) for piece in pieces
    )
    if not amounts and len(parts) < 2:  # such as a version
        return None
    is_negative = bool(_MINUS_BEFORE.search(text[max(0, start - 3) : start]))
    is_page = bool(_PAGE_BEFORE.search(text[max(0, start - 30) : start])) or "页" in text[end : end + 2]
    number = Number(
        start, end, amounts, is_negative=is_negative, is_page=is_page, parts=parts * (len(parts) > 1)
    )
    return _with_suffix(text, number)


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


def _with_suffix(text: str, number: Number) -> Number:
    """The first number of `3 to 5 million` has the suffix of the second too."""
    following = _TO_THE_NEXT.match(text, number.end)
    for place, is_own in ((number.end, True), *([(following.end(), False)] if following else ())):
        if percent := _PERCENT_AFTER.match(text, place):
            return replace(number, end=percent.end() if is_own else number.end, is_percent=True)
        if scale := _SCALE_AFTER.match(text, place):
            word = scale[1].lower()
            factor = next(
                factor for factor, words in _SCALES.items() if re.fullmatch(words, scale[1], re.IGNORECASE)
            )
            is_money = text[max(0, number.start - 1) : number.start] in tuple("$€£¥")
            is_sure = is_own and (is_money or word not in _MAY_BE_A_UNIT)
            amounts = (*(each.scaled(factor) for each in number.amounts), *number.amounts * (not is_sure))
            return replace(number, end=scale.end() if is_own else number.end, amounts=amounts)
    return replace(number, is_percent=text.endswith("百分之", 0, number.start))
