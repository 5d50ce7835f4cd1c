"""Where the text, formatting and fonts of a Word 97 file lie ([MS-DOC] 2.4)."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.office.compound import read_stream, with_stream

_STREAM = "WordDocument"
_FIRST_VERSION = 0x00C0  # of Word 97
_ENCRYPTED_FLAG = 0x0100
_SECOND_TABLE_FLAG = 0x0200
# Offsets in the file information block.
_STORY_LENGTHS = 0x4C
_FORMATTING_PAGES = 0xFA
_FONTS = 0x112
_PIECE_TABLE = 0x1A2

_PAGE_BYTES = 512
_ONE_BYTE_FLAG = 0x40000000
_VALUE_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # by a property's top three bits; `None` gives its own length
_FONT_NAME = 40  # its offset in a font's entry


@dataclass(frozen=True)
class Span:
    """A stretch of text, as it lies in the stream."""

    start: int
    end: int
    width: int  # bytes a character


@dataclass(frozen=True)
class Run:
    spans: list[Span]
    properties: dict[int, int]  # where the value of each is


class WordBinary:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.original = read_stream(data, _STREAM)
        self.stream = bytearray(self.original)
        version, flags = struct.unpack_from("<H6xH", self.original, 2)
        if flags & _ENCRYPTED_FLAG:
            raise UnreadableFile(NEEDS_PASSWORD)
        if version < _FIRST_VERSION:
            raise UnreadableFile("it is from Word 95 or earlier; save it as .docx")
        self._table = read_stream(data, "1Table" if flags & _SECOND_TABLE_FLAG else "0Table")
        self._pieces = list(self._read_pieces())

    def saved(self) -> bytes:
        return with_stream(self._data, _STREAM, bytes(self.stream))

    def text(self, span: Span) -> str:
        """Return one character for each place, so that a text can be written back."""
        stored = self.stream[span.start : span.end]
        if span.width == 1:
            return stored.decode("cp1252", "replace")
        return "".join(chr(unit) for [unit] in struct.iter_unpack("<H", stored))

    def write(self, span: Span, text: str) -> None:
        encoded = (
            text.encode("cp1252", "replace") if span.width == 1 else text.encode("utf-16-le", "surrogatepass")
        )
        self.stream[span.start : span.end] = encoded

    def stories(self) -> list[str]:
        """Return the main text, and then those of footnotes, headers and so on."""
        text = "".join(map(self.text, self._pieces))
        ends = accumulate(struct.unpack_from("<8I", self.stream, _STORY_LENGTHS), initial=0)
        stories = (text[start:end].encode("utf-16-le", "surrogatepass") for start, end in pairwise(ends))
        return [story.decode("utf-16-le", "replace") for story in stories]

    def fonts(self) -> list[str]:
        entries = self._structure(_FONTS)[4:]
        names = []
        while entries:
            names.append(
                entries[_FONT_NAME : entries[0] + 1].decode("utf-16-le", "replace").partition("\0")[0]
            )
            entries = entries[entries[0] + 1 :]
        return names

    def runs(self) -> Iterator[Run]:
        """Yield the runs that have formatting of their own."""
        pieces = sorted(self._pieces, key=lambda piece: piece.end)
        page_list = self._structure(_FORMATTING_PAGES)
        page_count = (len(page_list) - 4) // 8
        for number in struct.unpack_from(f"<{page_count}I", page_list, 4 * (page_count + 1)):
            page = (number & 0x3FFFFF) * _PAGE_BYTES
            count = self.original[page + _PAGE_BYTES - 1]
            borders = struct.unpack_from(f"<{count + 1}I", self.original, page)
            for index, (start, end) in enumerate(pairwise(borders)):
                if offset := 2 * self.original[page + 4 * (count + 1) + index]:
                    yield Run(list(_spans(pieces, start, end)), dict(self._properties(page + offset)))

    def _structure(self, offset: int) -> bytes:
        start, length = struct.unpack_from("<II", self.original, offset)
        return self._table[start : start + length]

    def _read_pieces(self) -> Iterator[Span]:
        table = self._structure(_PIECE_TABLE)
        while table[0] == 1:  # properties come first
            table = table[3 + struct.unpack_from("<H", table, 1)[0] :]
        count = (len(table) - 9) // 12
        for index, (first, last) in enumerate(pairwise(struct.unpack_from(f"<{count + 1}I", table, 5))):
            [place] = struct.unpack_from("<2xI", table, 9 + 4 * count + 8 * index)
            start, width = ((place - _ONE_BYTE_FLAG) // 2, 1) if place & _ONE_BYTE_FLAG else (place, 2)
            yield Span(start, start + (last - first) * width, width)

    def _properties(self, start: int) -> Iterator[tuple[int, int]]:
        position = start + 1
        while position + 2 <= start + self.original[start]:
            [kind] = struct.unpack_from("<H", self.original, position)
            position += 2
            yield kind, position
            position += _VALUE_BYTES[kind >> 13] or 1 + self.original[position]


def _spans(pieces: list[Span], start: int, end: int) -> Iterator[Span]:
    for index in range(bisect_right(pieces, start, key=lambda piece: piece.end), len(pieces)):
        piece = pieces[index]
        if piece.start >= end:
            return
        yield Span(max(start, piece.start), min(end, piece.end), piece.width)
