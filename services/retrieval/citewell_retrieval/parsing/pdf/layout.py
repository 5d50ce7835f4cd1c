"""Lays out one page: its tables and paragraphs, in reading order."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from citewell_retrieval.parsing.blocks import Box, Table
from citewell_retrieval.parsing.pdf.bidi import is_right_to_left
from citewell_retrieval.parsing.pdf.columns import columns_of
from citewell_retrieval.parsing.pdf.lines import Line, line_of, lines_of
from citewell_retrieval.parsing.pdf.page import Page, PageTable, Word, bounds
from citewell_retrieval.parsing.pdf.paragraphs import Prose, extend, goes_on_in, paragraphs_of
from citewell_retrieval.parsing.pdf.tables import find_tables

Part = Prose | Table


def lay_out(page: Page) -> list[Part]:
    if not page.words:
        return []
    tables = find_tables(page)
    # A table takes part in the reading order as one wide word.
    found = {_placeholder(table): table for table in tables}
    placeholders = {placeholder: table.table for placeholder, table in found.items()}
    replaced = {word: placeholder for placeholder, table in found.items() for word in table.words}
    words = list(dict.fromkeys([replaced.get(word, word) for word in page.words]) if tables else page.words)
    right_to_left = is_right_to_left("".join([word.text for word in page.words]))
    parts: list[Part] = []
    for column in columns_of(words, right_to_left):
        first, *rest = _column_parts(column, placeholders, page, right_to_left)
        last = parts[-1] if parts else None
        if isinstance(last, Prose) and isinstance(first, Prose) and goes_on_in(last, first):
            extend(last, first)
        else:
            parts.append(first)
        parts += rest
    return parts


def lay_out_aside(page: Page) -> list[Part]:
    if not page.words:
        return []
    paragraphs = list(
        paragraphs_of(lines_of(page.words), page, right_to_left=False, column=bounds(page.words))
    )
    for paragraph in paragraphs:
        paragraph.is_aside = True
    return list(paragraphs)


def with_inserted(parts: list[Part], inserted: list[Part]) -> list[Part]:
    """Put what a picture says before the first part that stands below the picture's first line."""
    if not inserted:
        return parts
    top = boxes_of(inserted[0])[0].top
    index = next((index for index, part in enumerate(parts) if boxes_of(part)[0].top > top), len(parts))
    return [*parts[:index], *inserted, *parts[index:]]


def boxes_of(part: Part) -> Sequence[Box]:
    if isinstance(part, Prose):
        return part.boxes
    return [box for row in (part.header, *part.rows) for box in row.boxes]


def _placeholder(table: PageTable) -> Word:
    area = bounds(table.words)
    size = min(word.size for word in table.words)
    return Word(area.left, area.top, area.right, area.top + size, "|", size)


def _column_parts(
    column: list[Line], tables: dict[Word, Table], page: Page, right_to_left: bool
) -> Iterator[Part]:
    items = list(_with_tables_apart(column, tables)) if tables else column
    edges = bounds(column)
    for is_table, group in groupby(items, lambda item: isinstance(item, Table)):
        if is_table:
            yield from (item for item in group if isinstance(item, Table))
        else:
            yield from paragraphs_of(
                [item for item in group if isinstance(item, Line)], page, right_to_left, edges
            )


def _with_tables_apart(column: list[Line], tables: dict[Word, Table]) -> Iterator[Line | Table]:
    for line in column:
        if words := [word for word in line.words if word not in tables]:
            yield line if len(words) == len(line.words) else line_of(words)
        yield from (tables[word] for word in line.words if word in tables)
