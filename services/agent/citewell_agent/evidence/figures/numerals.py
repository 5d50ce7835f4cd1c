"""Numbers that are written in words, in English and Chinese."""

import re
from collections.abc import Iterator
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "两": 2,
    "〇": 0,
}
_SMALL_SCALES = {"dozen": 12, "hundred": 100, "十": 10, "百": 100, "千": 1000}
_LARGE_SCALES = {
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "万": 10**4,
    "亿": 10**8,
}

_UNIT, _TEEN, _TEN = ("|".join(words) for words in (_SMALL.split()[:10], _SMALL.split()[10:], _TENS.split()))
_BELOW_100 = rf"(?:(?:{_TEN})(?:[- ](?:{_UNIT}))?|{_TEEN}|{_UNIT})\b"
_SCALE = r"[ -](?:dozen|hundred|thousand|million|billion|trillion)\b"
_DIGIT = "[零〇一二两三四五六七八九]"
IN_WORDS = re.compile(
    rf"(?i)\b(?:{_BELOW_100}|a(?={_SCALE}))(?:(?:{_SCALE})+(?:(?: and)? {_BELOW_100})?)*"
    rf"|(?<![\d.])(?:{_DIGIT}|十)(?:{_DIGIT}|[十百千万亿])*"
)

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
# Words that an answer may rightly put into digits, each with its value and unit.
_IMPLIED = {
    **{word: (str(value), "") for value, word in enumerate(_ORDINALS.split(), 1)},
    **{f"a {unit}": ("1", unit) for unit in ("minute", "day", "week", "month", "year")},
    "an hour": ("1", "hour"),
    "half an hour": ("30", "minute"),
    "fortnight": ("2", "week"),
    "decade": ("10", "year"),
    "century": ("100", "year"),
    "half": ("50", "%"),
    "a quarter of": ("25", "%"),
    "twice": ("2", ""),
}
_IMPLYING = re.compile(rf"(?ai)\b(?:{'|'.join(sorted(_IMPLIED, key=len, reverse=True))})\b")


def implied_numbers(text: str) -> Iterator[tuple[int, int, Decimal, str]]:
    """Yield the start, end, value and unit of words such as `third`, `half` and `a year`."""
    for match in _IMPLYING.finditer(text):
        value, unit = _IMPLIED[match[0].lower()]
        yield match.start(), match.end(), Decimal(value), unit


def value_of(words: str) -> tuple[Decimal, int]:
    """Return the value, and the unit of its last part: 1,000,000 for `two million`."""
    total = part = digit = 0
    unit = 1
    for word in re.findall(r"[a-z]+|[^\x00-\x7f]", words.lower()):
        if word in _LARGE_SCALES:
            unit = _LARGE_SCALES[word]
            total = total + (part + digit) * unit if part + digit else (total or 1) * unit
            part = digit = 0
        elif word in _SMALL_SCALES:
            part, digit, unit = part + (digit or 1) * _SMALL_SCALES[word], 0, 1
        elif word in _VALUES:
            digit, unit = (digit if word.isascii() else 10 * digit) + _VALUES[word], 1
    return Decimal(total + part + digit), unit
