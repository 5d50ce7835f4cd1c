"""Finds the tables in a sheet as people lay them out. Search and SQL both read what it finds.

It looks only a few rows ahead, so a long CSV file is never held as cells.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise

from citewell_retrieval.parsing.spreadsheets.appearance import Appearance
from citewell_retrieval.parsing.spreadsheets.borders import (
    Break,
    is_caption,
    is_doubtful_start,
    is_footnote,
    is_note,
    is_page_furniture,
    is_wide_title,
    line_of,
    margin_of,
    side_by_side,
    starts_table,
)
from citewell_retrieval.parsing.spreadsheets.cells import (
    Cells,
    NumberedRow,
    cell_at,
    cell_of,
    displayed,
    filled,
)
from citewell_retrieval.parsing.spreadsheets.files import Sheet
from citewell_retrieval.parsing.spreadsheets.headers import Head, find_head, main_header_row
from citewell_retrieval.parsing.spreadsheets.kinds import has_values, holds_values, is_amount, is_labelled
from citewell_retrieval.parsing.spreadsheets.number_formats import NumberFormat

_ROWS_TO_FIND_HEADER = 50
_ROWS_TO_COMPARE = 8  # on each side of a gap
_HIDDEN_ROW = "Hidden row"
_ROW_MARKS = {True: cell_of(True, NumberFormat(text="hidden")), False: cell_of(False, NumberFormat(text=""))}


@dataclass
class SheetTable:
    head: Head
    left: int  # the sheet's column of each row's first cell
    is_main: bool  # it takes the sheet's name. It is the first, unless that is a summary above a wider table.
    rows: Iterator[NumberedRow] = field(default_factory=lambda: iter(()))  # to be read before the next table
    remarks: list[NumberedRow] = field(default_factory=list)  # the notes below it, once `rows` has been read
    hidden_columns: set[int] = field(default_factory=set)
    doubtful_end: int | None = None  # the next table's first row, if that might belong to this table

    @property
    def width(self) -> int:
        return len(self.head.names)

    @property
    def columns(self) -> range:
        return range(self.left, self.left + self.width)

    @property
    def title_lines(self) -> list[str]:
        return [displayed_line(row) for _, row in self.head.titles]

    @property
    def header(self) -> Cells:
        """Return each column's name as it is displayed, with its unit and whether it is hidden."""
        header = []
        for column, label in enumerate(self.head.labels):
            details = [
                cell_at(self.head.units, column),
                "hidden column" if column in self.hidden_columns else "",
            ]
            header.append(" ".join([*label.split(), *(f"({each})" for each in details if each)]))
        return header


def displayed_line(row: Cells) -> str:
    return " ".join(" ".join(map(displayed, row)).split())


def find_tables(sheet: Sheet) -> Iterator[SheetTable]:
    rows = _Lookahead(enumerate(sheet.rows, 1))
    if not (top := rows.top()):
        return
    main_row_number, _ = top[main_header_row([row for _, row in top])]
    has_main = False
    for table, last_number in _Finder(sheet.appearance).tables(rows, left=0):
        table.is_main = not has_main and (last_number is None or last_number >= main_row_number)
        has_main |= table.is_main
        _mark_hidden(table, sheet.appearance)
        yield table
        deque(table.rows, maxlen=0)


class _Lookahead:
    def __init__(self, rows: Iterable[NumberedRow]) -> None:
        self._source = iter(rows)
        self._returned: deque[NumberedRow] = deque()

    def __iter__(self) -> "_Lookahead":
        return self

    def __next__(self) -> NumberedRow:
        return self._returned.popleft() if self._returned else next(self._source)

    def put_back(self, rows: Sequence[NumberedRow]) -> None:
        self._returned.extendleft(reversed(rows))

    def peek(self, count: int) -> list[NumberedRow]:
        rows = list(islice(self, count))
        self.put_back(rows)
        return rows

    def top(self) -> list[NumberedRow]:
        """Skip blank rows, and peek at enough rows to find a header in."""
        self.put_back(list(islice((each for each in self if filled(each[1])), 1)))
        return self.peek(_ROWS_TO_FIND_HEADER)


@dataclass(frozen=True)
class _Finder:
    appearance: Appearance

    def tables(self, rows: _Lookahead, left: int) -> Iterator[tuple[SheetTable, int | None]]:
        """Yield each table, with the number of its last row if that is among its first few."""
        while top := rows.top():
            margin = margin_of([row for _, row in top])
            own = top[: self._count_own_rows(_cut(top, margin), left)]
            if borders := side_by_side([row for _, row in own]):
                region = _take_region(rows, borders, len(own))
                for start, stop in pairwise([0, *borders, None]):
                    band = _Lookahead((number, row[start:stop]) for number, row in region)
                    yield from self.tables(band, left + (start or 0))
                continue
            head = find_head(own, self.appearance.merges, left)
            deque(islice(rows, head.size), maxlen=0)
            table = SheetTable(head, left, is_main=False)
            breaks = _Breaks.of(head, own[head.size :], margin, self.appearance.bold_rows)
            table.rows = _body(table, rows, breaks)
            yield table, own[-1][0] if len(own) < len(top) else None

    def _count_own_rows(self, top: list[NumberedRow], left: int) -> int:
        """Cut off the next table, since a wider one would be taken for the only one."""
        wide = [index for index, (_, row) in enumerate(top) if len(filled(row)) > 1]
        for last, following in pairwise(wide[1:]):
            if following == last + 1:
                continue
            own = top[: last + 1]
            head = find_head(own, self.appearance.merges, left)
            header_rows = [row for _, row in head.rows]
            body = [row for _, row in own[head.size :] if filled(row) and row not in header_rows]
            ahead = top[following : following + _ROWS_TO_COMPARE]
            breaks = _Breaks.of(head, own[head.size :], None, self.appearance.bold_rows)
            if _is_table(head, body, ahead[0][1]) and starts_table(
                breaks.at(body, top[last + 1 : following], ahead)
            ):
                return len(own)
        return len(top)


@dataclass(frozen=True)
class _Breaks:
    """Describes the breaks in one table, without the remarks in the margin beside it."""

    head: Head
    margin: int | None
    bold_rows: Set[int]  # none, unless bold type tells the header from the rows
    has_groups: bool

    @classmethod
    def of(cls, head: Head, below: list[NumberedRow], margin: int | None, bold_rows: Set[int]) -> "_Breaks":
        rows = [(number, row) for number, row in _cut(below, margin) if filled(row)]
        number, first_row = rows[0] if rows else (0, [])
        is_telling = any(each in bold_rows for each, _ in head.rows) and number not in bold_rows
        return cls(
            head=replace(
                head,
                titles=_cut(head.titles, margin),
                rows=_cut(head.rows, margin),
                names=head.names[:margin],
            ),
            margin=margin,
            bold_rows=bold_rows if is_telling else set(),
            has_groups=len(filled(first_row)) == 1,
        )

    def at(self, body: Iterable[Cells], gap: list[NumberedRow], ahead: list[NumberedRow]) -> Break:
        are_bold = [number in self.bold_rows for number, row in ahead if filled(row)]
        return Break(
            head=self.head,
            body=list(body),
            gap=_cut(gap, self.margin),
            ahead=[row[: self.margin] for _, row in ahead],
            is_bold=any(are_bold[:1]) and not all(are_bold) and not self.has_groups,
            has_groups=self.has_groups,
        )


def _cut(rows: Iterable[NumberedRow], margin: int | None) -> list[NumberedRow]:
    return [(number, row[:margin]) for number, row in rows]


def _is_table(head: Head, body: list[Cells], next_header: Cells) -> bool:
    """Tell a small table from lines such as `Client, Acme` and `Date, 3 March` above a header."""
    if not (head.rows and body) or is_labelled(head.main_row) or any(map(is_labelled, body)):
        return False
    if set(filled(head.main_row)) & set(filled(next_header)):
        return True
    columns = range(len(head.names))
    kinds = (
        {is_amount(cell) for cell in filled(cell_at(row, column) for row in body)}
        for column in columns
        if holds_values(body, column)
    )
    is_uniform = any(len(each) == 1 for each in kinds)
    return len(body) > 1 and (
        is_uniform or len(filled(head.names)) > 2 or bool(head.titles and len(body) > 3)
    )


def _take_region(rows: _Lookahead, borders: list[int], at_least: int) -> list[NumberedRow]:
    """Take the rows of tables that stand side by side, up to a table that runs across a border."""
    region = list(islice(rows, at_least))
    last_blank = None
    for number, row in rows:
        cells = filled(row)
        if not cells:
            last_blank = len(region)
        region.append((number, row))
        if last_blank and len(cells) > 1 and any(cell_at(row, border - 1).strip() for border in borders):
            while last_blank > at_least and len(filled(region[last_blank - 1][1])) == 1:
                last_blank -= 1  # its title
            rows.put_back(region[last_blank:])
            return region[:last_blank]
    return region


def _body(table: SheetTable, rows: _Lookahead, breaks: _Breaks) -> Iterator[NumberedRow]:
    """Yield the table's rows, and leave those of the next table in `rows`."""
    head = breaks.head
    margin = breaks.margin
    header_rows = [row for _, row in head.rows]
    title_rows = [row for _, row in head.titles if row not in header_rows]
    least_cells = min(2, sum(map(bool, head.names)) or table.width)
    recent: deque[Cells] = deque(maxlen=_ROWS_TO_COMPARE)
    gap: list[NumberedRow] = []  # the blank rows and single lines since the last full row
    for numbered in rows:
        row = numbered[1][:margin]
        is_full = len(row) - row.count("") >= least_cells and "".join(row).strip()
        if not is_full or row in title_rows:
            # Two blank rows in a row say as much as a million.
            if len(gap) < 2 or any(filled(each) for _, each in (*gap[-2:], numbered)):
                gap.append(numbered)
            if len(gap) > _ROWS_TO_FIND_HEADER and filled(gap[0][1]):
                yield gap.pop(0)  # so many lines are no title, but rows with one cell
            continue
        is_header = row in header_rows
        if gap and recent and len(filled(row)) > 1:
            ahead = [numbered, *rows.peek(_ROWS_TO_COMPARE)]
            place = breaks.at(recent, gap, ahead)
            if starts_table(place) or (
                is_wide_title(row, place.gap, place.ahead[1:])
                and starts_table(breaks.at(recent, [*gap, numbered], ahead[1:]))
            ):
                table.doubtful_end = numbered[0] if is_doubtful_start(place) else None
                title_start = _title_start(place.gap)
                rows.put_back([*gap[title_start:], numbered])
                del gap[title_start:]
                break
            if len(gap) < _ROWS_TO_FIND_HEADER and is_note(place):
                gap.append(numbered)
                continue
        if gap:
            yield from _lines_within(table, gap, is_page_break=is_header)
            gap = []
        if not is_header:
            recent.append(row)
            yield numbered
    yield from _lines_below(table, gap)


def _title_start(gap: Sequence[NumberedRow]) -> int:
    """Return where the notes below one table end, and the title of the next begins."""
    first_blank = next((index for index, (_, row) in enumerate(gap) if not filled(row)), 0)
    footnotes = [index + 1 for index, (_, row) in enumerate(gap) if is_footnote(row)]
    return max([first_blank, *footnotes])


def _lines_within(
    table: SheetTable, gap: Sequence[NumberedRow], *, is_page_break: bool
) -> Iterator[NumberedRow]:
    """Yield the single lines amid a table, such as the label of a group of rows."""
    is_set_apart = False
    for number, row in gap:
        if not filled(row):
            is_set_apart = True
        elif is_page_break and any(line_of(row) == line_of(title) for _, title in table.head.titles):
            continue
        elif (
            is_page_break
            and not has_values(row)
            and (is_set_apart or is_footnote(row) or is_page_furniture(row, table.head))
        ):
            table.remarks.append((number, row))
        else:
            yield number, row


def _lines_below(table: SheetTable, gap: Sequence[NumberedRow]) -> Iterator[NumberedRow]:
    """Yield those of the last lines that are still rows. Words that are set apart from them are remarks."""
    with_values = (index for index, (_, row) in enumerate(gap) if has_values(row) and not is_caption(row))
    last_value = max(with_values, default=-1)
    is_remark = False
    for index, (number, row) in enumerate(gap):
        is_remark |= index > last_value and (not filled(row) or is_footnote(row))
        if filled(row) and is_remark:
            table.remarks.append((number, row))
        elif filled(row):
            yield number, row


def _mark_hidden(table: SheetTable, appearance: Appearance) -> None:
    """Keep what is hidden, as the workbook's own sums do, but say so: rows get a column for that."""
    head = table.head
    named = (column for column, name in enumerate(head.names) if name or not head.rows)
    table.hidden_columns = {column for column in named if table.left + column in appearance.hidden_columns}
    if not appearance.hidden_rows:
        return
    rows = list(table.rows)
    if any(number in appearance.hidden_rows for number, _ in rows):
        columns = (column for _, row in rows for column, cell in enumerate(row, 1) if cell)
        width = max(chain([table.width], columns))
        padding = [""] * (width - table.width)
        head.names = [*head.names, *padding, _HIDDEN_ROW]
        head.labels = [*head.labels, *padding, _HIDDEN_ROW]
        head.notes.append("Rows that are hidden in the workbook are included, and true in the last column.")
        rows = [
            (
                number,
                [
                    *(cell_at(row, column) for column in range(width)),
                    _ROW_MARKS[number in appearance.hidden_rows],
                ],
            )
            for number, row in rows
        ]
    table.rows = iter(rows)
