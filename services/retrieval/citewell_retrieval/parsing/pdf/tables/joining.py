"""Makes one table of the parts that it has on several pages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph, Row, Table
from citewell_retrieval.parsing.pdf.tables.captions import with_captions_first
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
        between = joined[position + 1 :]
        if last and _may_go_on(last, title, between, block) and (further := _further_rows(last, block)):
            rows += further
            del joined[position + 1 :]
            last = replace(last, rows=further)
        else:
            last = block
            position = len(joined)
            rows = list(block.rows)
            joined.append(Table(block.header, rows))
    return joined


def _may_go_on(table: Table, title: Sequence[Block], between: Sequence[Block], part: Table) -> bool:
    """Only the table's title, or a note that it goes on, may stand between its parts."""
    is_on_next_page = part.rows[0].page == (table.rows[-1].page or 0) + 1
    if not is_on_next_page or len(between) > _MAX_TITLE_BLOCKS:
        return False
    repeated = set(map(_short_text, title))
    return all(text and (text in repeated or _CONTINUED.search(text)) for text in map(_short_text, between))


def _short_text(block: Block) -> str:
    if isinstance(block, Heading | Paragraph) and len(block.text) <= _MAX_TITLE_CHARACTERS:
        return block.text
    return ""


def _further_rows(table: TablePart, part: TablePart) -> list[Row]:
    """Return a part's rows in the table's columns, or none if it is a table of its own."""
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
        if min(overlaps) > 0 and len(set(places)) == len(places):
            return [_spread(row, places, len(table.columns)) for row in rows]
    return []


def _spread(row: Row, places: Sequence[int], width: int) -> Row:
    cells = dict(zip(places, row.cells, strict=True))
    return replace(row, cells=[cells.get(place, "") for place in range(width)])
