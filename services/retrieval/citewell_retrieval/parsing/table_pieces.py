"""Cuts a table so that each cell stays with the table's caption, its column's name and its row's label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from citewell_retrieval.parsing.pieces import Piece
from citewell_retrieval.parsing.rendering import RenderedRow, header_lines
from citewell_retrieval.parsing.splitting import Splitter

_MARKUP_TOKENS_PER_COLUMN = 4  # the borders of a name, its rule and a cell
_LABEL_SHARE = 8  # a repeated label or column name is cut to this fraction of a passage


@dataclass(frozen=True)
class TableCutter:
    text: str  # the whole document's
    header: RenderedRow
    caption: str  # empty, or ends with a blank line
    splitter: Splitter
    tokens: int

    def pieces(self, opening: Sequence[Piece], rows: Sequence[RenderedRow]) -> Iterator[Piece]:
        """Yield runs of whole rows on one page, and the parts of any row that is too long for that.

        `opening` covers the caption and the header. If it is one piece, the first rows join it.
        """
        prefix = f"{self.caption}{self.text[self.header.start : self.header.end]}\n"
        prefix_tokens = self.splitter.count(prefix)
        run = opening[0] if len(opening) == 1 else None
        if not run:
            yield from opening
        for row in rows:
            tokens = self.splitter.count(self.text[row.start : row.end])
            piece = Piece(row.start, row.end, tokens, row.row.page, row.row.boxes)
            if run and run.page == piece.page and run.tokens + tokens <= self.tokens:
                run = run.followed_by(piece)
                continue
            if run:
                yield run
            if prefix_tokens + tokens <= self.tokens:
                run = replace(piece, prefix=prefix, tokens=prefix_tokens + tokens)
            else:
                run = None
                yield from self._parts_of_row(row)
        if run:
            yield run

    def _parts_of_row(self, row: RenderedRow) -> Iterator[Piece]:
        """Yield a small table for each group of columns."""
        cells = row.row.cells
        starts = _cell_starts(row)
        label = self._label_column(cells)
        for first, last in self._column_groups(cells, label):
            prefix = self._prefix_for(cells, label, range(first, last + 1))
            prefix_tokens = self.splitter.count(prefix)
            room = max(self.tokens - prefix_tokens, self.tokens // 4)
            start = starts[first]
            end = starts[last] + len(f"{cells[last]} |")
            text = self.text[start:end]
            for offset, stop, tokens in self.splitter.split(text, room):
                if text[offset:stop].strip("| "):
                    place = row.row
                    yield Piece(
                        start + offset, start + stop, prefix_tokens + tokens, place.page, place.boxes, prefix
                    )

    def _column_groups(self, cells: Sequence[str], label: int) -> list[tuple[int, int]]:
        """Return the first and last column of each group. Both have a value, so no group is blank."""
        room = self.tokens - self.splitter.count(self._prefix_for(cells, label, range(0))) - 1
        groups: list[tuple[int, int]] = []
        used = 0
        for column, cell in enumerate(cells):
            needed = self._name_tokens[column] + self.splitter.count(cell) + _MARKUP_TOKENS_PER_COLUMN
            used += needed
            if cell and groups and used <= room:
                groups[-1] = (groups[-1][0], column)
            elif cell:
                groups.append((column, column))
                used = needed
        return groups

    def _prefix_for(self, cells: Sequence[str], label: int, columns: range) -> str:
        """Return the header of some columns and the start of their row, with its label if they lack it."""
        repeated = [] if label in columns else [label]
        names = [self._names[column] for column in (*repeated, *columns)]
        opening = "".join(f"| {self._shortened(cells[column])} " for column in repeated)
        return f"{self.caption}{header_lines(names)}\n{opening}| "

    def _label_column(self, cells: Sequence[str]) -> int:
        """Choose the first cell with a value, or a short name beside it if that value is a serial number."""
        first, *others = [column for column, cell in enumerate(cells) if cell]
        is_serial_number = cells[first].rstrip(".").isdecimal() and len(cells[first]) < len("2000")
        if is_serial_number and others and self._shortened(cells[others[0]]) == cells[others[0]]:
            return others[0] if any(map(str.isalpha, cells[others[0]])) else first
        return first

    @cached_property
    def _names(self) -> list[str]:
        return [self._shortened(name) for name in self.header.row.cells]

    @cached_property
    def _name_tokens(self) -> list[int]:
        return [self.splitter.count(name) for name in self._names]

    def _shortened(self, text: str) -> str:
        """Leave out the middle, since long names often differ only at their ends, as in a year."""
        tokens = max(self.tokens // _LABEL_SHARE, 3)
        if self.splitter.count(text) <= tokens:
            return text
        half = (tokens - 1) // 2
        _, end, _ = next(self.splitter.split(text, half))
        last_words = text[end:].split()[-half:]
        while self.splitter.count(" ".join(last_words)) > half:
            del last_words[0]
        return " ".join([f"{text[:end]}…", *last_words])


def _cell_starts(row: RenderedRow) -> list[int]:
    starts = []
    position = row.start + len("| ")
    for cell in row.row.cells:
        starts.append(position)
        position += len(cell) + len(" | ")
    return starts
