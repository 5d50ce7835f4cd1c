"""Finds the tables on a page: first those with a grid, then those that are only aligned."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from citewell_retrieval.parsing.blocks import Row
from citewell_retrieval.parsing.pdf.bidi import has_right_to_left, is_right_to_left
from citewell_retrieval.parsing.pdf.lines import text_of
from citewell_retrieval.parsing.pdf.page import Page, PageTable, Word, bounds
from citewell_retrieval.parsing.pdf.tables.aligned import aligned_grids
from citewell_retrieval.parsing.pdf.tables.figures import is_money, with_signs_attached
from citewell_retrieval.parsing.pdf.tables.flows import drawn_columns
from citewell_retrieval.parsing.pdf.tables.grid import Grid, words_of
from citewell_retrieval.parsing.pdf.tables.joining import TablePart
from citewell_retrieval.parsing.pdf.tables.lines import Line
from citewell_retrieval.parsing.pdf.tables.mirror import mirrored
from citewell_retrieval.parsing.pdf.tables.ruled import ruled_grids
from citewell_retrieval.parsing.pdf.tables.rules import ruling_of

_MARGIN = 0.1  # of the page's height
_BLANK_LINE = 2  # between the middles of lines, in heights of the type
_NEAR_LINES = 8
_SET_APART = 1.4  # times the distance between the next two lines


def find_tables(page: Page) -> list[PageTable]:
    tables = list(_right_to_left_tables(page)) if has_right_to_left(_letters(page.words)) else []
    taken = {word for table in tables for word in table.words}
    rest = replace(page, words=[word for word in page.words if word not in taken])
    return tables + [_page_table(grid, page, originals={}) for grid in _grids(rest)]


def _right_to_left_tables(page: Page) -> Iterator[PageTable]:
    image, originals = mirrored(page)
    for grid in _grids(image):
        if is_right_to_left(_letters(grid.words)):
            yield _page_table(grid, page, originals)


def _letters(words: Iterable[Word]) -> str:
    return "".join([word.text for word in words])


def _grids(page: Page) -> list[Grid]:
    ruling = ruling_of(page)
    grids = list(ruled_grids(page.words, ruling))
    taken = {word for grid in grids for word in grid.words}
    for lines in drawn_columns([word for word in page.words if word not in taken], page.width):
        grids += aligned_grids(_without_running_lines(lines, page.height), ruling)
    return grids


def _without_running_lines(lines: Sequence[Line], page_height: float) -> Sequence[Line]:
    if lines and lines[0].middle < _MARGIN * page_height and _is_running_line(lines[:_NEAR_LINES]):
        lines = lines[1:]
    if (
        lines
        and lines[-1].middle > (1 - _MARGIN) * page_height
        and _is_running_line(lines[::-1][:_NEAR_LINES])
    ):
        lines = lines[:-1]
    return lines


def _is_running_line(inwards: Sequence[Line]) -> bool:
    """A running header or footer has parts on the left and right, as a row has, but it stands apart."""
    if len(inwards) < 3:
        return False
    outer, second, third = inwards[:3]
    if len(outer.phrases) > 3 or any(is_money(phrase.text) for phrase in outer.phrases):
        return False
    # Its outer parts line up with any wide table, so only a middle part can show that it is a row.
    cells = [phrase for line in inwards[1:] if line.has_cells for phrase in line.phrases]
    if len(outer.phrases) == 3 and all(any(map(part.is_aligned_with, cells)) for part in outer.phrases):
        return False
    return outer.distance_to(second) > max(
        _BLANK_LINE, _SET_APART * min(second.distance_to(third), _BLANK_LINE)
    )


def _page_table(grid: Grid, page: Page, originals: Mapping[Word, Word]) -> PageTable:
    def on_page(words: Iterable[Word]) -> list[Word]:
        return [originals.get(word, word) for word in words]

    header, *rows = (
        _row([on_page(words_of(cell)) for cell in row], page) for row in (grid.header, *grid.rows)
    )
    return PageTable(TablePart(header, rows, grid.columns, grid.is_header_marked), on_page(grid.words))


def _row(cells: Sequence[list[Word]], page: Page) -> Row:
    texts = [with_signs_attached(text_of(cell)) if cell else "" for cell in cells]
    boxes = (page.box_of(bounds(chain(*cells))),) if any(cells) else ()
    return Row(texts, page=page.number, boxes=boxes)
