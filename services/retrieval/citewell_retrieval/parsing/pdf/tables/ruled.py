"""Reads the tables whose cells are drawn as a grid."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from citewell_retrieval.parsing.pdf.page import Rect, Word
from citewell_retrieval.parsing.pdf.tables.grid import Cells, Column, Grid, PlacedLine, nearest, plain_text
from citewell_retrieval.parsing.pdf.tables.lattice import Cell, lattices_of
from citewell_retrieval.parsing.pdf.tables.lines import Phrase, phrased_lines
from citewell_retrieval.parsing.pdf.tables.rows import rows_of
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

_MAX_HEADER_BANDS = 5
_MAX_REPEATED_CHARACTERS = 100  # of a merged cell, which is repeated in each place that it covers
_LEAST_FILLED = 1 / 4  # of the places
_MOST_UNDIVIDED = 1 / 8  # of the lines
_SAME_LINE = 0.4  # in heights of the type

Band = Sequence[Cell]  # the cells that start under one horizontal rule


def ruled_grids(words: Sequence[Word], ruling: Ruling) -> Iterator[Grid]:
    lattices = lattices_of(ruling)
    downwards = sorted(words, key=_middle) if lattices else []
    taken: set[Word] = set()

    def words_in(area: Rect) -> list[Word]:
        start, stop = (bisect(downwards, y, key=_middle) for y in (area.top, area.bottom))
        return [word for word in downwards[start:stop] if area.holds_center_of(word) and word not in taken]

    for lattice in lattices:
        area = lattice.area
        cells = lattice.cells(words_in(area))
        columns = [Column(left, right) for left, right in pairwise(lattice.xs)]
        bands: Sequence[Band] = [list(band) for _, band in groupby(cells, lambda cell: cell.rows.start)]
        bands = _without_title_and_notes(bands, columns)
        if not _is_table(bands):
            continue
        above = Rect(area.left, area.top - 2 * cells[0].lines[0].height, area.right, area.top)
        if not _has_header_outside(bands, words_in(above)):
            yield _grid(bands, columns)
            phrases = (phrase for band in bands for cell in band for phrase in cell.phrases)
            taken.update(word for phrase in phrases for word in phrase.words)


def _middle(word: Word) -> float:
    return word.center_y


def _without_title_and_notes(bands: Sequence[Band], columns: Sequence[Column]) -> Sequence[Band]:
    """Text in a first or last cell that is as wide as the table stands beside the table."""
    inner = [
        index
        for index, (cell, *_) in enumerate(bands)
        if len(cell.columns) < len(columns) or any(line.has_amounts for line in cell.lines)
    ]
    return bands[inner[0] : inner[-1] + 1] if inner else []


def _is_table(bands: Sequence[Band]) -> bool:
    """A chart's grid is mostly empty, and a table with few rules is better read by its alignment."""
    cells = [cell for band in bands for cell in band]
    width = len({cell.columns.start for cell in cells})
    if len(cells) <= len(bands) or len(cells) < _LEAST_FILLED * len(bands) * width:
        return False
    if len(bands) == 1 and not (_has_label(bands[0]) and (_has_amounts(bands[0]) or width > 2)):
        return False
    lines = [line for cell in cells for line in cell.lines]
    return sum(line.has_amounts for line in lines) <= _MOST_UNDIVIDED * len(lines)


def _has_header_outside(bands: Sequence[Band], above: Sequence[Word]) -> bool:
    """Where the names stand above the grid, the table is read as a whole by its alignment."""
    names_needed = max(len(bands[0]) - 1, 2)
    return not _header_length(bands) and any(
        len(line.phrases) >= names_needed for line in phrased_lines(above)
    )


def _grid(bands: Sequence[Band], columns: Sequence[Column]) -> Grid:
    length = _header_length(bands)
    header: Cells = [[] for _ in columns]
    for band in bands[:length]:
        for cell in band:
            for column in cell.columns:
                header[column] += cell.phrases
    body = bands[length:]
    rows = [row for group in _groups(body) for row in _rows(group, columns, is_whole_body=len(body) == 1)]
    is_bold = _is_bold(bands[0]) and not _is_bold(body[0])
    is_marked = length > 1 or (length == 1 and (is_bold or any(map(_has_amounts, body))))

    # Rules that stand slightly apart make columns in which no cell starts.
    used = sorted(
        {_column_of(phrase, cell, columns) for band in bands for cell in band for phrase in cell.phrases}
    )
    return Grid(
        [columns[index] for index in used],
        [header[index] for index in used],
        [[row[index] for index in used] for row in rows],
        is_marked,
    )


def _is_bold(band: Band) -> bool:
    return all(cell.lines[0].is_bold for cell in band)


def _has_label(band: Band) -> bool:
    return band[0].columns.start == 0


def _has_amounts(band: Band) -> bool:
    return any(cell.columns.start > 0 and all(phrase.is_amount for phrase in cell.phrases) for cell in band)


def _header_length(bands: Sequence[Band]) -> int:
    """The header goes on while its cells reach down, or span columns that the next band names one by one."""
    if len(bands) == 1:
        return 0
    if _has_amounts(bands[0]) and _has_label(bands[0]) and (_is_bold(bands[1]) or not _is_bold(bands[0])):
        return 0
    length = 1
    for above, band in pairwise(bands[: min(len(bands) - 1, _MAX_HEADER_BANDS)]):
        reaches_down = any(band[0].rows.start in cell.rows for each in bands[:length] for cell in each)
        divides = any(sum(each.columns.start in cell.columns for each in band) > 1 for cell in above)
        gives_units = (
            not _has_label(band)
            and not _has_amounts(band)
            and len(band) > 1
            and _has_amounts(bands[length + 1])
        )
        if not (reaches_down or divides or gives_units) or (_has_amounts(band) and _has_label(band)):
            break
        length += 1
    return length


def _groups(bands: Sequence[Band]) -> list[list[Band]]:
    """Group the bands that a tall cell holds together."""
    groups: list[list[Band]] = []
    end = 0
    for band in bands:
        if band[0].rows.start >= end:
            groups.append([])
        groups[-1].append(band)
        end = max(end, *(cell.rows.stop for cell in band))
    return groups


def _rows(bands: Sequence[Band], columns: Sequence[Column], is_whole_body: bool) -> list[Cells]:
    cells = [cell for band in bands for cell in band]
    if _hold_several_rows(cells, is_whole_body):
        return rows_of(_lines_across(cells, columns), columns, Ruling([], [], []))
    rows: dict[int, Cells] = {band[0].rows.start: [[] for _ in columns] for band in bands}
    for cell in cells:
        for phrase in cell.phrases:
            rows[cell.rows.start][_column_of(phrase, cell, columns)].append(phrase)
        if _is_repeatable(cell):
            for row in (rows[number] for number in cell.rows if number in rows):
                for column in cell.columns if cell.columns.start else [0]:
                    row[column] = cell.phrases
    return list(rows.values())


def _is_repeatable(cell: Cell) -> bool:
    """A merged cell holds for each place that it covers, but a repeated amount would count twice."""
    is_one_text = not any(line.has_cells for line in cell.lines) and not cell.phrases[0].is_amount
    return is_one_text and len(plain_text(cell.phrases)) <= _MAX_REPEATED_CHARACTERS


def _hold_several_rows(cells: Sequence[Cell], is_whole_body: bool) -> bool:
    """Tell whether the rules between rows are left out, so that labels and values stand in stacks."""
    labels, *values = cells
    if is_whole_body:
        heights = {round(line.middle) for cell in values for line in cell.lines if line.phrases[0].is_figure}
        return len(labels.lines) > (1 if len(heights) > 1 else 2)
    stacks = [cell for cell in values if _is_stack_of_figures(cell)]
    texts = [line.phrases[0] for cell in cells if cell not in stacks for line in cell.lines]
    return bool(stacks) and sum(not text.starts_in_lowercase for text in texts) > 1


def _is_stack_of_figures(cell: Cell) -> bool:
    """A value over its share or error in brackets is one cell."""
    figures = [line.text for line in cell.lines if line.phrases[0].is_figure]
    return len(figures) > 2 or (len(figures) == 2 and not figures[1].startswith("("))


def _column_of(phrase: Phrase, cell: Cell, columns: Sequence[Column]) -> int:
    """A merged cell is in its first column, unless only the rules between its values are left out."""
    if len(cell.columns) > 1 and (phrase.is_amount or any(line.has_cells for line in cell.lines)):
        return cell.columns[nearest(phrase, [columns[index] for index in cell.columns])]
    return cell.columns.start


def _lines_across(cells: Sequence[Cell], columns: Sequence[Column]) -> list[PlacedLine]:
    parts = [(line, cell) for cell in cells for line in cell.lines]
    across: list[PlacedLine] = []
    for line, cell in sorted(parts, key=lambda part: part[0].middle):
        if not across or across[-1].line.distance_to(line) > _SAME_LINE:
            across.append(PlacedLine(line, [[] for _ in columns]))
        for phrase in line.phrases:
            across[-1].cells[_column_of(phrase, cell, columns)].append(phrase)
    return across
