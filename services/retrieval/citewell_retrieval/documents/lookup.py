"""Finds a document by its path, for those who may."""

import unicodedata
from collections.abc import Sequence

from citewell.errors import FailedPrecondition
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, scoped
from citewell_retrieval.access import in_audience
from citewell_retrieval.documents.upload import Destination
from citewell_retrieval.search.scope import readable_collections
from citewell_retrieval.tables import documents


async def find_document(
    database: Database, caller: Caller, collection: Row, path: str, *, even_hidden: bool = False
) -> Row:
    row = await database.first(Destination(caller, collection, unicodedata.normalize("NFC", path)).document)
    if row is None or not (row.visible or even_hidden):
        raise not_found("document", path)
    return row


async def find_documents(
    database: Database, caller: Caller, collection: Row, paths: Sequence[str]
) -> list[Row]:
    wanted = [unicodedata.normalize("NFC", path) for path in paths]
    query = scoped(documents, caller).where(documents.c.collection_id == collection.id, in_audience(caller))
    found = {row.path: row for row in await database.all(query.where(documents.c.path.in_(wanted)))}
    if missing := [path for path in wanted if path not in found]:
        raise not_found("document", missing[0])
    return [found[path] for path in wanted]


async def readable_document(database: Database, caller: Caller, collection: str, path: str) -> Row:
    """One whose content the caller may read."""
    [found] = await readable_collections(database, caller, [collection])
    row = await find_document(database, caller, found, path)
    if not row.readable:
        raise FailedPrecondition(f"document {path!r} is {row.status}, and has no text yet")
    return row
