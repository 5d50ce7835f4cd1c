"""Turns bytes into text, and normalizes it."""

import re
import unicodedata
from collections.abc import Iterable

import chardetng_py
from bs4.dammit import EncodingDetector, UnicodeDammit

from citewell_retrieval.parsing.content import UnreadableFile

# Not `str.splitlines`, which also breaks at U+2028, U+0085 and others that may stand in a cell or a string.
_LINE_END = re.compile(r"\r\n?")
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|\xad")  # colour codes and soft hyphens
# Postgres rejects NUL, and Markdown doesn't take a no-break space for a space.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\xa0\ufeff\ud800-\udfff]")
_BREAK_IN_UNSPACED = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff\uff00-\uffef])")
_SIGNS_OF_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]\x00*")
_SHIFT_TO_KANJI = b"\x1b$B"


def decode(data: bytes, *, is_html: bool = False, declared: str | None = None) -> str:
    if _SHIFT_TO_KANJI in data and data.isascii():  # Japanese mail has 7 bits a byte, so it passes for UTF-8
        data = data.decode("iso2022_jp_ext", "replace").encode()
    declared = declared or EncodingDetector.find_declared_encoding(data, is_html) or "utf-8"
    if "escape" in declared.lower():  # Python's `unicode_escape` is no charset, yet it takes any bytes
        declared = "utf-8"
    text = (
        UnicodeDammit(data, user_encodings=["utf-8", declared, chardetng_py.detect(data)]).unicode_markup
        or ""
    )
    if _SIGNS_OF_BINARY.subn("", text)[1] > 2 + len(text) // 20:
        raise UnreadableFile("it is not text in any known encoding; save it as UTF-8")
    return clean(_LINE_END.sub("\n", text).removesuffix("\n"))


def clean(text: str) -> str:
    """So that a word that looks the same is the same."""
    return unicodedata.normalize("NFC", _CONTROL_CHARACTERS.sub(" ", _UNSEEN.sub("", text)))


def join_wrapped(pieces: Iterable[str]) -> str:
    """Joins lines or words with spaces, except within scripts that have none."""
    return _BREAK_IN_UNSPACED.sub("", "\n".join(pieces)).replace("\n", " ")
