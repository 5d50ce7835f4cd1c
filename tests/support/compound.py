"""Writes a compound file ([MS-CFB]), as Outlook saves a message in."""

import struct

_SECTOR = 512
_MINI_SECTOR = 64
_MINI_STREAM_CUTOFF = 4096
_NONE = 0xFFFFFFFF
_END_OF_CHAIN = 0xFFFFFFFE
_TABLE_SECTOR = 0xFFFFFFFD
_TABLE_SECTORS = 8  # enough for half a megabyte


class _Sectors:
    def __init__(self, size):
        self.size = size
        self.data = b""
        self.chains = []

    def add(self, data):
        """Return the number of the first sector."""
        if not data:
            return _END_OF_CHAIN
        first = len(self.chains)
        count = -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\0")
        self.chains += [*range(first + 1, first + count), _END_OF_CHAIN]
        return first

    def table(self, length):
        return struct.pack(f"<{len(self.chains)}I", *self.chains).ljust(length, b"\xff")


def compound_file(tree):
    """`tree` maps each name to a stream's bytes, or to another such dictionary."""
    sectors = _Sectors(_SECTOR)
    mini = _Sectors(_MINI_SECTOR)
    entries = [None]

    def add_children(children):
        following = _NONE
        for name, content in children.items():
            if isinstance(content, dict):
                entry = _entry(name, 1, following, add_children(content), 0, 0)
            else:
                start = (mini if len(content) < _MINI_STREAM_CUTOFF else sectors).add(content)
                entry = _entry(name, 2, following, _NONE, start, len(content))
            entries.append(entry)
            following = len(entries) - 1
        return following

    first_child = add_children(tree)
    entries[0] = _entry("Root Entry", 5, _NONE, first_child, sectors.add(mini.data), len(mini.data))
    mini_sectors = len(mini.chains) * 4 // _SECTOR + 1
    mini_start = sectors.add(mini.table(mini_sectors * _SECTOR))
    directory = sectors.add(b"".join(entries))
    table_places = range(len(sectors.chains), len(sectors.chains) + _TABLE_SECTORS)
    sectors.chains += [_TABLE_SECTOR] * _TABLE_SECTORS
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack(
        "<II4xIII", _TABLE_SECTORS, directory, _MINI_STREAM_CUTOFF, mini_start, mini_sectors
    )
    header += struct.pack(f"<II{_TABLE_SECTORS}I", _END_OF_CHAIN, 0, *table_places)
    return header.ljust(_SECTOR, b"\xff") + sectors.data + sectors.table(_TABLE_SECTORS * _SECTOR)


def _entry(name, kind, sibling, child, start, length):
    encoded = name.encode("utf-16-le")
    return struct.pack(
        "<64sHBB3I36xIQ", encoded, len(encoded) + 2, kind, 1, _NONE, sibling, child, start, length
    )
