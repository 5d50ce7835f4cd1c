"""Finds the facts that have a claimed number's value, unit, scale and currency."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.labels import Mention
from citewell_agent.evidence.figures.numbers import Amount, Number, is_whole
from citewell_agent.evidence.figures.units import PERCENT, POINTS, conversions_of, units_agree

Lookup = Callable[[Decimal, Decimal], list[tuple[Amount, Fact]]]

_HEDGE = re.compile(
    r"(?i)(?:\b(?:(?P<above>over|more than|above|at least|über|mehr als)"
    r"|(?P<below>nearly|almost|under|less than|fast|knapp)"
    r"|about|around|approximately|approx\.|roughly|some|close to|circa|etwa|rund|environ) |[~≈约] ?)[*$€£¥]*$"
)
# How far a round number may be from the exact one, as a share of itself.
_WIDEST_ROUNDING = Decimal("0.1")
_WIDEST_CONVERSION = Decimal("0.02")
_OTHER_DOLLARS = {
    "CAD": re.compile(r"(?i)canad|\bcad\b|\bca?\$"),
    "AUD": re.compile(r"(?i)australia|\baud\b|\bau?\$"),
    "NZD": re.compile(r"(?i)zealand|\bnzd?\b"),
    "SGD": re.compile(r"(?i)singapore|\bsgd\b|\bs\$"),
    "HKD": re.compile(r"(?i)hong.?kong|\bhkd?\b"),
}
_SCALE_SLIPS = [Decimal(10) ** power for power in (0, 3, -3, 6, -6, 9, -9)]


@dataclass(frozen=True)
class Match:
    fact: Fact
    distance: Decimal  # as a share of the claimed value


def matches_for(mention: Mention, number: Number, lookup: Lookup) -> Iterator[Match]:
    for amount in number.amounts:
        for wanted, accepts in _ways_to_write(mention, number, amount):
            for found, fact in lookup(wanted.value - wanted.tolerance, wanted.value + wanted.tolerance):
                distance = abs(found.value - wanted.value)
                is_exact_but_rounded = distance and not found.tolerance
                if not is_exact_but_rounded and _agrees(number, fact, accepts):
                    yield Match(fact, distance / (wanted.value or 1))
        if bounds := _hedged_range(mention, amount):
            for found, fact in lookup(*bounds):
                # So wide a range holds numbers by chance, so the fact must be about the same thing.
                is_related = not fact.label.near.isdisjoint(mention.label.near)
                if (
                    is_related
                    and fact.figure.kind == number.kind
                    and _agrees(number, fact, _same_unit(number))
                ):
                    yield Match(fact, abs(found.value - amount.value) / amount.value)


def rounds_to(value: Decimal, mention: Mention, number: Number) -> bool:
    """Tell whether a number is a way to write a calculated value, apart from its sign."""
    for amount in number.amounts:
        low, high = _hedged_range(mention, amount) or (amount.value, amount.value)
        if value and (abs(abs(value) - amount.value) <= amount.tolerance or low <= abs(value) <= high):
            return True
    return False


def _hedged_range(mention: Mention, amount: Amount) -> tuple[Decimal, Decimal] | None:
    """Return the values that `about 1,200` or `over 1,200` may stand for."""
    hedge = _HEDGE.search(mention.before[-24:])
    if not hedge or not amount.value:
        return None
    last_digit = Decimal(1).scaleb(int(amount.value.normalize().as_tuple().exponent))
    step = max(min(last_digit, 2 * _WIDEST_ROUNDING * amount.value), 2 * amount.tolerance)
    if hedge["above"]:
        return amount.value, amount.value + step
    return amount.value - step / 2, amount.value if hedge["below"] else amount.value + step / 2


def with_same_digits(number: Number, lookup: Lookup) -> Iterator[Fact]:
    """Yield the facts that differ from a number only in their scale, unit or currency."""
    for factor in _SCALE_SLIPS:
        yield from (fact for _, fact in lookup(number.value * factor, number.value * factor))


def _agrees(number: Number, fact: Fact, accepts: Callable[[Fact, Number], bool]) -> bool:
    found = fact.figure
    if not isinstance(found, Number) or not units_agree(number.per, found.per):
        return False
    if number.is_negative and fact.is_signed and not found.is_negative:
        return False
    return accepts(fact, found) and not _is_unfounded_dollar(number, fact, found)


def _is_unfounded_dollar(number: Number, fact: Fact, found: Number) -> bool:
    """A plain `$` is another country's dollar only in a source that names that country or its currency."""
    if "USD" not in found.unit or len(number.unit) != 1:
        return False
    [currency] = number.unit
    source = fact.source
    texts = source.document, source.title, *source.headings, *source.metadata.values(), source.text
    return currency in _OTHER_DOLLARS and not any(map(_OTHER_DOLLARS[currency].search, texts))


def _same_unit(number: Number) -> Callable[[Fact, Number], bool]:
    return lambda _, found: units_agree(number.unit, found.unit)


def _ways_to_write(
    mention: Mention, number: Number, amount: Amount
) -> Iterator[tuple[Amount, Callable[[Fact, Number], bool]]]:
    """Yield each value that a source may have for it, with a test of that source's unit."""
    if number.unit in (PERCENT, POINTS):
        yield (
            amount,
            lambda fact, found: found.unit == number.unit or (fact.may_be_percent and not found.unit),
        )
    else:
        yield amount, _same_unit(number)
    if number.unit == PERCENT or mention.may_be_percent:
        yield amount.scaled(Decimal("0.01")), _may_be_share
    if not number.unit and 0 < amount.value < 1:
        yield amount.scaled(100), lambda _, found: found.unit == PERCENT
    for unit, factor in conversions_of(number.unit):
        close = Amount(amount.value, min(amount.tolerance, amount.value * _WIDEST_CONVERSION))
        yield close.scaled(factor), lambda _, found, unit=unit: bool(found.unit & unit)  # type: ignore[misc]


def _may_be_share(fact: Fact, found: Number) -> bool:
    return not found.unit and (fact.is_signed or not is_whole(found.value))
