"""Turns a grid with merged cells, as Word, PowerPoint and HTML have, into a table or into prose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from citewell_retrieval.parsing.blocks import Block, Heading, ListItem, Paragraph, Row, Table

_MAX_HEADER_ROWS = 4  # more that are marked so are a table whose every row is marked
_SIGNS_BEFORE = {"$", "€", "£", "¥"}
_SIGNS_AFTER = {")", "%", ")%", "%)"}


@dataclass(frozen=True, eq=False)
class Cell:
    """A merged cell stands in the grid at each place that it covers."""

    blocks: Sequence[Block] = ()


Grid = Sequence[Sequence[Cell]]


def joined_header(rows: Iterable[Sequence[str]]) -> list[str]:
    """Join header rows into one. A merged cell's text must stand in each column that it covers."""
    columns = zip_longest(*rows, fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, map(str.strip, column)))) for column in columns]


def grid_blocks(grid: Grid, header_rows: int, *, has_row_labels: bool = False) -> list[Block]:
    """Read a grid whose first `header_rows` are marked as its header. Many files mark none."""
    if not header_rows and _is_layout(grid):
        return prose_of(grid)
    titles = _count_titles(grid)
    caption = [Paragraph(plain_text(prose_of([row]))) for row in grid[:titles] if _filled(row)]
    grid = _with_signs_joined(_without_spare_columns(grid[titles:]))
    marked = max(header_rows - titles, 0)
    is_list_of_fields = not marked and (has_row_labels or _starts_with_field(grid))
    depth = 0 if is_list_of_fields else _header_depth(grid, marked)
    header = joined_header([plain_text(cell.blocks) for cell in row] for row in grid[:depth])
    return [*caption, Table(Row(header), [_body_row(row) for row in grid[depth:]])]


def prose_of(grid: Grid) -> list[Block]:
    cells = dict.fromkeys(cell for row in grid for cell in row)
    return [block for cell in cells for block in cell.blocks]


def plain_text(blocks: Iterable[Block]) -> str:
    """Write blocks as one text, for a place that can't hold blocks."""
    return " ".join(filter(None, map(_text_of, blocks)))


def _text_of(block: Block) -> str:
    if isinstance(block, Table):
        rows = (", ".join(filter(None, row.cells)) for row in (block.header, *block.rows))
        return "; ".join(filter(None, rows))
    return f"{block.marker} {block.text}" if isinstance(block, ListItem) else block.text.strip()


def _filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.blocks]


def _is_layout(grid: Grid) -> bool:
    rows = [cells for cells in map(_filled, grid) if cells]
    if len(rows) < 2 or all(len(cells) == 1 for cells in rows):
        return True
    return any(_holds_sections(cell) for cells in rows for cell in cells)


def _holds_sections(cell: Cell) -> bool:
    has_heading = len(cell.blocks) > 1 and any(isinstance(block, Heading) for block in cell.blocks)
    return has_heading or any(isinstance(block, Table) for block in cell.blocks)


def _count_titles(grid: Grid) -> int:
    """Count the rows at the top that are blank, or one cell across the whole table."""
    return next((index for index, row in enumerate(grid) if len(set(row)) > 1 and _filled(row)), 0)


def _without_spare_columns(grid: Grid) -> Grid:
    """Drop the columns in which no text starts, such as those left by borders that don't line up."""
    columns = sorted(
        {
            column
            for row in grid
            for column, cell in enumerate(row)
            if cell.blocks and (column == 0 or row[column - 1] is not cell)
        }
    )
    return [[row[column] if column < len(row) else Cell() for column in columns] for row in grid]


def _with_signs_joined(grid: Grid) -> Grid:
    """Statements line up figures by giving `$` and `)` columns of their own, which have no heading."""
    for left in reversed(range(len(grid[0]) - 1 if grid else 0)):
        apart = [row for row in grid if row[left] is not row[left + 1]]
        before = {plain_text(row[left].blocks) for row in apart} - {""}
        after = {plain_text(row[left + 1].blocks) for row in apart} - {""}
        if (before and before <= _SIGNS_BEFORE) or (after and after <= _SIGNS_AFTER):
            grid = [_joined_at(row, left) for row in grid]
    return grid


def _joined_at(row: Sequence[Cell], left: int) -> list[Cell]:
    """Make one column of this one and the next."""
    parts = _filled(row[left : left + 2]) or [row[left]]
    text = "".join(plain_text(cell.blocks) for cell in parts)
    joined = parts[0] if len(parts) == 1 else Cell([Paragraph(text)])
    return [joined if cell in parts else cell for cell in (*row[:left], joined, *row[left + 2 :])]


def _starts_with_field(grid: Grid) -> bool:
    return bool(grid and grid[0]) and plain_text(grid[0][0].blocks).endswith((":", "："))


def _header_depth(grid: Grid, marked: int) -> int:
    depth = marked if 0 < marked <= _MAX_HEADER_ROWS and marked < len(grid) else 1
    while depth < min(len(grid) - 1, _MAX_HEADER_ROWS) and _continues_header(grid[depth - 1], grid[depth]):
        depth += 1
    return depth


def _continues_header(above: Sequence[Cell], below: Sequence[Cell]) -> bool:
    """Tell whether a row names the columns of groups above it, as `Plan` and `Actual` do under a year."""
    names = [(cell, _filled(below[above.index(cell) :][: above.count(cell)])) for cell in _filled(above)]
    splits_a_group = any(len(under) > 1 for _, under in names)
    fills_a_column = any(above.count(cell) == 1 and under not in ([], [cell]) for cell, under in names)
    has_figures = any(_is_figure(plain_text(cell.blocks)) for cell in below)
    return splits_a_group and not fills_a_column and not has_figures


def _is_figure(text: str) -> bool:
    is_year = len(text) == 4 and text.startswith(("19", "20"))
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text)) and not is_year


def _body_row(row: Sequence[Cell]) -> Row:
    """A cell that is merged down holds for each of its rows. One merged across stands once."""
    return Row(
        [
            "" if column and row[column - 1] is cell else plain_text(cell.blocks)
            for column, cell in enumerate(row)
        ]
    )
