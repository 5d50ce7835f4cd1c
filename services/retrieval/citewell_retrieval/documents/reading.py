"""Finds a document by its name, and outlines it for a model that is to read it in order."""

import operator
import unicodedata
from collections.abc import Sequence
from functools import reduce

from sqlalchemy import ColumnElement, Integer, cast, or_, select

from citewell.errors import InvalidArgument
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_common.internal.v1.retrieval_pb2 import Outline, PassageSummary
from citewell_common.models.sizes import likely_tokens
from citewell_retrieval.parsing.formats import has_tables
from citewell_retrieval.search.hits import PASSAGES, cited_text
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import documents, passages

_PASSAGES_AT_ONCE = 1000  # a document may have 100,000, and other requests mustn't wait for them all
_OPENING_CHARACTERS = 80


async def find_document(database: Database, scope: Scope, path: str) -> Row:
    stored_path = unicodedata.normalize("NFC", path).removeprefix("./").strip("/")
    found = await database.all(select(documents).where(scope.documents, documents.c.path == stored_path))
    if not found:
        raise not_found("document", path)
    if len(found) > 1:
        holders = ", ".join(sorted(scope.names[row.collection_id] for row in found))
        raise InvalidArgument(f"several collections have that document; name one of {holders}")
    return found[0]


async def load_passages(
    database: Database, scope: Scope, document: Row, *, offset: int, limit: int
) -> Sequence[Row]:
    """Return the passages in a range of positions, in order and without the hidden ones."""
    in_range = passages.c.position.between(offset, offset + limit - 1)
    query = PASSAGES.where(scope.documents, documents.c.id == document.id, in_range)
    return await database.all(query.order_by(passages.c.position))


async def outline_of(database: Database, scope: Scope, document: Row) -> Outline:
    outline = Outline(
        collection=scope.names[document.collection_id],
        path=document.path,
        document_id=str(document.id),
        revision=str(document.live_revision),
        is_spreadsheet=has_tables(document.ending),
        passage_count=document.passage_count,
    )
    for offset in range(0, document.passage_count, _PASSAGES_AT_ONCE):
        rows = await load_passages(database, scope, document, offset=offset, limit=_PASSAGES_AT_ONCE)
        outline.passages.extend(map(_summarize, rows))
    return outline


def count_words_in_name(words: Sequence[str]) -> ColumnElement[int]:
    """Return how many of the words a document's path or title contains."""
    return reduce(operator.add, (cast(_has_in_name(word), Integer) for word in words))


def _has_in_name(word: str) -> ColumnElement[bool]:
    # Under the C collation, Postgres ignores the case of ASCII letters only.
    spellings = [word] if word.isascii() else [word.lower(), word.capitalize(), word.upper()]
    name = documents.c.path + " " + documents.c.title
    return or_(*(name.icontains(spelling, autoescape=True) for spelling in spellings))


def _summarize(row: Row) -> PassageSummary:
    text = cited_text(row.passage)
    return PassageSummary(
        position=row.position,
        page=row.passage.page,
        headings=row.passage.headings,
        tokens=likely_tokens(text),
        size_bytes=len(text.encode()),
        opening=text.removeprefix(row.passage.prefix)[:_OPENING_CHARACTERS],
    )
