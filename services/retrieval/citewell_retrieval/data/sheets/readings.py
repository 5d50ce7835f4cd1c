"""The ways in which people write numbers and dates, as SQL that reads a cell or gives NULL."""

from collections.abc import Callable
from dataclasses import dataclass

from citewell.v1.tables_pb2 import (
    READING_DAY_FIRST,
    READING_DECIMAL_COMMA,
    READING_DECIMAL_POINT,
    READING_MONTH_FIRST,
    Reading,
)
from citewell_retrieval.parsing.spreadsheets.cells import NATIVE_NUMBER

CURRENCY = r"\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|CAD|AUD|INR|SEK|NOK|DKK|PLN)\b|元"
# Digits that name something: with a leading zero, a telephone's plus, or more than a spreadsheet keeps.
CODE = r"0\d+|\+\d{7,}|\d{16,}"
NOTHING = r"(?i)\p{Sc}? *[-–—?] ?\p{Sc}?|n\.?/?a\.?|#n/a|null|none|nan|#[a-z/0_]+[!?]"

_TIME = r"[ T,]+(\d{1,2}:\d\d(:\d\d(\.\d+)?)?) ?([AaPp][Mm])?$"
# Two-digit years come first, since %Y would take them as they are.
_PLAIN_DATES = "%d.%m.%y|%d-%b-%y|%d %b %y|%d.%m.%Y|%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y年%m月%d日|%d-%b-%Y"
_NAMED_DATES = "%d %b %Y|%d %B %Y|%d. %b %Y|%d. %B %Y|%b %d, %Y|%B %d, %Y|%b %d %Y|%B %d %Y"
_LIKE_A_DATE = (
    r"^(\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d\.\d\d\.\d\d\b|\d\d?/\d\d?/\d\d\b"
    r"|\d\d?(\.|st|nd|rd|th)?[- ]\pL{3,9}[- ]\d\d|\pL{3,9} \d\d?(st|nd|rd|th)?,? \d{4})"
)


@dataclass(frozen=True)
class Way:
    reading: Reading.ValueType
    kind: str
    sql: Callable[[str], str]  # from a cell's expression
    example: str


def _number(decimal: str, grouping: str) -> Callable[[str], str]:
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{grouping} ''’\x{{202f}}]\d{{3}})+"
    whole += rf"|[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"  # as in India
    body = rf"(?:(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:[eE][-+]\d+)?"
    shape = rf"\(?[-+−]? ?(?:{CURRENCY})? *[-−(]?{body} ?(?:{CURRENCY}|%)?\)?-?"

    def sql(cell: str) -> str:
        bare = f"replace(replace({cell}, '{grouping}', ''), '{decimal}', '.')"
        digits = f"regexp_replace({bare}, '[^0-9.]', '', 'g') || if(contains({cell}, '%'), 'e-2', '')"
        sign = f"if(regexp_matches({cell}, '[-−(]'), -1, 1)"
        return f"""CASE
            WHEN starts_with({cell}, '{NATIVE_NUMBER}') THEN TRY_CAST({cell}[2:] AS DOUBLE)
            WHEN regexp_full_match({cell}, '{shape}')
                THEN coalesce(TRY_CAST({bare} AS DOUBLE), {sign} * TRY_CAST({digits} AS DOUBLE))
        END"""

    return sql


def _time(slashed: str) -> Callable[[str], str]:
    formats = [f"{slashed}/%y", f"{slashed}/%Y", f"{slashed.replace('/', '-')}-%Y"]
    formats += [*_PLAIN_DATES.split("|"), *_NAMED_DATES.split("|")]

    def sql(cell: str) -> str:
        plain = rf"regexp_replace(regexp_replace({cell}, '{_TIME}', ''), '(\d)(st|nd|rd|th)\b', '\1')"
        day = f"try_strptime({plain}, {formats})"
        clock = f"regexp_extract({cell}, '{_TIME}', 1) || regexp_extract({cell}, '{_TIME}', 4)"
        clocks = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p"]
        return rf"""CASE
            WHEN regexp_full_match({cell}, '\d{{4}}-\d\d-\d\d([ T][\d:.]+)?')
                THEN TRY_CAST({cell} AS TIMESTAMP)
            WHEN regexp_matches({cell}, '^\d{{4}}-\d\d-\d\d[ T].*(Z|[-+][\d:]+)$')
                THEN CAST(TRY_CAST({cell} AS TIMESTAMPTZ) AS TIMESTAMP)
            WHEN NOT regexp_matches({cell}, '{_LIKE_A_DATE}') THEN NULL
            WHEN regexp_matches({cell}, '{_TIME}')
                THEN CAST({day} AS DATE) + CAST(try_strptime({clock}, {clocks}) AS TIME)
            ELSE {day}
        END"""

    return sql


WAYS = (
    Way(READING_DECIMAL_POINT, "number", _number(".", ","), "1,234.5"),
    Way(READING_DECIMAL_COMMA, "number", _number(",", "."), "1.234,5"),
    Way(READING_DAY_FIRST, "date", _time("%d/%m"), "day/month/year"),
    Way(READING_MONTH_FIRST, "date", _time("%m/%d"), "month/day/year"),
)
