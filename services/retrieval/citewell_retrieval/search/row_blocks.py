"""The stored rows of large sheets that are not passages, and each one's form as a hit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from uuid import UUID, uuid5

from sqlalchemy import select

from citewell.v1.passages_pb2 import Passage
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.text import cut
from citewell_retrieval.parsing.rendering import cell_text, header_lines, row_line
from citewell_retrieval.parsing.row_blocks import CELL_SEPARATOR, RowBlock
from citewell_retrieval.search.hits import OF_ITS_DOCUMENT
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import documents, row_blocks

# A prompt has room for several rows of this size. `query` gives the cells that a longer row loses.
_MAX_ROW_CHARACTERS = 3000
_MAX_CELL_CHARACTERS = 1500
_ROW_HEADING = "Row "


@dataclass(frozen=True)
class StoredBlock:
    id: str
    block: RowBlock
    row: Row  # of `row_blocks`, with columns of its document

    def passage_for(self, number: int, line: str, wanted_columns: Collection[int] = ()) -> Passage:
        """Return a row below its header. It has no place in the document's text."""
        columns = _columns_that_fit(self.block.header, line.split(CELL_SEPARATOR), wanted_columns)
        prefix = f"{header_lines([name for name, _ in columns])}\n"
        return Passage(
            id=str(uuid5(UUID(self.id), str(number))),
            text=prefix + row_line(cell for _, cell in columns),
            prefix=prefix,
            headings=filter(None, [self.block.heading, f"{_ROW_HEADING}{number}"]),
            position=self.row.passage_count + number,  # after the passages, and in the sheet's order
        )


def block_id(revision: UUID, position: int) -> UUID:
    return uuid5(revision, f"rows {position}")


def as_block(row: Row) -> RowBlock:
    return RowBlock(row.heading, row.header, row.numbers, row.content)


async def load_row_blocks(database: Database, scope: Scope, ids: Collection[str]) -> list[StoredBlock]:
    """Return those of the blocks that the caller may read, in the order of their documents."""
    if not ids:
        return []
    query = (
        select(row_blocks, *OF_ITS_DOCUMENT, documents.c.passage_count)
        .join_from(row_blocks, documents)
        .where(row_blocks.c.id == any_of(map(UUID, ids)), scope.documents)
        .order_by(documents.c.path, row_blocks.c.position)
    )
    return [StoredBlock(str(row.id), as_block(row), row) for row in await database.all(query)]


async def blocks_by_document(database: Database, ids: Sequence[UUID]) -> dict[UUID, list[RowBlock]]:
    blocks: dict[UUID, list[RowBlock]] = {document_id: [] for document_id in ids}
    query = select(row_blocks).where(row_blocks.c.document_id == any_of(ids)).order_by(row_blocks.c.position)
    for row in await database.all(query):
        blocks[row.document_id].append(as_block(row))
    return blocks


async def has_cited_row(database: Database, document_id: UUID, headings: Sequence[str], text: str) -> bool:
    """Say whether the document still has a row as it was cited, which may be with some of its columns."""
    number = headings[-1].removeprefix(_ROW_HEADING) if headings else ""
    if not (number.isascii() and number.isdecimal() and len(number) < len(str(2**31))):
        return False
    query = select(row_blocks).where(
        row_blocks.c.document_id == document_id, row_blocks.c.numbers.contains([int(number)])
    )
    cited_lines = text.split("\n")
    names, cells = (_rendered_cells(cited_lines[index]) for index in (0, -1))
    for block in map(as_block, await database.all(query)):
        line = block.lines()[block.numbers.index(int(number))]
        if set(zip_longest(names, cells)) <= set(_rendered_columns(block.header, line.split(CELL_SEPARATOR))):
            return True
    return False


def _rendered_cells(line: str) -> list[str]:
    return line.removeprefix("| ").removesuffix(" |").split(" | ")


def _rendered_columns(header: Sequence[str], cells: Sequence[str]) -> list[tuple[str, str]]:
    return [
        (cell_text(name), cut(cell_text(cell), _MAX_CELL_CHARACTERS))
        for name, cell in zip_longest(header, cells, fillvalue="")
    ]


def _columns_that_fit(
    header: Sequence[str], cells: Sequence[str], wanted: Collection[int]
) -> list[tuple[str, str]]:
    """Return each column's name and cell. Of a long row, return the wanted columns and the first others."""
    columns = _rendered_columns(header, cells)
    room = _MAX_ROW_CHARACTERS
    kept: list[int] = []
    for index in sorted(range(len(columns)), key=lambda index: index not in wanted):
        size = len(row_line(columns[index]))
        if any(columns[index]) and size <= room:
            kept.append(index)
            room -= size
    return [columns[index] for index in sorted(kept)]
