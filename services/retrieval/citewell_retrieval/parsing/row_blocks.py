"""Packs the rows that are too many to be passages, so that keyword search can still find them."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

CELL_SEPARATOR = "\t"

# A search unpacks several blocks to find their rows, while each block costs time to index.
_BLOCK_CHARACTERS = 12_000
_FASTEST_COMPRESSION = 1


@dataclass(frozen=True)
class RowBlock:
    heading: str  # of the sheet
    header: Sequence[str]
    numbers: Sequence[int]  # of the rows, in the sheet
    content: bytes

    def lines(self) -> list[str]:
        """Return each row's cells as displayed, joined by `CELL_SEPARATOR`."""
        return zlib.decompress(self.content).decode().split("\n")


def pack_rows(
    heading: str, header: Sequence[str], rows: Iterable[tuple[int, list[str]]]
) -> Iterator[RowBlock]:
    numbers: list[int] = []
    lines: list[str] = []
    size = 0
    for number, cells in rows:
        line = _join_cells(cells)
        numbers.append(number)
        lines.append(line)
        size += len(line)
        if size >= _BLOCK_CHARACTERS:
            yield RowBlock(heading, header, numbers, _compress(lines))
            numbers = []
            lines = []
            size = 0
    if lines:
        yield RowBlock(heading, header, numbers, _compress(lines))


def _join_cells(cells: Sequence[str]) -> str:
    line = CELL_SEPARATOR.join(cells)
    if "\n" in line or line.count(CELL_SEPARATOR) >= len(cells):
        return CELL_SEPARATOR.join(" ".join(cell.split()) for cell in cells)
    return line


def _compress(lines: Sequence[str]) -> bytes:
    return zlib.compress("\n".join(lines).encode(), _FASTEST_COMPRESSION)
