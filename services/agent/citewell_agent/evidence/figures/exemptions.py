"""The parts of a text that claim no amount: code, markers, links, dates, numbering and struck text."""

import re

from citewell_agent.evidence.blanking import blanked
from citewell_agent.evidence.figures.numbers import Number

_MONTH = (
    r"(?:Jan(?:uary?)?|Feb(?:ruary?)?|Mar(?:ch)?|März|Apr(?:il)?|Ma[yi]|Jun[ei]?|Jul[yi]?|Aug(?:ust)?"
    r"|Sep(?:t(?:ember)?)?|O[ck]t(?:ober)?|Nov(?:ember)?|De[cz](?:ember)?)\b\.?"
)
# French, Spanish, Italian, Portuguese and Dutch. A model writes today's date in the asker's language.
_LOWER_CASE_MONTH = (
    r"(?:janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre"
    r"|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
    r"|gennaio|febbraio|aprile|maggio|giugno|luglio|settembre|ottobre|dicembre"
    r"|janeiro|fevereiro|março|maio|junho|julho|setembro|outubro|novembro|dezembro"
    r"|januari|februari|maart|april|mei|juni|juli|augustus|september|oktober|november|december)\b"
)
_DAY = r"(?<![\d.,])(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?: ?(?:[-–]|to|and) ?{_DAY})?"
_DATES = re.compile(
    rf"""
      \b\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]+Z?)?(?!\d) | \b\d{{4}}-(?:W\d\d|0\d|1[0-2])\b(?![,.]\d)
    | \b\d\d?(?P<between>[-/.])\d\d?(?P=between)(?:\d{{4}}|\d\d)\b
    | {_DAYS.replace(" ", "[ ]")}\.?[ ](?:of[ ])?{_MONTH}(?:,?[ ]\d{{4}}\b)?
    | \b{_MONTH}[ ](?:{_DAYS.replace(" ", "[ ]")}\b(?![.,]\d|[ ]?%)(?:,?[ ]\d{{4}}\b)?|\d{{4}}\b)
    | {_DAY}(?:er|º)?[ ](?:de[ ])?{_LOWER_CASE_MONTH}(?:[ ](?:de[ ])?\d{{4}}\b)?
    | \b[012]?\d:[0-5]\d(?::\d\d)?\b | \b1?\d(?:\.\d\d)?[ ]?(?i:[ap]\.?m\b)
    | (?:\d{{4}}[ ]?年[ ]?)?\d\d?[ ]?月(?:[ ]?\d\d?[ ]?[日号])? | \d{{4}}[ ]?年
    | \b\d{{3}}0s\b | \b\d\d?(?:st|nd|rd|th)(?=[- ]centur)
    | (?<!(?i:each|very)[ ])(?<![ ]a[ ])(?<!per[ ])\b(?i:week|KW|FY)[ ]?\d\d?\b(?![.,]\d)
    """,
    re.VERBOSE,
)
_NUMBERING = re.compile(
    r"""
      ^[ \t>#*_-]*+(?:\(?\d{1,3}(?:\.\d\d?)*[.)、](?=\D)|(?i:step|option|part|point|finding)[ ]\d\d?\b)
    | ^\#+[ ]\d\d?(?:\.\d\d?)*(?=[ ][A-Z]) | (?<=\s)\(\d\)(?=[ ]\w) | (?i:\bsources?[ ]\d\d?\b)
    """,
    re.VERBOSE | re.MULTILINE,
)
_NUMBERED_TABLE = re.compile(r"(?im)^\| *(?:#|no\.?|nr\.?|rank) *\|.*(?:\n\|.*)+")
_ROW_NUMBER = re.compile(r"(?m)^\| *\d{1,3}\.? *(?=\|)")
_LINKS_AND_NAMES = re.compile(r"https?://[^\s)\]]+|\b[A-Z][A-Z\d]+-\d[\w-]*|[\w.+-]{1,64}@[\w.-]+")

_BEFORE_A_YEAR = re.compile(
    r"(?i)(?:\b(?:in|since|until|till|the|during|before|after|year|fiscal|early|late|mid|circa|c\.|ad|spring|summer"
    r"|autumn|fall|winter|[qh]\d|seit|im jahr|\w+['’]s|(?:end|start|beginning|half|quarter|as) of)[ -]"
    r"|\(|\d{4}(?: ?[-–/,] ?| and | or | to ))[*_]*$"
)
# After these, only a recent year is likelier than an amount.
_MAYBE_BEFORE_A_YEAR = re.compile(
    r"(?i)(?:\b(?:by|from|to|of|between|and|or|through|around|a|an|its|their|for)[ -]|^[\s*_|#-]*)[*_]*$"
)
_A_PLURAL_FOLLOWS = re.compile(r"[*_]* (?!(?:was|is|has|as|its|this|thus)\b)[a-z]+[^su\W]s\b")
_UNITS = (
    r"(?:second|minute|hour|day|week|month|year|euro|dollar|pound|mile|met(?:er|re)|kilo\w+|ton(?:ne)?"
    r"|time|unit|item|point|employee|customer|user|character|byte|word|page|row)s?"
    r"|people|staff|[kmg]b|km|kg|eur|usd|gbp"
)
_A_UNIT_FOLLOWS = re.compile(rf"(?i)[*_]*[ -]?(?:(?:{_UNITS})\b|[€$£元天人个名次])")
_A_MEASURE_FOLLOWS = re.compile(
    rf"(?i)[*_]*(?: \(\d+\))?(?: [a-z]{{3,12}})?"
    rf"[ -]?(?:(?:{_UNITS})\b|[元天人名])"
)


def without_dates(text: str) -> str:
    return blanked(text, _DATES)


def only_claims(prose: str) -> str:
    prose = _NUMBERED_TABLE.sub(lambda table: blanked(table[0], _ROW_NUMBER), prose)
    return blanked(without_dates(blanked(prose, _LINKS_AND_NAMES)), _NUMBERING)


def is_claim(text: str, number: Number) -> bool:
    """A year is none, and nor is a small count in words, as in `there are two ways`."""
    written = text[number.start : number.end]
    if number.in_words:
        is_small = number.amounts[0].value <= 10 and not number.is_percent
        has_measure = bool(_A_MEASURE_FOLLOWS.match(text, number.end))
        return written.lower() not in ("one", "一") and (has_measure or not is_small)
    if len(written) == 4 and written.isdecimal() and 1000 <= int(written) <= 2100:
        before = text[max(0, number.start - 20) : number.start].rpartition("\n")[2]
        is_recent = 1960 <= int(written) <= 2060 and not _A_PLURAL_FOLLOWS.match(text, number.end)
        is_year = _BEFORE_A_YEAR.search(before) or (is_recent and _MAYBE_BEFORE_A_YEAR.search(before))
        return not is_year or bool(_A_UNIT_FOLLOWS.match(text, number.end))
    return not (
        len(written) == 2
        and re.search(r"\b(1\d|20)\d\d[-–/]$", text[max(0, number.start - 6) : number.start])
    )
