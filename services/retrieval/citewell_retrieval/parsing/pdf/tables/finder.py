"""Finds the tables on a page: first those with a grid, then those that are only aligned."""

from collections.abc import Sequence

from citewell_retrieval.parsing.blocks import Row
from citewell_retrieval.parsing.pdf.lines import text_of
from citewell_retrieval.parsing.pdf.page import Page, PageTable, Word, bounds
from citewell_retrieval.parsing.pdf.tables.aligned import aligned_grids
from citewell_retrieval.parsing.pdf.tables.figures import with_signs_attached
from citewell_retrieval.parsing.pdf.tables.grid import Cells, Grid
from citewell_retrieval.parsing.pdf.tables.joining import TablePart
from citewell_retrieval.parsing.pdf.tables.lines import Line, phrased_lines
from citewell_retrieval.parsing.pdf.tables.ruled import ruled_grids
from citewell_retrieval.parsing.pdf.tables.rules import ruling_of

_MARGIN = 0.1  # of the page's height
_BLANK_LINE = 2  # between the middles of lines, in heights of the type
_SET_APART = 1.4  # times the distance between the next two lines


def find_tables(page: Page) -> list[PageTable]:
    ruling = ruling_of(page)
    tables = [_page_table(grid, page) for grid in ruled_grids(page.words, ruling)]
    taken = {word for table in tables for word in table.words}
    lines = phrased_lines(word for word in page.words if word not in taken)
    if lines and lines[0].middle < _MARGIN * page.height and _is_running_line(lines[:3]):
        del lines[0]
    if lines and lines[-1].middle > (1 - _MARGIN) * page.height and _is_running_line(lines[:-4:-1]):
        del lines[-1]
    return tables + [_page_table(grid, page) for grid in aligned_grids(lines, ruling)]


def _is_running_line(inwards: Sequence[Line]) -> bool:
    """A running header or footer has parts on the left and right, as a row has, but it stands apart."""
    if len(inwards) < 3:
        return False
    outer, second, third = inwards
    widest_row_gap = max(_BLANK_LINE, _SET_APART * min(second.distance_to(third), _BLANK_LINE))
    return len(outer.phrases) <= 3 and outer.distance_to(second) > widest_row_gap


def _page_table(grid: Grid, page: Page) -> PageTable:
    table = TablePart(
        header=_row(grid.header, page),
        rows=[_row(row, page) for row in grid.rows],
        columns=grid.columns,
        is_header_marked=grid.is_header_marked,
    )
    words = [word for row in (grid.header, *grid.rows) for word in _words_of(row)]
    return PageTable(table, list(dict.fromkeys(words)))


def _row(cells: Cells, page: Page) -> Row:
    texts = [with_signs_attached(text_of(_words_of([cell]))) if cell else "" for cell in cells]
    boxes = (page.box_of(bounds(_words_of(cells))),) if any(cells) else ()
    return Row(texts, page=page.number, boxes=boxes)


def _words_of(cells: Cells) -> list[Word]:
    return [word for cell in cells for phrase in cell for word in phrase.words]
