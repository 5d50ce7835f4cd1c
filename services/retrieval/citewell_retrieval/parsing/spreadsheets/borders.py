"""Decides where one table ends and another begins, below it or beside it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

from citewell_retrieval.parsing.spreadsheets.cells import Cells, NumberedRow, cell_at, filled, unformatted
from citewell_retrieval.parsing.spreadsheets.headers import Head
from citewell_retrieval.parsing.spreadsheets.kinds import (
    LIKE_A_PERIOD,
    has_values,
    holds_values,
    is_amount,
    is_column_name,
    is_data,
    is_labelled,
    is_name,
)

_FOOTNOTE = re.compile(
    r"(?i)(sources?|notes?|quelle|hinweis|注|备注|来源)\s*[:：]|[*†¹²³]|\(?\d\) |(\S+ ){5,}\S+\.$"
)
_PAGE_MARK = re.compile(
    r"(?i)\b(page|seite) *:? *\d|\b(continued|cont'd|cont\.|printed\b)|第 ?\d+ ?页|^-? ?\d{1,3} ?-?$"
)
_SIGNED = re.compile(r"(?i)\w+ed (by|on)")
_APPROXIMATE = re.compile(r"(?i)(ca\.?|approx\.?|about|up to)? ?\W?\d[\d.,]* ?\D{0,5}")  # `ca. 4`, or `5 kg`
_YEAR = re.compile(r"(19|20)\d\d")
_FEW_COLUMNS = 4


@dataclass(frozen=True)
class Break:
    """A place where a table may end, with some rows on each side of it."""

    head: Head
    body: Sequence[Cells]
    gap: Sequence[NumberedRow]  # the blank rows and single lines
    ahead: Sequence[Cells]
    is_bold: bool  # the first row ahead is bold like the header, and unlike the other rows
    has_groups: bool  # the table's rows stand under labels, so a line in the gap is no title


def line_of(row: Cells) -> str:
    return " ".join(filled(map(unformatted, row)))


def is_footnote(row: Cells) -> bool:
    return bool(_FOOTNOTE.match(line_of(row)))


def is_page_furniture(row: Cells, head: Head) -> bool:
    """Say whether a line is one that an export repeats on each printed page."""
    line = line_of(row)
    return bool(_PAGE_MARK.search(line)) or any(line == line_of(title) for _, title in head.titles)


def is_wide_title(row: Cells, gap: Sequence[NumberedRow], following: Sequence[Cells]) -> bool:
    """Say whether a row may be a title of several cells, such as a name with a unit at the far right."""
    is_set_apart = not all(filled(each) for _, each in gap)
    is_narrower = bool(following) and len(filled(row)) < len(filled(following[0]))
    return is_set_apart and is_narrower and not any(map(is_amount, filled(row)))


def is_note(place: Break) -> bool:
    """Say whether the row ahead is a note of several cells: a sign-off, or words off to one side."""
    row = place.ahead[0]
    if all(filled(each) for _, each in place.gap):
        return False
    is_beside = _columns_of([row]).isdisjoint(_columns_of([place.head.names, *place.body]))
    return _is_sign_off(place) or (is_beside and not has_values(row))


def _is_sign_off(place: Break) -> bool:
    """Say whether the row ahead is such as `Checked by, Ann` below a table of values, or follows one."""
    row = place.ahead[0]
    if not is_caption(row) or any(map(is_caption, place.body)):
        return False
    _, above = place.gap[-1]
    if is_caption(above) and len(filled(above)) > 1:
        return True
    return any(holds_values(place.body, column) for column, cell in enumerate(row) if is_name(cell.strip()))


def is_caption(row: Cells) -> bool:
    """Say whether a row starts like `Date:` or `Approved by`."""
    return is_labelled(row) or any(map(_SIGNED.fullmatch, filled(row)[:1]))


def _columns_of(rows: Iterable[Cells]) -> set[int]:
    return {column for row in rows for column, cell in enumerate(row) if cell.strip()}


def margin_of(top: Sequence[Cells]) -> int | None:
    """Return where the tables end, if a blank column parts them from a last column of words."""
    *others, last = sorted(_columns_of(top))
    if len(others) < 2 or others[-1] == last - 1 or has_values(cell_at(row, last) for row in top):
        return None
    return last


def starts_table(place: Break) -> bool:
    """Say whether the rows ahead are another table."""
    head = place.head
    body = place.body
    header, *rest = place.ahead
    rows = list(takewhile(filled, rest))
    if not rows:
        return False
    if any(filled(header) == filled(row) for _, row in head.rows):
        return _has_own_title(head, place.gap)
    cells = {column: text for column, cell in enumerate(header) if (text := cell.strip())}
    if any(map(is_amount, cells.values())) or (_is_sign_off(place) and is_caption(rows[0])):
        return False
    if _repeats_first_name(cells, head, body) or _heads_periods(cells, place):
        return True
    if any(LIKE_A_PERIOD.fullmatch(cell) and holds_values(body, column) for column, cell in cells.items()):
        return False
    unnamed = _columns_of(rows).difference(cells, [0])
    if any(holds_values(body, column) and holds_values(rows, column) for column in unnamed):
        return False  # it is a row without its amount
    if place.is_bold:
        return True
    others = [row for row in (*body, *rows) if row != header]
    if any(cell == cell_at(row, column) for column, cell in cells.items() for row in others):
        return False  # a column's name is not among its values
    return _is_worded_as_header(cells, body, rows) or _has_other_shape(cells, rows, place)


def is_doubtful_start(place: Break) -> bool:
    """Say whether the header of a new table might be a row of remarks, such as `Pad, Gone, Sold out`."""
    header, *rest = place.ahead
    cells = {column: text for column, cell in enumerate(header) if (text := cell.strip())}
    is_marked = (
        place.is_bold
        or any(filled(row) for _, row in place.gap)
        or _repeats_first_name(cells, place.head, place.body)
        or _heads_periods(cells, place)
        or _is_worded_as_header(cells, place.body, list(takewhile(filled, rest)))
    )
    return not is_marked and _columns_of(takewhile(filled, place.ahead)) == _columns_of(place.body)


def _repeats_first_name(cells: dict[int, str], head: Head, body: Sequence[Cells]) -> bool:
    column, cell = next(iter(cells.items()))
    is_known = is_name(cell) and cell.casefold() == cell_at(head.names, column).casefold()
    return is_known and not any(cell_at(row, column) == cell for row in body)


def _is_worded_as_header(cells: dict[int, str], body: Sequence[Cells], rows: Sequence[Cells]) -> bool:
    """A list of products or of fields has such words all the way down, so there they say nothing."""
    named = [
        column
        for column, cell in cells.items()
        if is_column_name(cell) and not any(is_column_name(cell_at(row, column)) for row in (*body, *rows))
    ]
    if 2 * len(named) > len(cells) and all(map(is_name, cells.values())):
        return True
    # Amid amounts, several words may be a remark such as `Out of stock`.
    plain = (column for column in named if " " not in cells[column] or not holds_values(body, column))
    return any(holds_values(rows, column) for column in plain)


def _has_other_shape(cells: dict[int, str], rows: Sequence[Cells], place: Break) -> bool:
    """Say whether the rows have other columns than the table so far, or other kinds of values in them.

    One word amid amounts is not enough, since it may be a remark such as `On hold`. If it was a header
    after all, its column is text with a doubt, while a table that is wrongly split gives a wrong sum.
    """
    body = place.body
    over_values = [column for column, cell in cells.items() if is_name(cell) and holds_values(rows, column)]
    is_amid_values = any(holds_values(body, column) for column in over_values)
    if not (is_amid_values or all(map(is_name, cells.values()))):
        return False
    columns = _columns_of([place.head.names, *body])
    added = [column for column in cells if column not in columns]
    is_wider = any(2 * len(filled(cell_at(row, column) for row in rows)) > len(rows) for column in added)
    was_full = all(len(filled(row)) == len(columns) for row in body)
    is_narrower = was_full and all(len(filled(row)) <= len(cells) < len(columns) for row in rows)
    if is_wider:
        return True
    is_clear_break = len(place.gap) > 1 and not place.has_groups
    if is_amid_values:
        names = {cells[column] for column in over_values if not _APPROXIMATE.fullmatch(cells[column])}
        return len(names) > 1 or is_narrower or _has_title(place)
    ends_values = any(holds_values(body, column) for column in cells) and not has_values(chain(*rows))
    return is_clear_break and (bool(over_values) or ends_values or is_narrower)


def _has_title(place: Break) -> bool:
    """Say whether a line in the gap is a title, as the table so far has one, and not the label of a group."""
    has_line = any(filled(row) and not is_footnote(row) for _, row in place.gap)
    return has_line and len(place.gap) > 1 and bool(place.head.titles) and not place.has_groups


def _has_own_title(head: Head, gap: Sequence[NumberedRow]) -> bool:
    """Tell a table with the same header from the next printed page. A page's footer is set apart from it."""
    lines = [row for _, row in gap]
    is_spaced = bool(head.titles) and head.rows[0][0] - head.titles[-1][0] > 1
    while is_spaced and lines and not filled(lines[-1]):
        lines.pop()
    title = list(takewhile(filled, reversed(lines)))
    if not head.titles and len(title) == len(lines):
        return False  # it is the last row of the page
    return any(not is_footnote(row) and not is_page_furniture(row, head) for row in title)


def _heads_periods(cells: dict[int, str], place: Break) -> bool:
    """Say whether years or dates stand in the row as they do in a header, not as amounts that look alike."""
    periods = {column: unformatted(cell) for column, cell in cells.items() if LIKE_A_PERIOD.fullmatch(cell)}
    if len(periods) < 2:
        return False
    if all(cell == cell_at(place.head.names, column) for column, cell in periods.items()):
        return True
    years = [int(cell) for cell in periods.values() if _YEAR.fullmatch(cell)]
    labels = (cell for column, cell in cells.items() if column not in periods)
    if len(years) == 2 and not (place.is_bold or _has_title(place) or all(map(is_column_name, labels))):
        return False  # such as `Car, 1999, 2000`
    are_amounts = all(
        any(is_amount(cell_at(row, column).strip()) for row in place.body) for column in periods
    )
    return are_amounts and all(abs(later - year) == 1 for year, later in pairwise(years))


def side_by_side(top: Sequence[Cells]) -> list[int]:
    """Return the first column of each table that stands to the right of another.

    A blank column may also be a spacer within one table, so what follows it must be able to stand alone.
    """
    wide = [row for row in top if len(filled(row)) > 1]
    columns = sorted(_columns_of(wide))
    starts = [column for before, column in pairwise(columns) if column > before + 1]
    borders: list[int] = []
    for start, stop in pairwise([*starts, columns[-1] + 1] if starts else []):
        left = borders[-1] if borders else columns[0]
        if _are_two_tables([row[left:start] for row in top], [row[start:stop] for row in top]):
            borders.append(start)
    return borders


def _are_two_tables(left: list[Cells], right: list[Cells]) -> bool:
    left_rows, right_rows = (
        [index for index, row in enumerate(side) if len(filled(row)) > 1] for side in (left, right)
    )
    if len(left_rows) < 2 or len(right_rows) < 2:
        return False
    left_header, *left_body = (left[index] for index in left_rows)
    right_header, *right_body = (right[index] for index in right_rows)
    if is_data(right_header):
        return False
    if filled(left_header)[0] == filled(right_header)[0]:
        return True
    labels = [cell_at(row, 0).strip() for row in right_body]
    if not all(is_name(label) or LIKE_A_PERIOD.fullmatch(label) for label in labels):
        return False
    has_titles = all(
        any(map(filled, side[: rows[0]])) for side, rows in ((left, left_rows), (right, right_rows))
    )
    is_unbroken = right_rows == list(range(right_rows[0], right_rows[-1] + 1))
    has_own_extent = is_unbroken and (left_rows[0], left_rows[-1]) != (right_rows[0], right_rows[-1])
    have_amounts = all(
        any(is_amount(cell) for row in body for cell in filled(row)[1:]) for body in (left_body, right_body)
    )
    return has_titles or has_own_extent or (have_amounts and len(filled(left_header)) <= _FEW_COLUMNS)
