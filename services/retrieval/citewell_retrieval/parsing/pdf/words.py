"""Makes words of the characters that PDFium finds on a page."""

import ctypes
import math
import re
import struct
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import pypdfium2
from pypdfium2 import raw

from citewell_retrieval.parsing.pdf import fast_calls
from citewell_retrieval.parsing.pdf.bidi import has_right_to_left, words_of_glyphs
from citewell_retrieval.parsing.pdf.fonts import Font, font_named, is_garbled
from citewell_retrieval.parsing.pdf.frames import Frame, Frames
from citewell_retrieval.parsing.pdf.page import ASCENT, DESCENT, Rect, Word
from citewell_retrieval.parsing.pdf.spaces import Gap

# PDFium writes a hyphen that ends a line as U+FFFE or U+0002, with no line break after it.
_TOKEN = re.compile(r"[^\s\ufffe\x02]+[\ufffe\x02]?|[\ufffe\x02]")
_PLAIN_FORMS = str.maketrans(
    {
        "\ufffe": "-",
        "\x02": "-",
        "ﬀ": "ff",
        "ﬁ": "fi",
        "ﬂ": "fl",
        "ﬃ": "ffi",
        "ﬄ": "ffl",
        "ﬅ": "st",
        "ﬆ": "st",
    }
)
_LOOSE_ACCENT = re.compile(r"([¨´ˆ˜ˇ])([aeiouncrzAEIOU])")  # TeX draws an accent, and then its letter
_COMBINING = dict(zip("¨´ˆ˜ˇ", "\u0308\u0301\u0302\u0303\u030c", strict=True))
_LEADER = re.compile(r"(?:[._…·] ?){4,}[._…·]")  # to a page number, or a blank to fill in
_NUMBER_AMONG_OTHER_SIGNS = re.compile(r"\d[^\d.,]|\d[.,]$")

# These are in font sizes.
_SAME_BASELINE = 0.12
_KERNING = 0.08  # PDFium takes some of these for spaces
_WIDEST_GAP_IN_WORD = 0.5
_WIDEST_CHARACTER = 1.1

_ANGLE_STEP = 15  # degrees. The text layer of a skewed scan is upright by this measure.
_BOX_FIELDS = struct.Struct("4f")  # reads an FS_RECTF at once, which is quicker than field by field


@dataclass(frozen=True)
class TypedText:
    words: dict[Frame, list[Word]]
    has_garbled_font: bool  # its words are left out
    gaps: list[Gap]


@dataclass(slots=True)
class _Style:
    font: Font
    size: float
    frame: Frame
    baseline: float

    def word(self, text: str, left: float, right: float) -> Word:
        top = self.baseline - ASCENT * self.size
        bottom = self.baseline + DESCENT * self.size
        text = text.translate(self.font.symbols) if self.font.symbols else text
        font = self.font
        return Word(
            left, top, right, bottom, text, self.size, font.is_bold, font.is_italic, font.is_monospaced
        )


def read_words(text_page: pypdfium2.PdfTextPage, frames: Frames, hidden: Collection[int] = ()) -> TypedText:
    """Return the page's words, without the characters at the `hidden` indexes.

    Raised and lowered characters are still words of their own.
    """
    text = _text_by_index(text_page)
    if hidden:
        text = "".join(" " if index in hidden else character for index, character in enumerate(text))
    return _Characters(text_page, text, frames).read()


class _Characters:
    """Each call to PDFium is slow, so of most words only the first and the last character are looked up."""

    def __init__(self, text_page: pypdfium2.PdfTextPage, text: str, frames: Frames) -> None:
        self._page = text_page.raw
        self._frames = frames
        self._text = _LEADER.sub(lambda leader: " " * len(leader[0]), text)
        self._box = raw.FS_RECTF()
        self._box_pointer = ctypes.byref(self._box)
        self._matrix = raw.FS_MATRIX()
        self._x = ctypes.c_double()
        self._y = ctypes.c_double()
        self._font_name = ctypes.create_string_buffer(256)
        self._font_name_size = ctypes.c_ulong(len(self._font_name))
        self._font_flags = ctypes.c_int()
        self._font_flags_pointer = ctypes.byref(self._font_flags)

    def read(self) -> TypedText:
        by_frame: dict[Frame, list[Word]] = defaultdict(list)
        by_font: dict[bytes, list[Word]] = defaultdict(list)
        has_unicode: dict[bytes, bool] = {}
        is_bidirectional = has_right_to_left(self._text)
        gaps: list[Gap] = []
        last_end = 0
        last_look = None
        for token in _TOKEN.finditer(self._text):
            start, end = token.span()
            font_name = self._look_up_font(start)
            left, top, right, bottom = self._look_up_box(start)
            look = (font_name, top, bottom)
            if look != last_look:
                style = self._style(start, font_name)
                last_look = None if style.frame.angle else look
                if font_name not in has_unicode:
                    has_unicode[font_name] = not raw.FPDFText_HasUnicodeMapError(self._page, start)
            if is_bidirectional:
                frame, words = style.frame, self._glyphs(token, style.frame)
            elif word := self._plain_word(token, left, top, bottom, style):
                frame, words = style.frame, [word]
            else:
                frame, words = self._words(token, style.frame.upright(left, bottom, right, top), style)
            placed = by_frame[frame]
            if placed and not is_bidirectional and self._is_kerned(placed[-1], words[0], start):
                _extend(placed[-1], words.pop(0))
            elif not is_bidirectional:
                gaps.append((last_end, start, words[0]))
            last_end = end
            placed += words
            by_font[font_name] += words
        garbled = {
            word for name, words in by_font.items() if is_garbled(words, has_unicode[name]) for word in words
        }
        for frame, words in by_frame.items():
            words = _visible([word for word in words if word not in garbled] if garbled else words, frame)
            by_frame[frame] = words_of_glyphs(words) if is_bidirectional else words
        return TypedText({frame: words for frame, words in by_frame.items() if words}, bool(garbled), gaps)

    def _plain_word(
        self, token: re.Match[str], left: float, top: float, bottom: float, style: _Style
    ) -> Word | None:
        """Take a shortcut for the usual token: letters that stand close together on a horizontal line."""
        text = token[0]
        frame = style.frame
        if frame.angle or not text.isalpha():
            return None
        last_left, last_top, right, last_bottom = self._look_up_box(token.end() - 1)
        if last_top == top and last_bottom == bottom and _is_compact(text, last_left - left, style.size):
            return style.word(text, left - frame.left, right - frame.left)
        return None

    def _words(self, token: re.Match[str], first: Rect, style: _Style) -> tuple[Frame, list[Word]]:
        """Return what stands between two spaces: one word, unless a part of it is raised or far away."""
        start, end = token.span()
        text = token[0]
        frame = style.frame
        last = self._area(end - 1, frame) if end - start > 1 else first
        if frame.angle % 90:  # PDFium's boxes around slanting characters are too rough to compare
            return frame, [style.word(text, first.left, last.right)]
        if _is_level(first, last):
            is_compact = _is_compact(text, last.left - first.left, style.size)
            inner = range(start + 1, end - 1) if _NUMBER_AMONG_OTHER_SIGNS.search(text) else ()
            if is_compact and all(_is_level(first, self._area(index, frame)) for index in inner):
                return frame, [style.word(text, first.left, last.right)]
        elif abs(last.center_x - first.center_x) < style.size and last.top > first.top + 0.9 * style.size:
            return self._vertical_word(text, first, last, style)
        words, *glyphs = ([glyph] for glyph in self._glyphs(token, frame))
        for (glyph,) in glyphs:
            if _is_beside(words[-1], glyph, _WIDEST_GAP_IN_WORD, overlap=1):
                _extend(words[-1], glyph)
            else:
                words.append(glyph)
        return frame, words

    def _vertical_word(self, text: str, first: Rect, last: Rect, style: _Style) -> tuple[Frame, list[Word]]:
        """Chinese and Japanese may run downward in upright characters."""
        frame = self._frames[(style.frame.angle - 90) % 360]
        half = style.size * (ASCENT + DESCENT) / 2
        column = Rect(first.center_x - half, first.top, first.center_x + half, last.bottom)
        area = frame.upright(*style.frame.edges(column))
        return frame, [Word(area.left, area.top, area.right, area.bottom, text, style.size)]

    def _glyphs(self, token: re.Match[str], frame: Frame) -> list[Word]:
        glyphs = []
        for index in range(*token.span()):
            area = self._area(index, frame)
            style = self._style(index, self._look_up_font(index), frame)
            glyphs.append(style.word(self._text[index], area.left, area.right))
        return glyphs

    def _is_kerned(self, before: Word, word: Word, start: int) -> bool:
        return (
            word.left - before.right < _KERNING * word.size
            and not word.is_italic  # slanted letters reach into the space beside them
            and not before.is_italic
            and _is_beside(before, word, _KERNING, overlap=_KERNING)
            and fast_calls.is_generated(self._page, start - 1) == 1
        )

    def _look_up_font(self, index: int) -> bytes:
        found = fast_calls.get_font_info(
            self._page, index, self._font_name, self._font_name_size, self._font_flags_pointer
        )
        return self._font_name.value if found else b""

    def _look_up_box(self, index: int) -> tuple[float, ...]:
        """Return a character's left, top, right and bottom."""
        fast_calls.get_loose_char_box(self._page, index, self._box_pointer)
        return _BOX_FIELDS.unpack(self._box)

    def _area(self, index: int, frame: Frame) -> Rect:
        left, top, right, bottom = self._look_up_box(index)
        return frame.upright(left, bottom, right, top)

    def _style(self, index: int, font_name: bytes, frame: Frame | None = None) -> _Style:
        """Return the style of the character whose font and box were looked up last."""
        matrix = self._matrix
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        size = raw.FPDFText_GetFontSize(self._page, index)
        if frame is None:
            angle = math.degrees(math.atan2(matrix.b * size, matrix.a * size))
            frame = self._frames[round(angle / _ANGLE_STEP) * _ANGLE_STEP % 360]
        scale = (matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
        size = abs(size * scale)
        if size <= 1:  # a Type 3 font may have its size in its glyphs
            size = max(self._box.top - self._box.bottom, 1)
        raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        x, y = self._x.value, self._y.value
        return _Style(
            font_named(font_name, self._font_flags.value), size, frame, frame.upright(x, y, x, y).top
        )


def _text_by_index(text_page: pypdfium2.PdfTextPage) -> str:
    """Return one character for each of PDFium's indexes."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range() if count else ""
    if len(text) == count:
        return text
    # PDFium has left out control characters, or counts a character beyond U+FFFF twice.
    codes = (raw.FPDFText_GetUnicode(text_page, index) for index in range(count))
    return "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)


def _is_compact(text: str, first_to_last: float, size: float) -> bool:
    return 0 <= first_to_last < _WIDEST_CHARACTER * size * len(text)


def _is_level(one: Rect, other: Rect) -> bool:
    return abs(one.top - other.top) + abs(one.bottom - other.bottom) < 0.3


def _is_beside(before: Word, word: Word, gap: float, overlap: float) -> bool:
    size = max(before.size, word.size)
    return (
        -overlap * size <= word.left - before.right <= gap * size
        and abs(word.baseline - before.baseline) < _SAME_BASELINE * size
    )


def _extend(word: Word, rest: Word) -> None:
    word.text += rest.text
    word.right = max(word.right, rest.right)


def _accented(pair: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", pair[2] + _COMBINING[pair[1]])


def _visible(words: list[Word], frame: Frame) -> list[Word]:
    """Return the words that are on the page, in plain characters."""
    for word in words:
        if not (word.text.isascii() and word.text.isprintable()):
            halves_paired = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            word.text = _LOOSE_ACCENT.sub(_accented, halves_paired.translate(_PLAIN_FORMS))
    return [
        word
        for word in words
        if word.right > 0 and word.left < frame.width and word.bottom > 0 and word.top < frame.height
    ]
