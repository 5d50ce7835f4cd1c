"""Rich Text Format (version 1.9.1 of its specification)."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import anydoc

from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.inline import LOWERED, MIN_NUDGE, NUDGED, RAISED, SHIFT_END, TICKED, UNTICKED
from citewell_retrieval.parsing.office.conversion import Conversion, run_texts
from citewell_retrieval.parsing.symbols import shown_in_font

_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d+)? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[\r\n]+|[^\\{}\r\n]+", re.DOTALL)
_SYMBOL_FONT = re.compile(rb"\\f(\d+)\\[^;]{0,200}?[ }](Symbol|Wingdings(?: 2)?)[;{]")
_SYMBOL_FIELD = re.compile(rb'SYMBOL (\d{1,5}) \\\\f "([^"]*)"')
_MARGINS = re.compile(rb"(header|footer)[lrf]?|annotation")
# Groups that hold no text of the document, whatever its formatting is.
_DATA = {
    b"fonttbl",
    b"stylesheet",
    b"listtable",
    b"listoverridetable",
    b"info",
    b"pict",
    b"fldinst",
    b"objdata",
}
_CHARACTERS = {
    b"u",
    b"tab",
    b"emdash",
    b"endash",
    b"bullet",
    b"lquote",
    b"rquote",
    b"ldblquote",
    b"rdblquote",
}
_PARAGRAPH_ENDS = {b"par", b"cell", b"nestcell"}
_SHIFTS = {b"super": RAISED, b"sub": LOWERED, b"nosupersub": ""}
_UNSET_TICK = 25  # the box then has its default state


def read_rtf(file: File) -> Content:
    conversion = Conversion(file)
    rewriter = _Rewriter()
    rewriter.read(file.data)
    for number in range(1, rewriter.objects + 1):
        conversion.embedded.warn(f"Embedded object {number} was not read: its format can't be read")
    return conversion.document(bytes(rewriter.body), "rtf", _lines(rewriter))


@dataclass
class _Group:
    """What holds inside a pair of braces."""

    output: bytearray
    is_data: bool = False
    is_hidden: bool = False
    is_deleted: bool = False
    shift: str = ""
    form_field: dict[bytes, int] = field(default_factory=dict)  # shared with the groups inside it
    field_start: int | None = None  # in the output, if this group is a field
    font: str = ""


class _Rewriter:
    """Drops hidden and deleted text, marks raised text and ticks, and sets margins and comments apart."""

    def __init__(self) -> None:
        self.body = bytearray()
        self.margins = bytearray()
        self.objects = 0
        self._groups = [_Group(self.body)]
        self._open_shift = ""
        self._fonts: dict[int | None, str] = {}  # those of symbols

    def read(self, data: bytes) -> None:
        self._fonts = {int(number): name.decode() for number, name in _SYMBOL_FONT.findall(data)}
        word_before = b""
        for token, word, number in _tokens(data):
            group = self._groups[-1]
            if token == b"{":
                self._groups.append(replace(group, field_start=None))
                group.output += token
            elif token == b"}":
                self._close(group)
            elif word in _CHARACTERS or not (word or token.startswith((b"\r", b"\n", b"\\*"))):
                is_substitute = word_before == b"u" and not word  # for programs that don't know Unicode
                self._write_text(group, token if is_substitute else _shown(token, number, group))
            elif _MARGINS.fullmatch(word):
                group.output += b"}"
                group.output = self.margins
                group.output += b"\\par {Comment: " if word == b"annotation" else b"\\par {"
            else:
                self._obey(group, word, number)
                group.output += token
            word_before = word

    def _obey(self, group: _Group, word: bytes, number: int | None) -> None:
        if word in _DATA:
            group.is_data = True
        elif word in _SHIFTS:
            group.shift = _SHIFTS[word] if number != 0 else ""
        elif word == b"up" and group.shift in ("", NUDGED):
            group.shift = NUDGED if number is None or number >= MIN_NUDGE else ""
        elif word == b"v":
            group.is_hidden = number != 0
        elif word == b"deleted":
            group.is_deleted = number != 0
        elif word == b"plain":
            group.is_hidden = group.is_deleted = False
            group.shift = group.font = ""
        elif word == b"f":
            group.font = self._fonts.get(number, "")
        elif word == b"field":
            group.field_start = len(group.output)
            group.form_field = {}
        elif word in (b"fftype", b"ffres", b"ffdefres"):
            group.form_field[word] = number or 0
        elif word == b"objemb":
            self.objects += 1
        elif word in _PARAGRAPH_ENDS or word == b"footnote":
            self._shift_to(group, "")

    def _write_text(self, group: _Group, token: bytes) -> None:
        if group.is_data:
            group.output += token
        elif not (group.is_hidden or group.is_deleted):
            self._shift_to(group, group.shift)
            group.output += token

    def _close(self, group: _Group) -> None:
        self._shift_to(group, "")
        group.output += b"}"
        if group.field_start is not None and not (group.is_hidden or group.is_deleted):
            group.output += _characters(_field_text(group.output[group.field_start :], group.form_field))
        if len(self._groups) > 1:
            self._groups.pop()

    def _shift_to(self, group: _Group, shift: str) -> None:
        if shift != self._open_shift:
            group.output += _characters(SHIFT_END) if self._open_shift else b""
            group.output += _characters(shift) if shift else b""
            self._open_shift = shift


def _tokens(data: bytes) -> Iterator[tuple[bytes, bytes, int | None]]:
    """Yield each token, with its name and number if it is a control word."""
    position = 0
    while token := _TOKEN.match(data, position):
        word = token[1] or b""
        number = int(token[2]) if token[2] else None
        position = token.end() + (max(number or 0, 0) if word == b"bin" else 0)
        text = data[token.start() : position]
        # Text may be dropped after a control word, so it needs the space that ends it.
        yield (text + b" " if word and word != b"bin" and not text.endswith(b" ") else text), word, number


def _shown(token: bytes, number: int | None, group: _Group) -> bytes:
    """Replace the characters of a symbol font by what it draws for them."""
    if not group.font or group.is_data:
        return token
    if token.startswith(b"\\u") and number is not None:
        return b"\\u%d " % ord(shown_in_font(chr(number % 0x10000), group.font)[0])
    if token.startswith(b"\\'"):
        return _characters(shown_in_font(chr(int(token[2:], 16)), group.font))
    return (
        token if token.startswith(b"\\") else _characters(shown_in_font(token.decode("latin-1"), group.font))
    )


def _field_text(code: bytearray, form_field: dict[bytes, int]) -> str:
    """Return what a tick box or a symbol shows. Unlike other fields, they store no result."""
    if form_field.get(b"fftype") == 1:
        state = form_field.get(b"ffres", _UNSET_TICK)
        return TICKED if (form_field.get(b"ffdefres") if state == _UNSET_TICK else state) else UNTICKED
    if code.count(b"\\fldinst") == 1 and (symbol := _SYMBOL_FIELD.search(code)):
        return shown_in_font(chr(int(symbol[1])), symbol[2].decode("latin-1"))
    return ""


def _characters(text: str) -> bytes:
    units = struct.iter_unpack("<h", text.encode("utf-16-le", "replace"))
    return b"".join(b"{\\uc0\\u%d }" % unit for [unit] in units)


def _lines(rewriter: _Rewriter) -> Iterator[str]:
    """Read headers, footers and comments as a document of their own, with the same fonts and code page."""
    if not rewriter.margins:
        return
    code_page = re.search(rb"\\ansicpg\d+", rewriter.body)
    fonts = re.search(rb"\{\\fonttbl(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}", rewriter.body)
    prelude = b"".join(found[0] for found in (code_page, fonts) if found)
    blocks = anydoc.to_document(b"{\\rtf1\\ansi%b %b}" % (prelude, bytes(rewriter.margins)), "rtf").blocks
    while blocks:
        block = blocks.pop(0)
        if block.table:
            cells = (slot.cell for row in block.table.grid for slot in row if slot.cell)
            blocks[:0] = [inner for cell in cells for inner in cell.blocks]
        yield "".join(run_texts(block.content or []))
