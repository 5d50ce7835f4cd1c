"""Checks "rose from A to B" in a report, by comparing the two values that were filled in."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

# `\0` stands for a value.
_CHANGE = re.compile(
    r"""\b(?:(?P<rise>rose|risen|grew|grown|increased|climbed|up)|fell|fallen|dropped|declined|decreased|down)
    [ ](?:(?P<forwards>from[ *]+\0[^\0]*?\bto)|to[ *]+\0[^\0]*?\bfrom)[ *]+\0""",
    re.IGNORECASE | re.VERBOSE,
)
_AMOUNT = re.compile(r"(?P<sign>-?)(?P<before>[^\d-]*)(?P<digits>-?\d[\d,]*(?:\.\d+)?)(?P<after>\D*)")


class Change(NamedTuple):
    is_right: bool
    other_words: str  # of the sentence


def change_in(words: str, values: Sequence[str]) -> Change | None:
    """Return the change that a sentence states, if it goes from one of its two values to the other."""
    match = _CHANGE.search(re.sub("\0+", "\0", words))
    amounts = [amount for value in values if (amount := _AMOUNT.fullmatch(value))]
    if not match or len(values) != 2 or len(amounts) != 2:
        return None
    if amounts[0].group("before", "after") != amounts[1].group("before", "after"):  # their units
        return None
    old, new = map(_number_in, amounts if match["forwards"] else amounts[::-1])
    is_right = new > old if match["rise"] else new < old
    _, _, rest = match.string[match.start() :].partition(" ")
    return Change(is_right, match.string[: match.start()] + rest)


def _number_in(amount: re.Match[str]) -> Decimal:
    number = Decimal(amount["digits"].replace(",", ""))
    return -number if amount["sign"] else number
