"""Finds the raised text of a PowerPoint 97 file, in its runs' styles ([MS-PPT] 2.9)."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from citewell_retrieval.parsing.inline import raised
from citewell_retrieval.parsing.office.ppt_records import Record

_TEXT_STYLES = 0x0FA1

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
class _Run:
    text: str
    style: memoryview  # its mask, and then its fields
    is_raised: bool


def marked_text(records: Iterable[Record]) -> str:
    """Return the text of a text box's records, with its raised runs marked."""
    return "".join(raised(run.text) if run.is_raised else run.text for run in _runs(records))


def set_off_raised_text(records: Iterable[Record]) -> None:
    """Put raised text in italics, and no other."""
    for run in _runs(records):
        [mask] = struct.unpack_from("<I", run.style) if run.style else [0]
        if mask & _STYLE_FLAGS:
            struct.pack_into("<IH", run.style, 0, mask | _ITALIC, _ITALIC if run.is_raised else 0)
        elif run.is_raised:  # the flags take the room of the position
            run.style[6:] = bytes(run.style[4:-2])
            struct.pack_into("<IH", run.style, 0, mask & ~_POSITION | _ITALIC, _ITALIC)


def _runs(records: Iterable[Record]) -> Iterator[_Run]:
    """A text's styles are in the record after it. Text without styles is one run."""
    unstyled = ""
    for record in records:
        if record.kind == _TEXT_STYLES:
            with suppress(struct.error):  # damaged styles don't cost the text
                for length, style, is_raised in _character_styles(record.content, unstyled):
                    yield _Run(unstyled[:length], style, is_raised)
                    unstyled = unstyled[length:]
        yield _Run(unstyled, memoryview(b""), is_raised=False)
        unstyled = record.text() or ""
    yield _Run(unstyled, memoryview(b""), is_raised=False)


def _character_styles(styles: memoryview, text: str) -> Iterator[tuple[int, memoryview, bool]]:
    position = 0
    uncovered = len(text.encode("utf-16-le")) // 2 + 1
    while uncovered > 0:  # the paragraphs' styles come first
        length, mask = struct.unpack_from("<I2xI", styles, position)
        position += 10 + _size(mask, _PARAGRAPH_FIELDS)
        if mask & _TAB_STOPS:
            position += 2 + 4 * struct.unpack_from("<H", styles, position)[0]
        position += _size(mask, _FIELDS_AFTER_TAB_STOPS)
        uncovered -= length
    while position < len(styles):
        length, mask = struct.unpack_from("<II", styles, position)
        end = position + 8 + _size(mask, ((_STYLE_FLAGS, 2), *_FONT_FIELDS, (_POSITION, 2)))
        [last_field] = struct.unpack_from("<h", styles, end - 2)
        yield length, styles[position + 4 : end], bool(mask & _POSITION) and last_field > 0
        position = end


def _size(mask: int, fields: Iterable[tuple[int, int]]) -> int:
    return sum(size for bits, size in fields if mask & bits)
