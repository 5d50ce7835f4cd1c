"""Excel's number formats: how a value is displayed, and which unit that gives it."""

import re
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import lru_cache

from xlfmt import format_value
from xlrd.formatting import std_format_strings

PERCENT_POINTS = "percent"  # the unit of a 12 that is displayed as 12%; that of 0.12 is `%`

# These follow the viewer's regional settings, so such a date is written as in ISO 8601.
_REGIONAL_DATES = (14, 22)
_LITERAL = r'"[^"]*"|\\.|\[[^\]]*\]'
_UNIT_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|([%$€£¥₹₩₽元])')
_DOT_IN_DATE = re.compile(rf"({_LITERAL})|\.(?!0)")
_CODE = re.compile(r'(?=(.*0){3})0[-0 \\"]*')  # such as 00000 for a postcode
_THOUSANDS = re.compile(r"[0#](,+)(?![0#?,])")
_DAY = timedelta(days=1)
_ERA = re.compile(r"(?i)g+e")


@dataclass(frozen=True, slots=True)
class NumberFormat:
    code: str = ""  # such as `#,##0.00 "€"`
    unit: str = ""
    is_code: bool = False  # it pads a number with zeros, so the number names something
    text: str | None = None  # what the cell displays, where the file has saved that in place of a code

    @property
    def scale(self) -> int:
        """Each comma after the digits divides what is displayed by a thousand."""
        commas = _THOUSANDS.search(re.sub(_LITERAL, "", self.code))
        return int(1000 ** len(commas[1])) if commas else 1

    def apply(self, value: object) -> str | None:
        """Return nothing where the format would hide the value or can't show it."""
        if self.text is not None or not self.code:
            return self.text
        is_date = isinstance(value, date | time | timedelta)
        if is_date and _ERA.search(self.code):
            return None
        # xlfmt would drop the dots of `dd.mm.yyyy`.
        code = _DOT_IN_DATE.sub(lambda match: match[1] or r"\.", self.code) if is_date else self.code
        try:
            formatted = format_value(abs(value) / _DAY if isinstance(value, timedelta) else value, code)
        except (ArithmeticError, LookupError, ValueError):
            return None
        text = " ".join(formatted.split())
        if not text.strip("#"):
            return None
        if isinstance(value, timedelta) and value.days < 0:
            return f"-{text}"
        is_negative = isinstance(value, int | float) and value < 0
        if is_negative and formatted.color and not re.search("[-−(▲△▼]", text):
            return f"-{text}"  # only its colour showed the sign
        return text


GENERAL = NumberFormat()


@lru_cache(maxsize=1024)
def number_format_of(format_id: int, code: str | None) -> NumberFormat:
    """A workbook need not spell out the code of a built-in format."""
    code = code or std_format_strings.get(format_id, "")
    if format_id in _REGIONAL_DATES or code.lower() in ("", "general", "@"):
        return GENERAL
    if _CODE.fullmatch(code):
        return NumberFormat(code, is_code=True)
    positive = code.partition(";")[0]
    unit = "".join("".join(part) for part in _UNIT_PART.findall(positive))
    if "%" not in re.sub(_LITERAL, "", positive):
        unit = unit.replace("%", PERCENT_POINTS)
    return NumberFormat(code, unit=" ".join(unit.split()).strip("()+- "))
