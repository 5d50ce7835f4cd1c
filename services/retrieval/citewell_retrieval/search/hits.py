"""Stored passages as the API shows them."""

from functools import cache
from uuid import UUID

from sqlalchemy import ColumnElement, Executable, Uuid, bindparam, literal_column, select
from sqlalchemy.dialects.postgresql import ARRAY

from citewell.v1.passages_pb2 import Passage
from citewell.v1.search_pb2 import Hit
from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of
from citewell_retrieval.tables import PASSAGES_WITH_DOCUMENTS, documents, passages

_OF_THE_PASSAGE = passages.c["passage", "document_id", "position", "shift", "growth"]
OF_ITS_DOCUMENT = documents.c["collection_id", "path", "title", "metadata", "modified_time", "is_picture"]
PASSAGES = (
    select(*_OF_THE_PASSAGE, *OF_ITS_DOCUMENT)
    .select_from(PASSAGES_WITH_DOCUMENTS)
    .where(~passages.c.disabled)
)


@cache
def passages_by_id(in_scope: ColumnElement[bool]) -> Executable:
    # The OFFSET leaves the planner only the id. Given the scope, it might go through a whole collection.
    its_document = (
        select(*OF_ITS_DOCUMENT, in_scope.label("in_scope"))
        .where(documents.c.id == passages.c.document_id)
        .offset(literal_column("0"))
        .lateral()
    )
    return (
        select(*_OF_THE_PASSAGE, its_document)
        .join_from(passages, its_document, its_document.c.in_scope)
        .where(passages.c.id == any_of(bindparam("ids", type_=ARRAY(Uuid))), ~passages.c.disabled)
    )


def placed(row: Row) -> Passage:
    """Return the row's passage with its place in the edited text."""
    passage = Passage()
    passage.CopyFrom(row.passage)
    passage.position = row.position
    passage.start += row.shift
    passage.end += row.shift + row.growth
    return passage


def cited_text(passage: Passage) -> str:
    return "\n\n".join(filter(None, (passage.caption, passage.text)))


def as_hit(row: Row, score: float, collections: dict[UUID, str]) -> Hit:
    return hit_for(placed(row), row, score, collections)


def hit_for(passage: Passage, row: Row, score: float, collections: dict[UUID, str]) -> Hit:
    """`row` has `document_id` and the columns `OF_ITS_DOCUMENT`."""
    return Hit(
        document=row.path,
        title=row.title,
        text=cited_text(passage),
        page=passage.page or None,
        score=score,
        collection=collections[row.collection_id],
        headings=passage.headings,
        document_id=str(row.document_id),
        passage_id=passage.id,
        start=passage.start,
        end=passage.end,
        metadata=row.metadata,
        modified_time=row.modified_time,
        boxes=passage.boxes,
        position=passage.position,
    )
