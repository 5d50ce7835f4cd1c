"""Makes one table of the parts that it has on several pages, and puts each caption before its table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph, Row, Table
from citewell_retrieval.parsing.pdf.tables.captions import is_caption
from citewell_retrieval.parsing.pdf.tables.grid import Column, nearest

_CONTINUED = re.compile(
    r"\bcont(?:inued|'d|’d|\.)(?: (?:on|from|over)[\w ]*)?\W*$|\(cont\w*\W*\)|[(（]续[)）]|续表",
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
    last: TablePart | None = None
    position = 0  # of the last table
    rows: list[Row] = []  # its rows, which grow
    for block in _with_captions_first(list(blocks)):
        if not isinstance(block, TablePart):
            joined.append(block)
            continue
        title = joined[max(position - _MAX_TITLE_BLOCKS, 0) : position]
        if (
            last
            and _may_continue(last, title, joined[position + 1 :], block)
            and (more := _further_rows(last, block))
        ):
            rows += more
            del joined[position + 1 :]
            last = replace(last, rows=more)
        else:
            last = block
            position = len(joined)
            rows = list(block.rows)
            joined.append(Table(block.header, rows))
    return joined


def _may_continue(table: Table, title: Sequence[Block], between: Sequence[Block], part: Table) -> bool:
    """Only the table's title, or a note that it goes on, may stand between its parts."""
    if part.rows[0].page != (table.rows[-1].page or 0) + 1 or len(between) > _MAX_TITLE_BLOCKS:
        return False
    repeated = {_short_text(block) for block in title}
    texts = map(_short_text, between)
    return all(text and (text in repeated or _CONTINUED.search(text)) for text in texts)


def _further_rows(table: TablePart, part: TablePart) -> list[Row]:
    """Return a part's rows in the table's columns, or none if it is a table of its own."""
    names = _names(part.header)
    if any(names) and (
        names == _names(table.header) or (not names[0] and names[1:] == _names(table.header)[1:])
    ):
        return list(part.rows)
    if part.is_header_marked and any(names):
        return []
    reaches_foot = any(box.bottom > _FOOT_OF_PAGE for box in table.rows[-1].boxes)
    if any(names) and not reaches_foot:
        return []
    # A column that is blank on this page has not been found, so the columns are matched by position.
    places = [nearest(column, table.columns) for column in part.columns]
    is_in_line = all(
        table.columns[place].overlap(column) > 0 for place, column in zip(places, part.columns, strict=True)
    )
    if not is_in_line or len(set(places)) < len(places):
        return []
    rows = [part.header, *part.rows] if any(names) else part.rows
    return [_spread(row, places, len(table.columns)) for row in rows]


def _spread(row: Row, places: Sequence[int], width: int) -> Row:
    cells = dict(zip(places, row.cells, strict=True))
    return replace(row, cells=[cells.get(place, "") for place in range(width)])


def _names(header: Row) -> list[str]:
    return [re.sub(r"\W+", "", _CONTINUED.sub("", name)) for name in header.cells]


def _short_text(block: Block) -> str:
    is_short = isinstance(block, Heading | Paragraph) and len(block.text) <= _MAX_TITLE_CHARACTERS
    return block.text if is_short and isinstance(block, Heading | Paragraph) else ""


def _with_captions_first(blocks: list[Block]) -> list[Block]:
    """Move a caption that follows a table to its front, unless the table has one there."""
    for index in range(len(blocks) - 1):
        table, after = blocks[index : index + 2]
        if not (isinstance(table, TablePart) and isinstance(after, Heading | Paragraph)):
            continue
        if (
            is_caption(after.text)
            and after.page == table.rows[-1].page
            and not _has_caption(blocks, index)
            and _is_nearer(after, table, blocks[index + 2 : index + 3])
        ):
            blocks[index : index + 2] = after, table
    return blocks


def _has_caption(blocks: Sequence[Block], index: int) -> bool:
    for block in reversed(blocks[max(index - 2, 0) : index]):
        if not isinstance(block, Heading | Paragraph):
            return False
        if is_caption(block.text):
            return True
    return False


def _is_nearer(caption: Heading | Paragraph, table: Table, following: Sequence[Block]) -> bool:
    """Tell whether a caption is nearer to the table above it than to whatever follows it."""
    places = [
        (each.header if each.header.boxes else each.rows[0]) if isinstance(each, Table) else each
        for each in following
    ]
    below = [
        place.boxes[0].top
        for place in places
        if place.boxes and place.page == caption.page and isinstance(place, Row)
    ]
    if not (below and caption.boxes):
        return True
    return caption.boxes[0].top - table.rows[-1].boxes[-1].bottom < below[0] - caption.boxes[-1].bottom
