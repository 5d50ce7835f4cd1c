"""Puts Arabic and Hebrew into reading order. A PDF only says where each glyph is drawn."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress, groupby

from citewell_retrieval.parsing.pdf.page import Word

_RTL = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # without the Arabic digits
_RTL_LETTER = re.compile(f"[{_RTL}]")
_LTR_LETTER = re.compile(rf"[^\W\d_{_RTL}]")
_NUMBER = r"[$€£₪]?\d+(?:[.,:/\u066b\u066c-]\d+)*%?"
# What keeps its order within a right-to-left line: a tick or a mark, a Latin phrase, or a number.
_LTR_RUN = re.compile(rf"\[(?:[x ]|\^\w+)\]|\d*{_LTR_LETTER.pattern}(?:[^{_RTL}()]*[^\W{_RTL}])?|{_NUMBER}|.")
_RTL_RUN = re.compile(rf"[{_RTL}](?:[\W\d{_RTL}]*[{_RTL}])?")
# Files differ in whether a mirrored bracket has the code of its look or of its meaning, so its place decides.
_OPENING = re.compile(r"(?<!\S)[()](?=\w)")
_CLOSING = re.compile(r"(?<=\S)[()](?!\w)")
_ALEFS = "اأإآ"
_LAM = "ل"
_WORD_LENGTH = 20  # glyphs, among which an accent's letter is looked for
_SPACE = 0.16  # in font sizes
_SAME_BASELINE = 0.12


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RTL_LETTER.search(text))


def is_right_to_left(text: str) -> bool:
    """Tell the direction of a text. Latin terms are common in Arabic and Hebrew, and the reverse is rare."""
    return has_right_to_left(text) and 2 * len(_RTL_LETTER.findall(text)) > len(_LTR_LETTER.findall(text))


def in_reading_order(words: Iterable[str], right_to_left: bool) -> str:
    """Return the text of a line, given its words from left to right, each of them in reading order."""
    drawn = " ".join(_reversed(word) if has_right_to_left(word) else word for word in words)
    if right_to_left:
        return _CLOSING.sub(")", _OPENING.sub("(", _reversed(drawn)))
    return _RTL_RUN.sub(lambda run: _reversed(run[0]), drawn)


def words_of_glyphs(glyphs: Sequence[Word]) -> list[Word]:
    """Make words by the glyphs' places. PDFium's order is right in some words and reversed in others."""
    is_letter = [not unicodedata.combining(glyph.text[0]) for glyph in glyphs]
    letters = list(compress(glyphs, is_letter))
    for index, glyph in enumerate(glyphs):
        around = slice(max(index - _WORD_LENGTH, 0), index + _WORD_LENGTH)
        if not is_letter[index] and any(is_letter[around]):
            _put_on_its_letter(glyph, compress(glyphs[around], is_letter[around]))
    words: list[Word] = []
    for line in _by_baseline(letters):
        words.append(line[0])
        for glyph in line[1:]:
            word = words[-1]
            if glyph.left - word.right > _SPACE * glyph.size:
                words.append(glyph)
            else:
                word.text += glyph.text
                word.right = max(word.right, glyph.right)
    for word in words:
        word.follows_space = False  # PDFium's spaces are as disordered as its letters
        if has_right_to_left(word.text):
            word.text = unicodedata.normalize("NFKC", _reversed(word.text))
    return words


def _reversed(text: str) -> str:
    return "".join(reversed(_LTR_RUN.findall(text)))


def _put_on_its_letter(accent: Word, letters: Iterable[Word]) -> None:
    x, y = accent.center_x, accent.bottom
    letter = min(letters, key=lambda each: max(each.left - x, x - each.right, 0) + abs(each.bottom - y))
    letter.text = accent.text + letter.text if has_right_to_left(letter.text) else letter.text + accent.text


def _by_baseline(glyphs: Sequence[Word]) -> list[list[Word]]:
    """Return the glyphs of each baseline from left to right."""
    order = {glyph: index for index, glyph in enumerate(glyphs)}
    lines: list[list[Word]] = []
    for glyph in sorted(glyphs, key=lambda each: each.baseline):
        if not lines or glyph.baseline - lines[-1][-1].baseline > _SAME_BASELINE * glyph.size:
            lines.append([])
        lines[-1].append(glyph)
    for line in lines:
        line.sort(key=lambda glyph: (glyph.center_x, order[glyph]))
        line[:] = [
            each for _, same in groupby(line, lambda glyph: glyph.center_x) for each in _ligature(list(same))
        ]
    return lines


def _ligature(letters: list[Word]) -> list[Word]:
    """Order the letters that share one glyph. Lam and alef only do so with the lam first, on the right."""
    if len(letters) == 2 and letters[0].text[-1] == _LAM and letters[1].text[-1] in _ALEFS:
        return letters[::-1]
    return letters
