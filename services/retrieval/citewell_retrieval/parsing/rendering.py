"""Writes blocks as a document's text, in Markdown, and records where each block stands in that text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from citewell_retrieval.parsing.blocks import Answer, Block, Heading, ListItem, Paragraph, Row, Table
from citewell_retrieval.parsing.text import clean

_DEEPEST_HEADING = 6  # in Markdown


@dataclass(frozen=True, slots=True)
class RenderedRow:
    row: Row  # its cells are as they stand in the text
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class RenderedBlock:
    block: Block
    start: int
    end: int
    rows: Sequence[RenderedRow] = ()  # of a table; the first is its header, which includes the rule below


@dataclass(frozen=True)
class Rendered:
    text: str
    blocks: list[RenderedBlock]


def render(blocks: Iterable[Block]) -> Rendered:
    """Leave out blank blocks, and the blank rows and columns of tables."""
    parts: list[str] = []
    rendered: list[RenderedBlock] = []
    for block in blocks:
        separator = _separator(rendered[-1].block, block) if rendered else ""
        start = rendered[-1].end + len(separator) if rendered else 0
        rows = list(_rendered_rows(block, start)) if isinstance(block, Table) else []
        text = _table_text(rows) if isinstance(block, Table) else _text_of(block)
        if text:
            parts += [separator, text]
            rendered.append(RenderedBlock(block, start, start + len(text), rows))
    return Rendered("".join(parts), rendered)


def single_line(text: str) -> str:
    return " ".join(clean(text).split())


def cell_text(text: str) -> str:
    return single_line(text).replace("|", r"\|")


def row_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header_lines(cells: Sequence[str]) -> str:
    return f"{row_line(cells)}\n{row_line('-' for _ in cells)}"


def _separator(before: Block, after: Block) -> str:
    return "\n" if isinstance(before, ListItem) and isinstance(after, ListItem) else "\n\n"


def _text_of(block: Heading | ListItem | Paragraph | Answer) -> str:
    text = clean(block.text).strip("\n").rstrip()
    if not text:
        return ""
    if isinstance(block, Heading):
        return f"{'#' * min(block.level, _DEEPEST_HEADING)} {single_line(text)}"
    if isinstance(block, ListItem):
        return f"{'  ' * block.depth}{single_line(block.marker)} {text.lstrip()}"
    return text


def _table_text(rows: Sequence[RenderedRow]) -> str:
    lines = [header_lines(each.row.cells) for each in rows[:1]]
    lines += (row_line(each.row.cells) for each in rows[1:])
    return "\n".join(lines)


def _rendered_rows(table: Table, start: int) -> Iterator[RenderedRow]:
    rows = [replace(row, cells=list(map(cell_text, row.cells))) for row in (table.header, *table.rows)]
    columns = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    for index, row in enumerate(rows if columns else ()):
        cells = [row.cells[column] if column < len(row.cells) else "" for column in columns]
        is_header = index == 0
        if is_header or any(cells):
            end = start + len(header_lines(cells) if is_header else row_line(cells))
            yield RenderedRow(replace(row, cells=cells), start, end)
            start = end + 1
