"""Tells the labels in structured output, such as "high" or "billing", from values that state something."""

import json
import re
from collections.abc import Iterator

from citewell_common.text import UNSPACED

_MAX_LABEL_WORDS = 3
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+(?:['’-]\w+)*")
_DIGIT_OR_FULL_STOP = re.compile(r"\d|[.!。！]\W*$")
_STRING_OR_PUNCTUATION = re.compile(r'"(?P<string>(?:[^"\\]|\\.)*)"(?P<colon>\s*:)?|[\[\],]')
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|true|false|null')


def is_label(text: str) -> bool:
    """Say whether a value is a few words that are no sentence, and have no number or marker."""
    return len(_WORD.findall(text)) <= _MAX_LABEL_WORDS and not _DIGIT_OR_FULL_STOP.search(text)


def stated_values(json_text: str, schema: object) -> str:
    """Return the JSON with only the values to check, each in its place. A schema's choices are fixed text."""
    choices = set(_choices_in(schema))

    def blank_label(match: re.Match[str]) -> str:
        value = json.loads(match[0], strict=False)
        if not isinstance(value, str):
            return " " * len(match[0])
        if value in choices or is_label(value):
            return '"' + " " * (len(match[0]) - 2) + '"'
        return match[0]

    return values_only(_STRING_OR_CONSTANT.sub(blank_label, json_text)).replace("{", "\n").replace("}", "\n")


def _choices_in(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        listed = schema.get("enum")
        choices = [schema.get("const"), *(listed if isinstance(listed, list) else [])]
        yield from (choice for choice in choices if isinstance(choice, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _choices_in(part)


def values_only(json_text: str) -> str:
    """Blank the keys and punctuation, so that a list is no marker and a string no quotation."""

    def blank(match: re.Match[str]) -> str:
        if match["string"] is None or match["colon"]:
            return "\n" * len(match[0])
        value = re.sub(r"\\[nrt]", "  ", match["string"])
        # An escaped quotation mark is two characters. Its padding goes outside the quotation.
        value = value.replace('\\"', ' "').replace(' " ', '"  ')
        return f" {value} "

    return _STRING_OR_PUNCTUATION.sub(blank, json_text)
