"""Finds a document by its path, for those who may."""

import unicodedata

from citewell.errors import FailedPrecondition
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_retrieval.documents.upload import Destination
from citewell_retrieval.search.scope import readable_collections


async def find_document(
    database: Database, caller: Caller, collection: Row, path: str, *, even_hidden: bool = False
) -> Row:
    row = await database.first(Destination(caller, collection, unicodedata.normalize("NFC", path)).document)
    if row is None or not (row.visible or even_hidden):
        raise not_found("document", path)
    return row


async def readable_document(database: Database, caller: Caller, collection: str, path: str) -> Row:
    """One whose content the caller may read."""
    [found] = await readable_collections(database, caller, [collection])
    row = await find_document(database, caller, found, path)
    if not row.readable:
        raise FailedPrecondition(f"document {path!r} is {row.status}, and has no text yet")
    return row
