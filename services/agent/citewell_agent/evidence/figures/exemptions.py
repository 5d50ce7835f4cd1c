"""The digits in a text that claim no amount: links, identifiers and numbering."""

import re

from citewell_agent.evidence.blanking import blanked
from citewell_agent.evidence.figures.numbers import Number

_NUMBERING = re.compile(
    r"""
      ^[ \t>#*_-]*+(?:\(?\d{1,3}(?:\.\d\d?)*[.)、](?=\D)|(?i:step|option|part|point|finding)[ ]\d\d?\b)
    | ^\#+[ ]\d\d?(?:\.\d\d?)*(?=[ ][A-Z]) | (?<=\s)\(\d\)(?=[ ]\w)
    | (?i:\b(?:source|passage|step)s?[ ]\d\d?(?:(?:,[ ]|,?[ ]and[ ])\d\d?){0,9}\b(?![.,]\d|[ ]?%))
    """,
    re.VERBOSE | re.MULTILINE,
)
_NUMBERED_TABLE = re.compile(r"(?im)^\| *(?:#|no\.?|nr\.?|rank|step) *\|")
_ROW_NUMBER = re.compile(r"^\|? *\d{1,3}\.? *(?=\|)")
_LINK = re.compile(r"https?://[^\s)\]]+|(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+")
_IDENTIFIER = re.compile(r"\b(?!FY|[QH]\d-)[A-Z][A-Z\d]+-\d[\w-]*")
_COUNTED_THING = re.compile(
    r"(?i)[*_]*(?: \(\d+\))?(?: [a-z]{3,12})?[ -]?"
    r"(?:(?:time|unit|item|point|employee|customer|patient|user|character|byte|word|page|row)s?\b"
    r"|people|staff|[人名])"
)


def only_claims(text: str, context: str = "") -> str:
    """Blank the links, identifiers and numbering. `context` has the header, if the text is a table's row."""
    if _NUMBERED_TABLE.search(context):
        text = blanked(text, _ROW_NUMBER)
    return blanked(blanked(without_links(text), _IDENTIFIER), _NUMBERING)


def without_links(text: str) -> str:
    return blanked(text, _LINK)


def is_claim(text: str, number: Number) -> bool:
    """A small count in words is none, as in `there are two ways`."""
    if not number.in_words:
        return True
    if text[number.start : number.end].lower() in ("one", "一"):
        return False
    return number.value > 10 or bool(number.unit or _COUNTED_THING.match(text, number.end))
