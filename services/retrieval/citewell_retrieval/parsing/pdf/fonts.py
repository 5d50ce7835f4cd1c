"""What a font says about its text: its weight and slant, its symbols, and whether its codes are letters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from citewell_retrieval.parsing.pdf.page import Word

_ITALIC_FLAG = 1 << 6
_BOLD_FLAG = 1 << 18
_BOLD_NAME = re.compile(rb"bold|black|heavy|demi|cmbx|sfbx|-medi(ital)?$|-bd", re.IGNORECASE)
_ITALIC_NAME = re.compile(rb"ital|oblique|cmti|-it$", re.IGNORECASE)
_MONOSPACED_NAME = re.compile(
    rb"mono(?!type)|courier|consol|menlo|code(?:pro|-)|cmtt|sftt|nimbusmon", re.IGNORECASE
)

_NO_LETTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_VOWEL = re.compile(r"[aeiou]")
_ENOUGH_TO_JUDGE = 20  # characters


def _symbols(meanings: dict[str, str]) -> dict[int, str]:
    """Return a table for `str.translate`. A symbol font's code comes as it is, or in the private use area."""
    return {ord(code) + offset: meaning for code, meaning in meanings.items() for offset in (0, 0xF000)}


_SYMBOL_FONTS = (
    (re.compile(rb"wingdings[ -]?2", re.IGNORECASE), _symbols(dict(zip("£QRSTPO", "☐☒☑☒☒✓✗", strict=True)))),
    (
        re.compile(rb"wingdings(?![ -]?3)", re.IGNORECASE),
        _symbols(dict(zip("o¨xýþüû§Ølnqv", "☐☐☒☒☑✓✗▪➢●■❑❖", strict=True))),
    ),
    (
        re.compile(rb"symbol", re.IGNORECASE),
        {0xF000 + ord(code): meaning for code, meaning in zip("·-£³±´°m", "•−≤≥±×°µ", strict=True)},
    ),
)


@dataclass(frozen=True, slots=True)
class Font:
    is_bold: bool
    is_italic: bool
    is_monospaced: bool
    symbols: dict[int, str] | None


@lru_cache(maxsize=1024)
def font_named(name: bytes, flags: int) -> Font:
    return Font(
        is_bold=bool(flags & _BOLD_FLAG or _BOLD_NAME.search(name)),
        is_italic=bool(flags & _ITALIC_FLAG or _ITALIC_NAME.search(name)),
        is_monospaced=bool(_MONOSPACED_NAME.search(name)),
        symbols=next((symbols for pattern, symbols in _SYMBOL_FONTS if pattern.search(name)), None),
    )


def is_garbled(words: Sequence[Word], has_unicode: bool) -> bool:
    """Tell whether the words of one font are glyph numbers and not text, so that only OCR can read them."""
    text = "".join([word.text for word in words])
    if len(text) < _ENOUGH_TO_JUDGE or len(text) < 2 * len(words):  # or they are bullets
        return False
    if len(_NO_LETTER.findall(text)) > len(text) / 4:
        return True
    # Many fonts that don't say what their codes mean use ASCII.
    return not has_unicode and len(_VOWEL.findall(text)) < len(text) / 6
