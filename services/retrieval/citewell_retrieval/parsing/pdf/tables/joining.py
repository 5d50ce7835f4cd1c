"""Makes one table of the parts that it has on several pages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, zip_longest

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph, Row, Table
from citewell_retrieval.parsing.pdf.hyphens import join_lines
from citewell_retrieval.parsing.pdf.tables.captions import is_caption, with_captions_first
from citewell_retrieval.parsing.pdf.tables.figures import is_figure
from citewell_retrieval.parsing.pdf.tables.grid import Column, nearest

_CONTINUED = re.compile(
    r"\(cont(?:inued|['’]d|\.)?\)"
    r"|\bcont(?:inued|['’]d)(?: (?:on|from|overleaf)[\w ]*)?\W*$"
    r"|[(（]续[)）]|续表",
    re.IGNORECASE,
)
_MAX_TITLE_BLOCKS = 5  # that a page repeats above a table's next part
_MAX_TITLE_CHARACTERS = 200
_FOOT_OF_PAGE = 0.75  # a table that ends above this had room for more rows


@dataclass(frozen=True, slots=True)
class TablePart(Table):
    """As much of a table as stands on one page."""

    columns: Sequence[Column]
    is_header_marked: bool  # if not, the header may be just the first row on this page


def join_tables(blocks: Iterable[Block]) -> list[Block]:
    """Take a document's blocks, without running headers and footers."""
    joined: list[Block] = []
    last: TablePart | None = None  # the latest part, under its table's header
    position = 0  # of that table
    rows: list[Row] = []  # all of its rows so far
    for block in with_captions_first(blocks):
        if not isinstance(block, TablePart):
            joined.append(block)
            continue
        title = joined[max(position - _MAX_TITLE_BLOCKS, 0) : position]
        if last and (further := _continuation(last, title, joined[position + 1 :], block)):
            if _is_rest_of(rows[-1], further[0]):
                rows[-1:] = [_completed(rows[-1], further[0]), *further[1:]]
            else:
                rows += further
            del joined[position + 1 :]
            last = replace(last, rows=further)
        else:
            last = block
            position = len(joined)
            rows = list(block.rows)
            joined.append(Table(block.header, rows))
    return joined


def _continuation(
    table: TablePart, title: Sequence[Block], between: Sequence[Block], part: TablePart
) -> list[Row]:
    """Return the rows by which a part continues a table, or none if it is a table of its own.

    The table's title, or a note that it goes on, may stand between the two, and is left out.
    """
    page = part.rows[0].page
    if page != (table.rows[-1].page or 0) + 1 or len(between) > _MAX_TITLE_BLOCKS:
        return []
    lines = _short_texts(between)
    if len(lines) < len(between):
        return []
    repeated = {line.text for line in _short_texts(title)}
    others = [line for line in lines if line.text not in repeated and not _CONTINUED.search(line.text)]
    # Over rows that have no header, a line such as "Liabilities" is a row too.
    are_labels = all(
        line.page == page and not (is_caption(line.text) or line.text.endswith(".")) for line in others
    )
    if others and not (are_labels and _lacks_header(table, part)):
        return []
    rows = _further_rows(table, part)
    blanks = [""] * (len(table.columns) - 1)
    labels = [Row([line.text, *blanks], page=page, boxes=line.boxes) for line in others]
    return labels + rows if rows else []


def _is_rest_of(row: Row, first: Row) -> bool:
    """Tell whether a page's first row only ends the sentences of a row that the page break has cut."""
    pairs = [(start, rest) for start, rest in zip(row.cells, first.cells, strict=False) if rest]
    has_blanks = len(pairs) < sum(map(bool, row.cells))
    return has_blanks and all(
        " " in start and rest[0].islower() and not is_figure(rest) for start, rest in pairs
    )


def _completed(row: Row, rest: Row) -> Row:
    """The row keeps its place on the page where it starts."""
    cells = zip_longest(row.cells, rest.cells, fillvalue="")
    return replace(
        row, cells=[join_lines([part for part in parts if part]) if any(parts) else "" for parts in cells]
    )


def _short_texts(blocks: Sequence[Block]) -> list[Heading | Paragraph]:
    texts = (block for block in blocks if isinstance(block, Heading | Paragraph))
    return [block for block in texts if len(block.text) <= _MAX_TITLE_CHARACTERS]


def _lacks_header(table: TablePart, part: TablePart) -> bool:
    """Several columns of values make no sense without names, so they take those of the previous page."""
    has_lost_header = any(table.header.cells) and not any(part.header.cells)
    return has_lost_header and len(part.columns) == len(table.columns) > 2


def _further_rows(table: TablePart, part: TablePart) -> list[Row]:
    """Return a part's rows in the table's columns, unless its header or its columns are different."""
    if not any(part.header.cells):
        return _in_columns_of(table, part, part.rows)
    if _names(part.header) == _names(table.header):
        return list(part.rows)
    reaches_foot = any(box.bottom > _FOOT_OF_PAGE for box in table.rows[-1].boxes)
    if reaches_foot and not part.is_header_marked:
        return _in_columns_of(table, part, [part.header, *part.rows])
    return []


def _names(header: Row) -> list[str]:
    return [re.sub(r"\W+", "", _CONTINUED.sub("", name)) for name in header.cells]


def _in_columns_of(table: TablePart, part: TablePart, rows: Sequence[Row]) -> list[Row]:
    """Match the columns by position, since one that is blank on this page has not been found."""
    # Facing pages have different margins.
    is_complete = len(part.columns) == len(table.columns)
    for shift in (0, table.columns[0].left - part.columns[0].left) if is_complete else (0,):
        columns = [Column(left + shift, right + shift) for left, right in part.columns]
        places = [nearest(column, table.columns) for column in columns]
        overlaps = [
            table.columns[place].overlap(column) for place, column in zip(places, columns, strict=True)
        ]
        # Without its name, a column of centered dashes and amounts set right is found as two.
        filled = (list(compress(places, row.cells)) for row in rows)
        if min(overlaps) > 0 and all(len(set(each)) == len(each) for each in filled):
            return [_spread(row, places, len(table.columns)) for row in rows]
    return []


def _spread(row: Row, places: Sequence[int], width: int) -> Row:
    cells = {place: cell for place, cell in zip(places, row.cells, strict=True) if cell}
    return replace(row, cells=[cells.get(place, "") for place in range(width)])
