"""Word files of 97 to 2003 ([MS-DOC]). `compound.py` says how they are changed."""

import re
import struct
from collections.abc import Iterator

from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.office.compound import read_stream, texts_with_exponents
from citewell_retrieval.parsing.office.conversion import Conversion
from citewell_retrieval.parsing.office.doc_structures import Run, Span, WordBinary
from citewell_retrieval.parsing.symbols import shown_in_font

# The properties of runs, and the values of those that are switches.
_DELETED = 0x0800
_FORM_FIELD = 0x0806
_OBJECT = 0x080A
_ITALIC = 0x0836
_STRUCK = 0x0837
_HIDDEN = 0x083C
_SHIFT = 0x2A48  # 1 is raised
_DOUBLE_STRUCK = 0x2A53
_FONT = 0x4A4F
_DATA_OFFSET = 0x6A03
_SYMBOL = 0x6A09
_AS_STYLE = 0x80
_OPPOSITE_OF_STYLE = 0x81

_NOTHING = "\x1f"  # an optional hyphen
_TEXT = re.compile("[^\x00-\x1d]")  # the other characters end paragraphs, cells and fields
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]")
_TICK_BOX_FIELD = re.compile("\x13 *FORMCHECKBOX *\x01\x14?\x15")
_FIELD_REACH = 20  # characters, around the one that refers to the field's data
_FIELD_DATA_HEADER = 68
_UNSET_TICK = 25  # the box then has its default state
_MARGIN_STORIES = (6, 4, 2, 7)  # text boxes, comments, headers and footers, and their text boxes
_COMMENT_START = "\x05"
_RARE_CHARACTERS = "`^~|{}\\#@<>=_"


def read_doc(file: File) -> Content:
    rewriter = _Rewriter(file)
    for run in rewriter.binary.runs():
        rewriter.rewrite(run)
    return rewriter.conversion.document(rewriter.binary.saved(), "doc", rewriter.margin_lines())


class _Rewriter:
    def __init__(self, file: File) -> None:
        self.binary = WordBinary(file.data)
        self.conversion = Conversion(file, texts_with_exponents, self._with_symbols)
        self._field_data = read_stream(file.data, "Data")
        self._fonts = dict(enumerate(self.binary.fonts()))
        self._objects = 0
        # Much text has one byte a character, so a character that the file lacks stands in for a symbol.
        self._unused = sorted(set(_RARE_CHARACTERS).difference(*self.binary.stories()))
        self._stand_ins: dict[str, str] = {}

    def rewrite(self, run: Run) -> None:
        values = self.binary.original  # runs share their properties, so each must see them unchanged
        switched_on = {kind for kind, at in run.properties.items() if values[at] in (1, _OPPOSITE_OF_STYLE)}
        for span in run.spans:
            if switched_on & {_HIDDEN, _DELETED}:
                self.binary.write(span, _TEXT.sub(_NOTHING, self.binary.text(span)))
            elif _OBJECT in switched_on:
                self._objects += 1
                self.conversion.embedded.warn(
                    f"Embedded object {self._objects} was not read; save the document as .docx"
                )
            elif _FORM_FIELD in switched_on and _DATA_OFFSET in run.properties:
                self._write_tick_box(span, *struct.unpack_from("<I", values, run.properties[_DATA_OFFSET]))
            elif _SYMBOL in run.properties:
                font, code = struct.unpack_from("<HH", values, run.properties[_SYMBOL])
                self._write_symbols(span, chr(code) * len(self.binary.text(span)), font)
            elif _FONT in run.properties:
                [font] = struct.unpack_from("<H", values, run.properties[_FONT])
                self._write_symbols(span, self.binary.text(span), font)
        self._restate(run.properties, switched_on)

    def margin_lines(self) -> Iterator[str]:
        stories = self.binary.stories()
        for story in _MARGIN_STORIES:
            text = _FIELD_CODE.sub("", stories[story]).replace("\x1e", "-").replace(_NOTHING, "")
            text = text.replace(_COMMENT_START, "Comment: ")
            for line in re.split("[\r\x07]", self._with_symbols(text)):
                yield re.sub("[\x00-\x1f]", " ", line)

    def _with_symbols(self, text: str) -> str:
        return text.translate({ord(stand_in): symbol for symbol, stand_in in self._stand_ins.items()})

    def _write_symbols(self, span: Span, stored: str, font: int) -> None:
        shown = shown_in_font(stored, self._fonts.get(font, ""))
        if shown != self.binary.text(span):
            self.binary.write(span, shown if span.width == 2 else "".join(map(self._stand_in, shown)))

    def _stand_in(self, symbol: str) -> str:
        if symbol.encode("cp1252", "ignore"):
            return symbol
        if symbol not in self._stand_ins and self._unused:
            self._stand_ins[symbol] = self._unused.pop()
        if symbol not in self._stand_ins:
            self.conversion.embedded.warn(f"The symbol {symbol} was read as `?`; save the document as .docx")
        return self._stand_ins.get(symbol, "?")

    def _write_tick_box(self, span: Span, offset: int) -> None:
        reach = _FIELD_REACH * span.width
        before = span.start - reach
        if not (
            field := _TICK_BOX_FIELD.search(self.binary.text(Span(before, span.end + reach, span.width)))
        ):
            return
        start = offset + _FIELD_DATA_HEADER
        flags, name_length = struct.unpack_from("<4xH4xH", self._field_data, start)
        [default] = struct.unpack_from("<H", self._field_data, start + 14 + 2 * name_length)
        state = flags >> 2 & 0x1F
        tick = "[x]" if (default if state == _UNSET_TICK else state) else "[ ]"
        whole = Span(before + field.start() * span.width, before + field.end() * span.width, span.width)
        self.binary.write(whole, tick.ljust(len(field[0]), _NOTHING))

    def _restate(self, properties: dict[int, int], switched_on: set[int]) -> None:
        """Restate properties as ones that anydoc reports."""
        stream = self.binary.stream
        if _ITALIC in properties:
            stream[properties[_ITALIC]] = _OPPOSITE_OF_STYLE if _SHIFT in switched_on else _AS_STYLE
        if _SHIFT in switched_on:
            struct.pack_into("<HB", stream, properties[_SHIFT] - 2, _ITALIC, _OPPOSITE_OF_STYLE)
        if _DOUBLE_STRUCK in switched_on:
            struct.pack_into("<HB", stream, properties[_DOUBLE_STRUCK] - 2, _STRUCK, 1)
            if _STRUCK in properties:
                stream[properties[_STRUCK]] = 1
