"""Finds a table's title and header among its first rows, and gives each column one name."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, dropwhile, groupby

from citewell_retrieval.parsing.grids import joined_header
from citewell_retrieval.parsing.spreadsheets.appearance import Place
from citewell_retrieval.parsing.spreadsheets.cells import (
    Cells,
    NumberedRow,
    cell_at,
    displayed,
    filled,
    unformatted,
)
from citewell_retrieval.parsing.spreadsheets.kinds import (
    LIKE_A_NAME,
    LIKE_A_VALUE,
    has_values,
    holds_values,
    is_amount,
    is_data,
    is_labelled,
    is_name,
)

Merges = Mapping[Place, Place]

_MAX_HEADER_ROWS = 4
_UNIT = re.compile(
    r"(?i)[(\[]\D{1,15}[)\]]|(in )?([km]?[$€£¥%元]|eur|usd|gbp|chf)( ?(k|m|bn|'?000))?"
    r"|[kcm]?m|[km]?g|t|m?l|h|kwh|pcs"
)
_NO_UNIT = ("-", "–", "—")


@dataclass
class Head:
    """The top of a table. Each list of cells has the table's width, and is blank where a column has none."""

    size: int  # how many of the rows it takes
    titles: list[NumberedRow]
    rows: list[NumberedRow]  # of the header and its units; none if the table starts with data
    names: Cells  # from the stored values, so that a new date format doesn't rename a column in SQL
    labels: Cells  # as displayed
    units: Cells
    main_row: Cells  # the one row that is most like a header
    notes: list[str] = field(default_factory=list)


def find_head(top: Sequence[NumberedRow], merges: Merges, left: int = 0) -> Head:
    """The first of the rows must not be blank. `left` is the sheet's column that they start at."""
    width = max(column for _, row in top for column, cell in enumerate(row, 1) if cell.strip())
    rows = [[*row[:width], *[""] * (width - len(row))] for _, row in top]
    main = main_header_row(rows)
    blank = [""] * width
    if is_data(rows[main]):
        notes = ["It has no header, so its columns are numbered."]
        return Head(main, _not_blank(top[:main]), [], blank, blank, blank, blank, notes)

    grid = _Grid(rows, [number for number, _ in top], merges, left)
    first, last = grid.header_around(main)
    head = Head(
        size=last + 1,
        titles=_not_blank(top[:first]),
        rows=list(top[first : last + 1]),
        names=grid.names(first, last, unformatted),
        labels=grid.names(first, last, displayed),
        units=blank,
        main_row=rows[main],
    )
    if first and _is_preamble(rows) and len(filled(rows[0])) == len(filled(rows[main])) > 1:
        head.notes.append(f"Row {top[first][0]} is taken for the header, and what is above it for a title.")
    if _is_units(rows[last + 1 :]):
        head.size += 1
        head.rows.append(top[last + 1])
        head.units = ["" if cell.strip() in _NO_UNIT else cell.strip(" ()[]") for cell in rows[last + 1]]
        head.notes.append(f"Row {top[last + 1][0]} is taken for units: {', '.join(filled(rows[last + 1]))}.")
    return head


def main_header_row(rows: list[Cells]) -> int:
    """A line such as `Printed on: 3 March` can be wide enough, but a wider row of words follows it."""
    widths = [len(filled(row)) for row in rows]
    wide = [index for index, width in enumerate(widths) if width > max(widths) / 2]
    for index in dropwhile(lambda index: _is_preamble(rows[index:]), wide):
        wider = next((later for later in wide if later > index and widths[later] > widths[index]), None)
        is_next = wider is not None and (wider == wide[wide.index(index) + 1] or not widths[wider - 1])
        if wider is None or not is_next or has_values(rows[wider]):
            return index
        is_set_apart = not any(widths[index + 1 : wider]) and wider > index + 1
        if not (is_set_apart or has_values(chain(*rows[wider:]))):
            return index
    return 0


@dataclass(frozen=True)
class _Grid:
    rows: list[Cells]  # of one width
    numbers: list[int]
    merges: Merges
    left: int

    def header_around(self, main: int) -> tuple[int, int]:
        """Return the first and the last row of the header."""
        first = last = main
        while last - first + 1 < _MAX_HEADER_ROWS and self._has_subheadings(first, last):
            last += 1
        while last - first + 1 < _MAX_HEADER_ROWS and first and self._has_groups_above(first, last):
            first -= 1
        return first, last

    def names(self, first: int, last: int, text_of: Callable[[str], str] = unformatted) -> Cells:
        """Join each column's cells from the top down. A group's name goes to each column under it."""
        spread: list[Cells] = []
        borders: set[int] = set()
        for index in range(first, last + 1):
            spans = self._spans(index, last, borders)
            row = self.rows[index]
            texts = {column: text_of(row[span.start]) for span in spans for column in span}
            spread.append([texts.get(column, "") for column in range(len(row))])
            borders.update(edge for span in spans for edge in (span.start, span.stop))
        return joined_header(spread)

    def _merge_at(self, index: int, column: int) -> tuple[int, int]:
        """Return how many rows and columns a cell covers."""
        place = (self.numbers[index], self.left + column)
        bottom, right = self.merges.get(place, place)
        return bottom - place[0] + 1, right - place[1] + 1

    def _spans(self, index: int, last: int, borders: set[int]) -> list[range]:
        """Return the columns that each cell heads: those of its merge, or else the blanks to its right."""
        row = self.rows[index]
        starts = [column for column, cell in enumerate(row) if cell.strip()]
        below = [
            any(each[column].strip() for each in self.rows[index + 1 : last + 1])
            for column in range(len(row))
        ]
        has_merges = any(self._merge_at(index, column)[1] > 1 for column in starts)
        spans = []
        for start in starts:
            stop = start + 1
            if has_merges and index < last:
                stop = min(start + self._merge_at(index, start)[1], len(row))
            elif below[start]:
                while stop < len(row) and below[stop] and not row[stop].strip() and stop not in borders:
                    stop += 1
            spans.append(range(start, stop))
        return spans

    def _groups(self, index: int, last: int) -> list[range]:
        """Return the runs of several columns that have one name in this row."""
        row = self.rows[index]
        groups = []
        for _, alike in groupby(self._spans(index, last, set()), key=lambda span: row[span.start]):
            spans = list(alike)
            groups.append(range(spans[0].start, spans[-1].stop))
        return [group for group in groups if len(group) > 1]

    def _has_subheadings(self, first: int, last: int) -> bool:
        """Say whether the row below the header divides some of its columns."""
        if last + 2 >= len(self.rows) or _is_units(self.rows[last + 1 :]):
            return False
        upper, lower, *body = self.rows[last:]
        columns = [column for group in self._groups(last, last + 1) for column in group]
        if (
            any(map(is_amount, filled(lower)))
            or not columns
            or not all(lower[each].strip() for each in columns)
        ):
            return False
        others = [column for column, cell in enumerate(upper) if cell.strip() and column not in columns]
        if others and all(lower[column].strip() in ("", upper[column].strip()) for column in others):
            return True
        heads_values = [is_name(lower[each].strip()) and holds_values(body, each) for each in columns]
        return all(heads_values) or (any(heads_values) and len(set(columns)) == len(filled(lower)))

    def _has_groups_above(self, first: int, last: int) -> bool:
        """Say whether the row above the header names groups of its columns. A title names the whole table."""
        index = first - 1
        upper = self.rows[index]
        groups = self._groups(index, last)
        if not groups or is_labelled(upper) or any(map(is_amount, filled(upper))):
            return False
        names = self.names(first, last)
        used = [column for column in range(len(upper)) if any(row[column] for row in self.rows[first:])]
        is_merged = any(self._merge_at(index, group.start)[1] > 1 for group in groups)
        if len(filled(upper)) == 1:
            return is_merged and (groups[0].start > used[0] or groups[0].stop < used[-1])
        if _repeats(self.names(index, last)) < _repeats(names):
            return True
        spans = self._spans(index, last, set())
        singles = [span.start for span in spans if len(span) == 1]
        if any(names[column] not in ("", unformatted(upper[column]).strip()) for column in singles):
            return False  # a column would get two names of its own
        covers_all = all(any(column in span for span in spans) for column in used)
        return is_merged or len(spans) - len(singles) > 1 or (bool(singles) and covers_all)


def _repeats(names: Cells) -> int:
    return len(filled(names)) - len(set(filled(names)))


def _not_blank(rows: Sequence[NumberedRow]) -> list[NumberedRow]:
    return [(number, row) for number, row in rows if filled(row)]


def _is_preamble(rows: list[Cells]) -> bool:
    """Say whether the first row is a label, or is set apart, above as many words that head values."""
    first, *rest = rows
    if not (rest and (is_labelled(first) or not filled(rest[0]))):
        return False
    header, *body = list(dropwhile(lambda row: not filled(row) or is_labelled(row), rest)) or [first]
    columns = (
        filled(cell_at(row, column) for row in body) for column, name in enumerate(header) if name.strip()
    )
    return (
        len(filled(header)) >= len(filled(first))
        and all(map(LIKE_A_NAME.match, filled(header)))
        and not _is_units([header, *body])
        and any(cells and all(map(LIKE_A_VALUE.fullmatch, cells)) for cells in columns)
    )


def _is_units(body: list[Cells]) -> bool:
    """Say whether the first row has only such as `kg` or `(€)`, each over a column of values."""
    cells = enumerate(map(str.strip, body[0] if body else ()))
    units = {column: cell for column, cell in cells if cell and cell not in _NO_UNIT}
    return bool(units) and all(
        _UNIT.fullmatch(unit) and holds_values(body[1:], column) for column, unit in units.items()
    )
