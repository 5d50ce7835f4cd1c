"""Scales, currencies and measures: how they are written beside a number, and above a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

# The names that a written unit may stand for: `$` is any dollar. It is empty if no unit is known.
Unit = frozenset[str]

NO_UNIT: Unit = frozenset()
PERCENT: Unit = frozenset({"percent"})
POINTS: Unit = frozenset({"point"})
BASIS_POINTS: Unit = frozenset({"basis point"})

TABLE_SCALES = 10**3, 10**6, 10**9  # which a calculation may leave out

_SCALES = {
    10**2: "hundred|百",
    10**3: "thousands?|tausend|tsd|mille|milliers|k|千",
    10**4: "万|萬",
    10**5: "lakhs?|十万",
    10**6: "millions?|millionen|millones|millón|milioni|milhões|miljoen|mio|mln|mn|mm|m|百万",
    10**7: "crores?|千万",
    10**8: "亿|億",
    10**9: "billions?|milliarden?|milliards?|miliardi|miljard|mil millones|mrd|bln|bn|b|十亿",
    10**12: "trillions?|tn|万亿",
}
_CURRENCIES = {
    "USD CAD AUD NZD SGD HKD MXN": r"\$|dollars?",
    "USD": r"usd|us ?\$|\$ ?us|u\.?s\.? dollars?|美元",
    "CAD": r"cad|ca?\$|canadian dollars?",
    "AUD": r"aud|au?\$|australian dollars?",
    "NZD": r"nzd|nz\$",
    "SGD": r"sgd|s\$",
    "HKD": r"hkd|hk\$|港元",
    "EUR": "€|eur|euros?|欧元",
    "GBP": "£|gbp|pounds sterling|英镑",
    "GBP pound": "pounds?",
    "CHF": "chf|francs?|franken",
    "JPY CNY": "[¥￥]",
    "JPY": "jpy|yen|日元|円",
    "CNY": "cny|rmb|yuan|人民币|元",
    "INR": r"₹|inr|rs\.?|rupees?",
    **{code: code.lower() for code in ("SEK", "NOK", "DKK", "PLN", "BRL", "KRW", "MXN", "ZAR")},
}
# Each measure's dimension, its size within that dimension, and its spellings.
_MEASURES = {
    "percent": ("percent", "1", "[%％]|per ?cent|pct|prozent|pour cent|por ciento|per cento|procent"),
    "point": ("points", "100", "percentage.points?|% ?points?|ppts?|pp|prozentpunkten?|个百分点"),
    "basis point": ("points", "1", "basis.points?|bps|basispunkten?|个基点"),
    "second": ("time", "1", "seconds?|secs?|sekunden?|秒"),
    "minute": ("time", "60", "minutes?|mins?|minuten|minutos?|分钟"),
    "hour": ("time", "3600", "hours?|hrs?|stunden?|heures?|horas?|个?小时"),
    "day": ("time", "86400", r"(?:work)?days?|(?:arbeits|urlaubs|werk)?tag(?:en?)?|jours?|días?|天|个工作日"),
    "week": ("time", "604800", "weeks?|wochen?|semaines?|semanas?|周|个?星期"),
    "month": ("time", "2629800", "months?|monat(?:en?)?|mois|mes(?:es)?|个月"),
    "year": ("time", "31557600", "years?|yrs?|jahr(?:en?)?|ans|años?|年"),
    "centimetre": ("length", "0.01", "cm|centimet(?:er|re)s?"),
    "inch": ("length", "0.0254", "inch(?:es)?"),
    "foot": ("length", "0.3048", "ft|foot|feet"),
    "metre": ("length", "1", "met(?:er|re)s?|米"),
    "kilometre": ("length", "1000", "km|kilomet(?:er|re)s?|公里"),
    "mile": ("length", "1609.344", "miles?"),
    "milligram": ("mass", "0.001", "mg|milligrams?"),
    "gram": ("mass", "1", "(?-i:g)|grams?|克"),
    "ounce": ("mass", "28.3495", "oz|ounces?"),
    "pound": ("mass", "453.592", "lbs?"),
    "kilogram": ("mass", "1000", "kg|kilos?|kilograms?|公斤"),
    "tonne": ("mass", "1000000", "tons?|tonnes?|tonnen|吨"),
    "millilitre": ("volume", "1", "ml|millilit(?:er|re)s?"),
    "litre": ("volume", "1000", "lit(?:er|re)s?"),
    "kilobyte": ("data", "1e3", "kb|kilobytes?"),
    "megabyte": ("data", "1e6", "mb|megabytes?"),
    "gigabyte": ("data", "1e9", "gb|gigabytes?"),
    "terabyte": ("data", "1e12", "tb|terabytes?"),
    "kilowatt hour": ("energy", "1", "kwh"),
    "megawatt hour": ("energy", "1e3", "mwh"),
    "gigawatt hour": ("energy", "1e6", "gwh"),
    "celsius": ("celsius", "1", "[°º] ?c|degrees c(?:elsius)?"),
    "fahrenheit": ("fahrenheit", "1", "[°º] ?f|degrees f(?:ahrenheit)?"),
}
_SPELLINGS = {**_CURRENCIES, **{name: spellings for name, (_, _, spellings) in _MEASURES.items()}}


def _any_of(spellings: Mapping[str, str] | Mapping[int, str]) -> str:
    """Return a pattern that tries the longer spellings first, and that may be part of a verbose one."""
    alternatives = (each for pattern in spellings.values() for each in re.split(r"\|(?![^(]*\))", pattern))
    return "|".join(sorted(alternatives, key=len, reverse=True)).replace(" ", r"\x20")


SCALE = _any_of(_SCALES)
CURRENCY = _any_of(_CURRENCIES)
UNIT = _any_of(_SPELLINGS)
TIME_UNIT = _any_of({name: row[2] for name, row in _MEASURES.items() if row[0] == "time"})

_LONG_SCALE = "|".join(each for each in SCALE.split("|") if len(each) > 2 and each != "hundred")
_STATED_SCALE = re.compile(
    rf"""(?ix)
      (?<![a-z])(?:in|en)[ ](?:(?:{CURRENCY})[ ]?)?(?P<plain>{_LONG_SCALE})
        (?![a-z])(?![ ]of[ ](?!{CURRENCY}|shares|units))
    | (?<![a-z\d])(?<!\d[ ])(?:{CURRENCY})[ ,]{{0,2}}(?P<after>{SCALE})(?![a-z])
    | (?<![a-z\d])(?<!\d[ ])(?P<before>{SCALE}|t(?=eur|€))\.?[ ]?(?:of[ ]|de[ ]|d['’])?
        (?:{CURRENCY})(?![a-z])(?![ ]?\d)
    | \((?P<alone>{_LONG_SCALE}|bn|mn)\.?[),]
    | (?<![\d,.])(?<!\d[ '’])(?P<zeros>['’]000|000s|(?<=[$€£(])000)(?![\d,.])
    """
)
_STATED_CURRENCY = re.compile(
    rf"(?i)(?<![a-z])(?:[tkm](?=eur|usd|€))?({CURRENCY})(?![ ]?\d)(?:(?<![a-z])|(?![a-z]))"
)
# A column that is named `Days` counts them, but one that is named `Day` says which.
_STATED_MEASURE = re.compile(
    rf"(?i)(?:\(|\bin |^(?!(?:year|month|week|day|jahr|monat|woche|tag|年)$))({UNIT})\)?$"
)
_STATED_RATE = re.compile(
    r"(?i)(?:\bper |\ban? |/ ?)(hour|day|week|month|year)\b"
    r"|\b(hour|week|month|year)ly (?:price|fee|cost|rent|pay|salary)"
)
_STATED_PERCENT = re.compile(r"(?i)(?<!\d)(?<!\d )[%％]|\b(?:percent|pct|prozent|per cent)")


@dataclass(frozen=True)
class StatedUnit:
    """What a caption, a column's name or a row's label says of the numbers under it."""

    scale: int | None = None
    unit: Unit = NO_UNIT


@lru_cache(maxsize=1024)
def scale_named(word: str) -> int:
    factors = (factor for factor, words in _SCALES.items() if re.fullmatch(words, word, re.IGNORECASE))
    return next(factors, 1000)  # as in `$'000` and `TEUR`


@lru_cache(maxsize=1024)
def unit_named(word: str) -> Unit:
    name = next(name for name, words in _SPELLINGS.items() if re.fullmatch(words, word, re.IGNORECASE))
    return frozenset(name.split() if name in _CURRENCIES else [name])


@lru_cache(maxsize=1024)
def dimension_of(unit: Unit) -> str:
    if not unit:
        return ""
    return "money" if unit.isdisjoint(_MEASURES) else _MEASURES[min(unit.intersection(_MEASURES))][0]


def units_agree(first: Unit, second: Unit) -> bool:
    return not first or not second or not first.isdisjoint(second)


def conversions_of(unit: Unit) -> list[tuple[Unit, Decimal]]:
    """Return the other units of its dimension, each with how many of them make one of this unit."""
    return [
        (frozenset({other}), Decimal(_MEASURES[name][1]) / Decimal(size))
        for name in unit.intersection(_MEASURES)
        for other, (dimension, size, _) in _MEASURES.items()
        if dimension == _MEASURES[name][0] and other != name
    ]


def stated_unit(label: str) -> StatedUnit:
    """Read a remark such as `In € million`, `(in thousands)` or `revenue_usd`. The last remark counts."""
    label = label.replace("_", " ").strip(" *")
    scales = [scale_named(match[str(match.lastgroup)]) for match in _STATED_SCALE.finditer(label)]
    units = {unit_named(word) for word in _STATED_CURRENCY.findall(label)}
    if not units and not scales:
        units = {unit_named(word) for word in _STATED_MEASURE.findall(label[-40:])}
    return StatedUnit(scales[-1] if scales else None, NO_UNIT.union(*units))


def stated_rate(label: str) -> Unit:
    """Return the time in `Price per month` or `Monthly price`."""
    rate = _STATED_RATE.search(label)
    return unit_named(rate[1] or rate[2]) if rate else NO_UNIT


def states_percent(label: str) -> bool:
    return bool(_STATED_PERCENT.search(label.replace("_", " ")))
