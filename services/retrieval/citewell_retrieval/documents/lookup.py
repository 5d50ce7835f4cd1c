"""Finds a document by its path, for those who may."""

import unicodedata
from collections.abc import Sequence

from citewell.errors import FailedPrecondition
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_retrieval.documents.upload import documents_at
from citewell_retrieval.search.scope import readable_collections


async def find_document(
    database: Database, caller: Caller, collection: Row, path: str, *, even_hidden: bool = False
) -> Row:
    return (await find_documents(database, caller, collection, [path], even_hidden=even_hidden))[0]


async def find_documents(
    database: Database, caller: Caller, collection: Row, paths: Sequence[str], *, even_hidden: bool = False
) -> list[Row]:
    wanted = [unicodedata.normalize("NFC", path) for path in paths]
    found = {
        row.path: row
        for row in await database.all(documents_at(caller, collection, wanted))
        if row.visible or even_hidden
    }
    if missing := [path for path in wanted if path not in found]:
        raise not_found("document", missing[0])
    return [found[path] for path in wanted]


async def readable_document(
    database: Database, caller: Caller, collection: str, path: str
) -> tuple[Row, Row]:
    """Return a collection, and a document in it whose content the caller may read."""
    [found] = await readable_collections(database, caller, [collection])
    row = await find_document(database, caller, found, path)
    if not row.readable:
        raise FailedPrecondition(f"document {path!r} is {row.status}, and has no text yet")
    return found, row


def has_page_pictures(document: Row) -> bool:
    return bool(document.is_picture or document.ending == "pdf")
