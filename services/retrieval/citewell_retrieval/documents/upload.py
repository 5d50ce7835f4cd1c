"""Takes in a file, and queues it as its document's next revision."""

import asyncio
import hashlib
import unicodedata
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from uuid import UUID, uuid4

from sqlalchemy import Select, delete, func, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell.files import MAX_FILE_BYTES, TOO_LARGE
from citewell_common.audit import audit_all
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, scoped
from citewell_common.resources.table import resources
from citewell_retrieval.access import audience_of, in_audience, may_read_passages
from citewell_retrieval.documents.auditing import announce_audiences, audit_documents, document_entry
from citewell_retrieval.documents.blobs import FILE, blob_key
from citewell_retrieval.documents.labels import latest_given_metadata, latest_time, plausible
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.tables import FAILED, PENDING, READY, UNQUEUED, discarded, documents

_IN_MEMORY_BYTES = 4 * 2**20


class EmptyFile(InvalidArgument):
    pass


@dataclass(frozen=True)
class Destination:
    caller: Caller
    collection: Row
    path: str
    readers: list[UUID] | None = None  # nothing keeps what the document has
    metadata: dict[str, str] | None = None  # likewise
    origin: tuple[UUID, str] | None = None  # a connector, and the version that its source has
    modified_time: datetime | None = None  # at its source, if that is known

    def changes_to(self, stored: Row | None) -> dict[str, Any]:
        changes: dict[str, Any] = {} if stored else {"owner_id": self.caller.id}
        if self.origin and (not stored or self.origin != (stored.connector_id, stored.source_version)):
            changes["connector_id"], changes["source_version"] = self.origin
        if self.metadata is not None and (not stored or self._changes_metadata_of(stored)):
            changes["metadata"] = self.metadata
        if self.readers is not None and (not stored or set(self.readers) != set(stored.readers)):
            changes["readers"] = self.readers
            if self.readers and set(self.readers).isdisjoint(self.caller.subjects):
                changes["owner_id"] = self.caller.id  # or they couldn't see what became of their upload
        return changes

    def changes_time_of(self, stored: Row) -> bool:
        return not stored.states_time and plausible(self.modified_time) not in (None, latest_time(stored))

    def _changes_metadata_of(self, stored: Row) -> bool:
        stated = stored.stated_metadata
        return bool(stated | self.metadata != stated | latest_given_metadata(stored))


@dataclass(frozen=True)
class Arrival:
    destination: Destination
    ending: str
    file: IO[bytes]
    sha256: str
    size: int
    revision: UUID = field(default_factory=uuid4)


def whole_file(destination: Destination, ending: str, content: bytes) -> Arrival:
    if not content:
        raise InvalidArgument(f"{destination.path!r} is empty")
    return Arrival(destination, ending, BytesIO(content), hashlib.sha256(content).hexdigest(), len(content))


def documents_at(caller: Caller, collection: Row, paths: Sequence[str]) -> Select[*tuple[Any, ...]]:
    rights = in_audience(caller).label("visible"), may_read_passages(caller).label("readable")
    query = scoped(documents, caller).add_columns(*rights)
    return query.where(documents.c.collection_id == collection.id, documents.c.path.in_(paths))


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
        return _replaceable(await self._database.all(_at([destination]))).get(destination.path)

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
            [row] = await self.take(
                [Arrival(destination, ending, file, sha256, size)], even_unchanged=even_unchanged
            )
            return row

    async def take(self, arrivals: Sequence[Arrival], *, even_unchanged: bool = False) -> list[Row]:
        """Files with different paths, from one caller to one collection."""
        stored = _replaceable(await self._database.all(_at([each.destination for each in arrivals])))
        rows: dict[str, Row] = {}
        for arrival in () if even_unchanged else arrivals:
            same = stored.get(arrival.destination.path)
            if same and same.sha256 == arrival.sha256 and same.status != FAILED:
                kept = await self._keep(arrival.destination, same)
                rows |= {kept.path: kept} if kept else {}
        if new := [each for each in arrivals if each.destination.path not in rows]:
            workspace, revisions = new[0].destination.caller.workspace, [each.revision for each in new]
            # If this process dies before the commit below, the blobs are still cleared away.
            await self._database.execute(discard(workspace, *revisions, after=timedelta(days=1)))
            await asyncio.gather(
                *(self._blobs.put(blob_key(workspace, each.revision, FILE), each.file) for each in new)
            )
            async with self._database.transaction() as transaction:
                await transaction.execute(delete(discarded).where(discarded.c.revision.in_(revisions)))
                rows |= {row.path: row for row in await _queue(transaction, new)}
        return [rows[each.destination.path] for each in arrivals]

    async def _keep(self, destination: Destination, stored: Row) -> Row | None:
        """Update a document whose content is the same. Return None if it has to be ingested again."""
        kept: Row | None = stored
        if destination.changes_time_of(stored):
            kept = await self.set_modified_time(destination, stored)
        if kept and destination.changes_to(kept):
            kept = await self.relabel(destination, kept)
        return kept

    async def set_modified_time(self, destination: Destination, stored: Row) -> Row | None:
        """Change only the time of a ready document. Its keyword entries follow in the background."""
        statement = (
            update(documents)
            .where(documents.c.id == stored.id, documents.c.revision == stored.revision)
            .where(documents.c.status == READY)
            .values(modified_time=destination.modified_time, index_version=0)
        )
        async with self._database.transaction() as transaction:
            return (await transaction.execute(statement.returning(documents))).first()

    async def relabel(self, destination: Destination, stored: Row) -> Row | None:
        """Changes the readers and metadata of a ready document, whose passages and edits stay."""
        changes = destination.changes_to(stored)
        if "metadata" in changes:
            changes["metadata"] = stored.stated_metadata | changes["metadata"]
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
                caller, collection = destination.caller, destination.collection.name
                await audit_documents(
                    transaction, caller, collection, "document.update", [row], fields=", ".join(changes)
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
        raise EmptyFile("the file is empty")
    file.seek(0)
    return digest.hexdigest(), size


def _at(destinations: Sequence[Destination]) -> Select[*tuple[Any, ...]]:
    return documents_at(
        destinations[0].caller, destinations[0].collection, [each.path for each in destinations]
    )


def _replaceable(stored: Sequence[Row]) -> dict[str, Row]:
    if hidden := [row.path for row in stored if not row.visible]:
        raise PermissionDenied(f"{hidden[0]!r} is taken by a document that you may not read")
    return {row.path: row for row in stored}


def _modified_time(arrival: Arrival, old: Row | None) -> datetime:
    """If the source doesn't say, content is as old as its first upload."""
    if given := plausible(arrival.destination.modified_time):
        return given
    return latest_time(old) if old and old.sha256 == arrival.sha256 else datetime.now(UTC)


async def _queue(transaction: AsyncConnection, arrivals: Sequence[Arrival]) -> list[Row]:
    caller, collection = arrivals[0].destination.caller, arrivals[0].destination.collection
    # Uploads to one collection take turns here, and none slips past its deletion.
    lock = resources.select().where(resources.c.id == collection.id).with_for_update(key_share=True)
    if not (await transaction.execute(lock)).first():
        raise not_found("collection", collection.name)
    present = _at([each.destination for each in arrivals]).order_by(documents.c.id).with_for_update()
    stored = _replaceable((await transaction.execute(present)).all())
    rows: list[Row] = []
    new = []
    for arrival in arrivals:
        path, old = arrival.destination.path, stored.get(arrival.destination.path)
        values = {
            "revision": arrival.revision,
            "ending": arrival.ending,
            "sha256": arrival.sha256,
            "size_bytes": arrival.size,
            "status": PENDING,
            "progress": 0,
            **UNQUEUED,
            "error": None,
            "modified_time": _modified_time(arrival, old),
            **arrival.destination.changes_to(old),
        }
        if not old:
            place = {"workspace_id": caller.workspace, "collection_id": collection.id, "path": path}
            new.append({"id": uuid4(), "title": PurePosixPath(path).stem, **place, **values})
            continue
        if old.live_revision and "metadata" in values:  # it must not describe the old version, which may stay
            values["waiting_metadata"] = values.pop("metadata")
        if old.live_revision:
            values["waiting_modified_time"] = values.pop("modified_time")
        if old.revision != old.live_revision:
            await transaction.execute(discard(caller.workspace, old.revision))
        replacement = (
            update(documents).where(documents.c.id == old.id).values(**values, update_time=func.now())
        )
        rows += await transaction.execute(replacement.returning(documents))
    if new:
        rows += await transaction.execute(insert(documents).returning(documents), new)
    await announce_audiences(transaction, caller.workspace, collection.name, rows)
    entries = [
        document_entry(caller, collection.name, "document.upload", row, sha256=row.sha256) for row in rows
    ]
    await audit_all(transaction, caller, entries)
    return rows
