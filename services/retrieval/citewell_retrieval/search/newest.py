"""The documents that were modified last, which no search by words or meaning would find."""

from sqlalchemy import select

from citewell.v1.search_pb2 import Hit
from citewell_common.database.connection import Database
from citewell_retrieval.search.hits import PASSAGES, as_hit
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import documents, passages

_NEWEST_FIRST = documents.c.modified_time.desc(), documents.c.path, documents.c.id


async def newest_openings(database: Database, scope: Scope, count: int) -> list[Hit]:
    """Return the first passage of each of the most recently modified documents, newest first."""
    newest = select(documents.c.id).where(scope.documents).order_by(*_NEWEST_FIRST).limit(count)
    openings = (
        PASSAGES.where(documents.c.id.in_(newest.correlate(None)))
        .distinct(documents.c.modified_time, documents.c.path, documents.c.id)
        .order_by(*_NEWEST_FIRST, passages.c.position)
    )
    return [as_hit(row, 0, scope.names) for row in await database.all(openings)]
