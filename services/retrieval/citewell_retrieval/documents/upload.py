"""Takes in a file, and queues it as its document's next revision."""

import hashlib
import unicodedata
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from uuid import UUID, uuid4

from sqlalchemy import Select, delete, func, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, scoped
from citewell_common.resources.table import resources
from citewell_retrieval.access import in_audience
from citewell_retrieval.documents.removal import blob_key, discard
from citewell_retrieval.parsing.formats import reader_for
from citewell_retrieval.tables import FAILED, PENDING, discarded, documents

_MAX_FILE_BYTES = 200 * 2**20
_IN_MEMORY_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Destination:
    caller: Caller
    collection: Row
    path: str
    readers: list[UUID] | None = None  # nothing keeps those that the document has

    @property
    def document(self) -> Select[*tuple[Any, ...]]:
        query = scoped(documents, self.caller).add_columns(in_audience(self.caller).label("readable"))
        return query.where(documents.c.collection_id == self.collection.id, documents.c.path == self.path)


def checked_path(path: str) -> str:
    if not path:
        raise InvalidArgument("path is required, such as policies/leave.pdf")
    if {"", ".", ".."} & set(path.split("/")) or any(unicodedata.category(each) == "Cc" for each in path):
        raise InvalidArgument(f"path {path!r} must be relative, with no '..' and no control characters")
    reader_for(path)
    return unicodedata.normalize("NFC", path)


class Uploads:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    async def stored(self, destination: Destination) -> Row | None:
        return _replaceable(destination, await self._database.first(destination.document))

    async def receive(self, destination: Destination, pieces: AsyncIterator[bytes]) -> Row:
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
            sha256, size = await _spool(pieces, file)
            stored = await self.stored(destination)
            if stored and _is_unchanged(stored, sha256, destination.readers):
                return stored
            workspace, revision = destination.caller.workspace, uuid4()
            # If this process dies before the commit below, the blob is still cleared away.
            await self._database.execute(discard(workspace, revision, after=timedelta(days=1)))
            await self._blobs.put(blob_key(workspace, revision), file)
        async with self._database.transaction() as transaction:
            await transaction.execute(delete(discarded).where(discarded.c.revision == revision))
            return await _queue(
                transaction, destination, {"revision": revision, "sha256": sha256, "size_bytes": size}
            )


async def _spool(pieces: AsyncIterator[bytes], file: IO[bytes]) -> tuple[str, int]:
    digest, size = hashlib.sha256(), 0
    async for piece in pieces:
        size += len(piece)
        if size > _MAX_FILE_BYTES:
            raise OutOfRange(f"the file is larger than the limit of {_MAX_FILE_BYTES // 2**20} MB")
        digest.update(piece)
        file.write(piece)
    if not size:
        raise InvalidArgument("the file is empty")
    file.seek(0)
    return digest.hexdigest(), size


def _replaceable(destination: Destination, stored: Row | None) -> Row | None:
    if stored and not stored.readable:
        raise PermissionDenied(f"{destination.path!r} is taken by a document that you may not read")
    return stored


def _is_unchanged(stored: Row, sha256: str, readers: list[UUID] | None) -> bool:
    same_readers = readers is None or set(readers) == set(stored.readers)
    return bool(stored.sha256 == sha256 and same_readers and stored.status != FAILED)


async def _queue(transaction: AsyncConnection, destination: Destination, upload: dict[str, object]) -> Row:
    caller, collection = destination.caller, destination.collection
    # Uploads to one collection take turns here, and none slips past its deletion.
    lock = resources.select().where(resources.c.id == collection.id).with_for_update(key_share=True)
    if not (await transaction.execute(lock)).first():
        raise not_found("collection", collection.name)
    stored = _replaceable(
        destination, (await transaction.execute(destination.document.with_for_update())).first()
    )
    values = {**upload, "status": PENDING, "error": None, "update_time": func.now()}
    if destination.readers is not None:
        values["readers"] = destination.readers
    if not stored or (destination.readers and set(destination.readers).isdisjoint(caller.subjects)):
        values["owner_id"] = caller.id  # or they couldn't see what became of their upload
    statement: Any
    if stored:
        statement = update(documents).where(documents.c.id == stored.id)
        if stored.revision != stored.live_revision:
            await transaction.execute(discard(caller.workspace, stored.revision))
    else:
        place = {"workspace_id": caller.workspace, "collection_id": collection.id, "path": destination.path}
        statement = insert(documents).values(id=uuid4(), title=PurePosixPath(destination.path).stem, **place)
    row: Row = (await transaction.execute(statement.values(values).returning(documents))).one()
    await audit(transaction, caller, "document.upload", f"{collection.name}/{row.path}", sha256=row.sha256)
    return row
