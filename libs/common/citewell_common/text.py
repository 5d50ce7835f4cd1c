"""Text from outside, made fit to store and show."""

import re

EVENT_CHARACTERS = 2000
STORED_CHARACTERS = 400_000

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")

# Chinese and Japanese put no spaces between words. These are their characters, for a regular expression.
UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"


def printable(text: str) -> str:
    """A space takes the place of control characters, so that words stay apart."""
    return _CONTROL_CHARACTERS.sub(" ", text.replace("\r\n", "\n"))


def cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def markdown_text(text: str) -> str:
    """On one line, and with nothing in it taken for markup or for a citation."""
    return re.sub(r"[\\`*\[\]<>~&|]|\b_|_\b|^[#+=]|^-(?!\d)", r"\\\g<0>", " ".join(text.split()))
