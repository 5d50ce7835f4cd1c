"""Finds the tables on a page: first those with a grid, then those that are only aligned."""

from citewell_retrieval.parsing.blocks import Row
from citewell_retrieval.parsing.pdf.page import Page, PageTable, Word, bounds
from citewell_retrieval.parsing.pdf.tables.aligned import aligned_grids
from citewell_retrieval.parsing.pdf.tables.grid import Cells, Grid, text_of
from citewell_retrieval.parsing.pdf.tables.joining import TablePart
from citewell_retrieval.parsing.pdf.tables.lines import is_leader, lines_of
from citewell_retrieval.parsing.pdf.tables.ruled import ruled_grids
from citewell_retrieval.parsing.pdf.tables.rules import ruling_of


def find_tables(page: Page) -> list[PageTable]:
    ruling = ruling_of(page)
    tables = [_page_table(grid, page) for grid in ruled_grids(page.words, ruling)]
    taken = {word for table in tables for word in table.words}
    lines = lines_of(word for word in page.words if word not in taken)
    return tables + [_page_table(grid, page) for grid in aligned_grids(lines, ruling)]


def _page_table(grid: Grid, page: Page) -> PageTable:
    words = list(dict.fromkeys(word for row in (grid.header, *grid.rows) for word in _words_of(row)))
    area = bounds(words)
    leaders = [word for word in page.words if is_leader(word) and area.holds_center_of(word)]
    table = TablePart(
        header=_row(grid.header, page),
        rows=[_row(row, page) for row in grid.rows],
        columns=grid.columns,
        is_header_marked=grid.is_header_marked,
    )
    return PageTable(table, words + leaders)


def _row(cells: Cells, page: Page) -> Row:
    words = _words_of(cells)
    boxes = (page.box_of(bounds(words)),) if words else ()
    return Row([text_of(cell) for cell in cells], page=page.number, boxes=boxes)


def _words_of(cells: Cells) -> list[Word]:
    return [word for cell in cells for phrase in cell for word in phrase.sources]
