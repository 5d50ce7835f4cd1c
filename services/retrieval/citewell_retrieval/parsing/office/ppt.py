"""PowerPoint files of 97 to 2003 ([MS-PPT]). `compound.py` says how they are changed."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from citewell_retrieval.parsing.blocks import Paragraph
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.office.compound import read_stream, texts_with_exponents, with_stream
from citewell_retrieval.parsing.office.conversion import HIDDEN_SLIDE_END, SLIDE_END, Conversion

_STREAM = "PowerPoint Document"
_HEADER = struct.Struct("<HHI")  # version and instance, type, length
_SLIDE = 0x03EE
_SLIDE_SHOW_INFO = 0x03F9
_COLOR_SCHEME = 0x07F0
_TEXT_HEADER = 0x0F9F
_TEXT_CHARACTERS = 0x0FA0
_OTHER_TEXT = 4  # neither a title nor a body
_COLOR_SCHEME_BYTES = 32
_HIDDEN_FLAG = 0x04
_EMBEDDED_OBJECT = 0x1011
_TEXT_BYTES = 0x0FA8
_TEXT_STYLES = 0x0FA1
_CONTAINER = 0x000F  # as a record's version
_FIELD = "*"  # stands for a slide's number or date

# A run's mask says which fields follow it. These are their bits and sizes, in their order.
_PARAGRAPH_FIELDS = (
    *((0xF, 2), (0x80, 2), (0x10, 2), (0x40, 2), (0x20, 4), (0x800, 2), (0x1000, 2), (0x2000, 2)),
    *((0x4000, 2), (0x100, 2), (0x400, 2), (0x8000, 2)),
)
_TAB_STOPS = 0x100000
_FIELDS_AFTER_TAB_STOPS = ((0x10000, 2), (0xE0000, 2), (0x200000, 2))
_STYLE_FLAGS = 0xFFFF
_FONT_FIELDS = ((0x10000, 2), (0x200000, 2), (0x400000, 2), (0x800000, 2), (0x20000, 2), (0x40000, 4))
_POSITION = 0x80000  # the last field
_ITALIC = 0x2


@dataclass(frozen=True)
class _Record:
    kind: int
    is_container: bool
    start: int  # of its content, after the header
    end: int


def read_ppt(file: File) -> Content:
    conversion = Conversion(file, texts_with_exponents)
    stream = bytearray(read_stream(file.data, _STREAM))
    records = list(_records(stream, 0, len(stream)))
    _set_off_raised_text(stream, records)
    for record in records:
        if record.kind == _SLIDE:
            _mark_end(stream, record)
    slides = conversion.presentation(with_stream(file.data, _STREAM, bytes(stream)), "ppt")
    if objects := sum(record.kind == _EMBEDDED_OBJECT for record in records):
        conversion.embedded.warn(
            f"Charts and other embedded objects ({objects}) were not read; save it as .pptx"
        )
    blocks = [each for each in slides.blocks if not (isinstance(each, Paragraph) and each.text == _FIELD)]
    # anydoc doesn't tell which slide a picture is on.
    return conversion.embedded.content([*blocks, *conversion.unplaced_pictures()], slides.title)


def _records(stream: bytearray, start: int, end: int) -> Iterator[_Record]:
    while start + _HEADER.size <= end:
        version, kind, length = _HEADER.unpack_from(stream, start)
        start += _HEADER.size
        if start + length > end:
            return
        yield _Record(kind, version & _CONTAINER == _CONTAINER, start, start + length)
        start += length


def _mark_end(stream: bytearray, slide: _Record) -> None:
    """Write a text over the color scheme that follows every slide's shapes. No record may move."""
    children = {child.kind: child for child in _records(stream, slide.start, slide.end)}
    show = children.get(_SLIDE_SHOW_INFO)
    is_hidden = show is not None and stream[show.start + 10] & _HIDDEN_FLAG
    scheme = children.get(_COLOR_SCHEME)
    if scheme and scheme.end - scheme.start == _COLOR_SCHEME_BYTES:
        text = (HIDDEN_SLIDE_END if is_hidden else SLIDE_END).ljust(10).encode("utf-16-le")
        header = _HEADER.pack(0, _TEXT_HEADER, 4) + struct.pack("<I", _OTHER_TEXT)
        characters = _HEADER.pack(0, _TEXT_CHARACTERS, len(text)) + text
        stream[scheme.start - _HEADER.size : scheme.end] = header + characters


def _set_off_raised_text(stream: bytearray, records: Iterable[_Record]) -> None:
    characters = 0
    for record in records:
        if record.is_container:
            _set_off_raised_text(stream, _records(stream, record.start, record.end))
        elif record.kind in (_TEXT_HEADER, _TEXT_BYTES, _TEXT_CHARACTERS):
            width = {_TEXT_BYTES: 1, _TEXT_CHARACTERS: 2}.get(record.kind)
            characters = (record.end - record.start) // width if width else 0
        elif record.kind == _TEXT_STYLES:
            with suppress(struct.error):  # damaged styles don't cost the text
                _restate_styles(memoryview(stream)[record.start : record.end], characters)


def _restate_styles(styles: memoryview, characters: int) -> None:
    position = 0
    covered = 0
    while covered <= characters:  # the paragraphs' runs come first
        count, mask = struct.unpack_from("<I2xI", styles, position)
        position += 10 + _size(mask, _PARAGRAPH_FIELDS)
        if mask & _TAB_STOPS:
            position += 2 + 4 * struct.unpack_from("<H", styles, position)[0]
        position += _size(mask, _FIELDS_AFTER_TAB_STOPS)
        covered += count
    while position < len(styles):
        [mask] = struct.unpack_from("<4xI", styles, position)
        fields = position + 8
        end = fields + _size(mask, ((_STYLE_FLAGS, 2), *_FONT_FIELDS, (_POSITION, 2)))
        is_raised = bool(mask & _POSITION) and struct.unpack_from("<h", styles, end - 2)[0] > 0
        if mask & _STYLE_FLAGS:
            struct.pack_into("<IH", styles, fields - 4, mask | _ITALIC, _ITALIC if is_raised else 0)
        elif is_raised:  # the flags take the room of the position
            styles[fields + 2 : end] = bytes(styles[fields : end - 2])
            struct.pack_into("<IH", styles, fields - 4, mask & ~_POSITION | _ITALIC, _ITALIC)
        position = end


def _size(mask: int, fields: Iterable[tuple[int, int]]) -> int:
    return sum(size for bits, size in fields if mask & bits)
