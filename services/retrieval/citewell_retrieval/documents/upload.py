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
from citewell.files import MAX_FILE_BYTES, TOO_LARGE
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, scoped
from citewell_common.resources.table import resources
from citewell_retrieval.access import audience_of, in_audience, may_read_passages
from citewell_retrieval.documents.blobs import FILE, blob_key
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.tables import FAILED, PENDING, READY, discarded, documents

_IN_MEMORY_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Destination:
    caller: Caller
    collection: Row
    path: str
    readers: list[UUID] | None = None  # nothing keeps what the document has
    metadata: dict[str, str] | None = None  # likewise

    @property
    def document(self) -> Select[*tuple[Any, ...]]:
        rights = in_audience(self.caller).label("visible"), may_read_passages(self.caller).label("readable")
        query = scoped(documents, self.caller).add_columns(*rights)
        return query.where(documents.c.collection_id == self.collection.id, documents.c.path == self.path)

    def changes_to(self, stored: Row | None) -> dict[str, Any]:
        changes: dict[str, Any] = {} if stored else {"owner_id": self.caller.id}
        if self.metadata is not None and (not stored or self.metadata != stored.metadata):
            changes["metadata"] = self.metadata
        if self.readers is not None and (not stored or set(self.readers) != set(stored.readers)):
            changes["readers"] = self.readers
            if set(self.readers).isdisjoint(self.caller.subjects):
                changes["owner_id"] = self.caller.id  # or they couldn't see what became of their upload
        return changes


def checked_path(path: str) -> str:
    if not path:
        raise InvalidArgument("path is required, such as policies/leave.pdf")
    if {"", ".", ".."} & set(path.split("/")) or any(unicodedata.category(each) == "Cc" for each in path):
        raise InvalidArgument(f"path {path!r} must be relative, with no '..' and no control characters")
    return unicodedata.normalize("NFC", path)


class Uploads:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    async def stored(self, destination: Destination) -> Row | None:
        return _replaceable(destination, await self._database.first(destination.document))

    async def receive(
        self,
        destination: Destination,
        ending: str,
        pieces: AsyncIterator[bytes],
        *,
        even_unchanged: bool = False,
    ) -> Row:
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
            sha256, size = await _spool(pieces, file)
            stored = await self.stored(destination)
            if stored and stored.sha256 == sha256 and stored.status != FAILED and not even_unchanged:
                if not destination.changes_to(stored):
                    return stored
                if relabelled := await self._relabel(destination, stored):
                    return relabelled
            workspace, revision = destination.caller.workspace, uuid4()
            # If this process dies before the commit below, the blob is still cleared away.
            await self._database.execute(discard(workspace, revision, after=timedelta(days=1)))
            await self._blobs.put(blob_key(workspace, revision, FILE), file)
        async with self._database.transaction() as transaction:
            await transaction.execute(delete(discarded).where(discarded.c.revision == revision))
            upload = {"revision": revision, "ending": ending, "sha256": sha256, "size_bytes": size}
            return await _queue(transaction, destination, upload)

    async def _relabel(self, destination: Destination, stored: Row) -> Row | None:
        """Changes the readers and metadata of a ready document, whose passages and edits stay."""
        changes = destination.changes_to(stored)
        owner, readers = changes.get("owner_id", stored.owner_id), changes.get("readers", stored.readers)
        same = (
            documents.c.id == stored.id,
            documents.c.update_time == stored.update_time,
            documents.c.status == READY,
        )
        statement = (
            update(documents)
            .where(*same)
            .values(**changes, audience=audience_of(stored.workspace_id, owner, readers))
        )
        async with self._database.transaction() as transaction:
            result = await transaction.execute(
                statement.values(keywords_stale=True, update_time=func.now()).returning(documents)
            )
            if row := result.first():
                target = f"{destination.collection.name}/{row.path}"
                await audit(
                    transaction, destination.caller, "document.update", target, fields=", ".join(changes)
                )
            return row


async def _spool(pieces: AsyncIterator[bytes], file: IO[bytes]) -> tuple[str, int]:
    digest, size = hashlib.sha256(), 0
    async for piece in pieces:
        size += len(piece)
        if size > MAX_FILE_BYTES:
            raise OutOfRange(TOO_LARGE)
        digest.update(piece)
        file.write(piece)
    if not size:
        raise InvalidArgument("the file is empty")
    file.seek(0)
    return digest.hexdigest(), size


def _replaceable(destination: Destination, stored: Row | None) -> Row | None:
    if stored and not stored.visible:
        raise PermissionDenied(f"{destination.path!r} is taken by a document that you may not read")
    return stored


async def _queue(transaction: AsyncConnection, destination: Destination, upload: dict[str, object]) -> Row:
    caller, collection = destination.caller, destination.collection
    # Uploads to one collection take turns here, and none slips past its deletion.
    lock = resources.select().where(resources.c.id == collection.id).with_for_update(key_share=True)
    if not (await transaction.execute(lock)).first():
        raise not_found("collection", collection.name)
    stored = _replaceable(
        destination, (await transaction.execute(destination.document.with_for_update())).first()
    )
    statement: Any
    if stored:
        statement = update(documents).where(documents.c.id == stored.id)
        if stored.revision != stored.live_revision:
            await transaction.execute(discard(caller.workspace, stored.revision))
    else:
        place = {"workspace_id": caller.workspace, "collection_id": collection.id, "path": destination.path}
        statement = insert(documents).values(id=uuid4(), title=PurePosixPath(destination.path).stem, **place)
    statement = statement.values(**upload, **destination.changes_to(stored))
    statement = statement.values(status=PENDING, progress=0, error=None, update_time=func.now())
    row: Row = (await transaction.execute(statement.returning(documents))).one()
    await audit(transaction, caller, "document.upload", f"{collection.name}/{row.path}", sha256=row.sha256)
    return row
