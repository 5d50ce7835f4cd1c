"""The nested records that a PowerPoint 97 file consists of ([MS-PPT] 2.3.1)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

_HEADER = struct.Struct("<HHI")  # version and instance, type, length
_CONTAINER = 0x000F  # as a version
_EXTENSION = 0x138B  # holds the records of later versions, though it is not marked as a container
_TEXT_HEADER = 0x0F9F
_TEXT_CHARACTERS = 0x0FA0
_TEXT_BYTES = 0x0FA8
_OTHER_TEXT = 4  # neither a title nor a body


@dataclass(frozen=True)
class Record:
    kind: int
    instance: int
    is_container: bool
    whole: memoryview  # with its header. Writing to it changes the file.

    @property
    def content(self) -> memoryview:
        return self.whole[_HEADER.size :]

    def children(self) -> list["Record"]:
        return list(records_in(self.content)) if self.is_container else []

    def child(self, kind: int) -> "Record | None":
        return next((each for each in self.children() if each.kind == kind), None)

    def descendants(self) -> Iterator["Record"]:
        for child in self.children():
            yield child
            yield from child.descendants()

    def text(self) -> str | None:
        encoding = {_TEXT_CHARACTERS: "utf-16-le", _TEXT_BYTES: "latin-1"}.get(self.kind)
        return str(self.content, encoding, "replace") if encoding else None

    def overwrite(self, text: str) -> None:
        """Make this record a text box. Spaces fill the rest of its room, which must be 20 bytes or more."""
        opening = _HEADER.pack(0, _TEXT_HEADER, 4) + struct.pack("<I", _OTHER_TEXT)
        room = len(self.whole) - len(opening) - _HEADER.size
        characters = text.ljust(room // 2).encode("utf-16-le").ljust(room, b"\0")
        self.whole[:] = opening + _HEADER.pack(0, _TEXT_CHARACTERS, room) + characters


def records_in(data: memoryview) -> Iterator[Record]:
    while len(data) >= _HEADER.size:
        version, kind, length = _HEADER.unpack_from(data)
        end = _HEADER.size + length
        if end > len(data):
            return
        is_container = version & _CONTAINER == _CONTAINER or kind == _EXTENSION
        yield Record(kind, version >> 4, is_container, data[:end])
        data = data[end:]
