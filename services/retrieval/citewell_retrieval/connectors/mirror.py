"""Makes a connector's documents the same as a listing of its source."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field, replace
from datetime import UTC
from fnmatch import fnmatchcase
from functools import partial
from uuid import UUID

import httpx2
from sqlalchemy import func, select, update

from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell.files import MAX_FILE_BYTES, TOO_LARGE
from citewell.v1.connectors_pb2 import Connector, Sync
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.text import cut, printable
from citewell_retrieval.connectors.closing import Closer
from citewell_retrieval.connectors.coverage import Coverage, Fate
from citewell_retrieval.connectors.moving import MoveDetector, move_documents
from citewell_retrieval.connectors.problems import MOST_SHOWN
from citewell_retrieval.connectors.protocol import Copy, Item, SourceError, misread
from citewell_retrieval.connectors.readers import Readers
from citewell_retrieval.documents.auditing import announce_audiences, audit_documents
from citewell_retrieval.documents.blobs import FILE, blob_key
from citewell_retrieval.documents.fetching import tidy_path
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.documents.upload import Destination, EmptyFile, Uploads
from citewell_retrieval.parsing.formats import can_read, ending_of
from citewell_retrieval.tables import FAILED, PASSAGES_WITH_DOCUMENTS, documents, passages, syncs

_AT_ONCE = 4
_OUTAGES_IN_A_ROW = 20  # then the source is away, and not just some of its items
_REMOVED_AT_ONCE = 500
_KNOWN = documents.c[
    "id",
    "path",
    "source_id",
    "source_version",
    "owner_id",
    "readers",
    "readers_before_closing",
    "status",
    "revision",
    "ending",
    "update_time",
    "metadata",
    "modified_time",
    "waiting_modified_time",
    "states_time",
]
_EDITS_LOST = (
    "it is gone from the source, and its hidden and edited passages with it; "
    "if it was renamed, make those edits again"
)


@dataclass
class Mirror:
    database: Database
    blobs: Blobs
    uploads: Uploads
    on_queued: Callable[[], None]
    connector_id: UUID
    connector: Connector
    folder: Destination
    readers: Readers
    closer: Closer
    sync: Sync
    secret: str
    http: httpx2.AsyncClient
    cleanup: AsyncExitStack
    _known: dict[str, Row] = field(default_factory=dict)
    _edited: set[UUID] = field(default_factory=set)
    _detector: MoveDetector = field(init=False)
    _listed: set[str] = field(default_factory=set)
    _waiting: dict[str, Item] = field(default_factory=dict)  # until the listing shows what has moved
    _moved: set[str] = field(default_factory=set)
    _old_waypoints: set[str] = field(default_factory=set)
    _waypoints: set[str] = field(default_factory=set)
    _coverage: Coverage = field(default_factory=Coverage)
    _gap: SourceError | None = None
    _outages: int = 0

    async def follow(self, listing: AsyncGenerator[Item, None]) -> None:
        await self._load_documents()
        own_sync = syncs.c.id == self.connector_id
        [stored] = await self.database.all(select(syncs.c.waypoints).where(own_sync))
        self._old_waypoints = set(stored.waypoints)
        turn = asyncio.Lock()

        async def next_item() -> Item | None:
            async with turn:
                return await anext(listing, None)

        async def work() -> None:
            while item := await next_item():
                await self._consider(item)

        async with aclosing(listing):
            failure = await _in_parallel(work)
        waypoints = self._waypoints | self._old_waypoints if failure or self._gap else self._waypoints
        await self.database.execute(update(syncs).where(own_sync).values(waypoints=sorted(waypoints)))
        self._coverage.report(self.folder.path, _fate_after(failure) if failure else Fate.REMOVE)
        later_failure = await self._take_waiting(is_listing_whole=not failure)
        failure = failure or later_failure
        self.sync.unmapped.extend(map(printable, sorted(self.readers.unmapped)[:MOST_SHOWN]))
        await self._settle_unlisted()
        if failure:
            raise failure
        if self._gap:
            raise SourceError(f"a part could not be listed, so nothing was removed from it: {self._gap}")

    async def _load_documents(self) -> None:
        its_own = documents.c.connector_id == self.connector_id
        self._known = {row.path: row for row in await self.database.all(select(*_KNOWN).where(its_own))}
        edited = select(documents.c.id).select_from(PASSAGES_WITH_DOCUMENTS).distinct()
        rows = await self.database.all(edited.where(its_own, passages.c.disabled | passages.c.edited))
        self._edited = {row.id for row in rows}
        self._detector = MoveDetector(self._known.values(), self._edited)

    async def _take_waiting(self, *, is_listing_whole: bool) -> BaseException | None:
        """Move the documents of renamed items, and then take the items that waited for that."""
        await self._move()
        # After a broken listing, an item with no id can't be told from a copy, so the next sync takes it.
        due = [
            (place, item)
            for place, item in self._waiting.items()
            if is_listing_whole or item.id or place in self._moved
        ]

        async def work() -> None:
            while due:
                await self._try_taking(*due.pop())

        return await _in_parallel(work)

    async def _move(self) -> None:
        occupied = select(documents.c.path).where(
            documents.c.collection_id == self.folder.collection.id,
            documents.c.connector_id.is_distinct_from(self.connector_id),
            documents.c.path.startswith(f"{self.folder.path}/", autoescape=True),
        )
        foreign = {row.path for row in await self.database.all(occupied)}
        moves = self._detector.moves(
            {place: item for place, item in self._waiting.items() if place not in foreign},
            unmatched=self._known.keys() - (self._listed - self._waiting.keys()),
            gone={row.path for row in self._unlisted()[Fate.REMOVE]},
        )
        if not moves:
            return
        for row in moves.values():
            del self._known[row.path]
        await self._remove([self._known.pop(place) for place in moves if place in self._known])
        async with self.database.transaction() as transaction:
            rows = await move_documents(transaction, self.folder, moves, self._waiting)
        self._known |= {row.path: row for row in rows}
        self._moved = {row.path for row in rows}

    async def _settle_unlisted(self) -> None:
        """Close or remove the documents that the listing did not give."""
        unlisted = self._unlisted()
        await self._close(unlisted[Fate.CLOSE])
        await self._remove(unlisted[Fate.REMOVE])
        if self.sync.added or self._waiting or self._gap:  # then one of them may live on elsewhere
            for row in unlisted[Fate.REMOVE]:
                if row.id in self._edited:
                    self.warn(row.path.partition("/")[2], _EDITS_LOST)

    def _unlisted(self) -> dict[Fate, list[Row]]:
        unlisted: dict[Fate, list[Row]] = {fate: [] for fate in Fate}
        for place, row in self._known.items():
            if place not in self._listed:
                is_excluded = self.excludes(place.removeprefix(f"{self.folder.path}/"))
                unlisted[Fate.REMOVE if is_excluded else self._coverage.fate_of(place)].append(row)
        return unlisted

    def wants(self, path: str) -> bool:
        return _fits(path, self.connector.include or ["*"]) and not self.excludes(path)

    def excludes(self, path: str) -> bool:
        return _fits(path, self.connector.exclude)

    def has_copies(self) -> bool:
        return bool(self._known)

    def copy_of(self, path: str) -> Copy | None:
        if not (row := self._known.get(self._place_of(path))):
            return None
        content = partial(self.blobs.stream, blob_key(self.folder.caller.workspace, row.revision, FILE))
        is_fresh = row.update_time >= self.sync.start_time.ToDatetime(UTC)
        return Copy(row.source_version, row.ending, content, row.metadata.get("url", ""), is_fresh)

    def passed_through(self, path: str) -> None:
        self._waypoints.add(self._place_of(path))

    def has_read(self, path: str) -> bool:
        return (place := self._place_of(path)) in self._known or place in self._old_waypoints

    def listed_whole(self, part: str) -> None:
        self._coverage.report(self._place_of(part), Fate.REMOVE)

    def missed(self, path: str, error: SourceError, *, part: str | None = None) -> None:
        self._coverage.report(self._place_of(path if part is None else part), _fate_after(error))
        self._gap = self._gap or error
        self._note(path, error)

    def warn(self, path: str, message: str) -> None:
        if len(self.sync.problems) < MOST_SHOWN:
            self.sync.problems.add(path=printable(path), message=cut(printable(message), 600))

    def absent(self, path: str) -> None:
        self._coverage.report_absent(self._place_of(path))

    async def _consider(self, item: Item) -> None:
        place = self._place_of(item.path)
        if not self.wants(item.path):
            return None
        if item.size == 0 or not can_read(_ending_of(item)):
            self.absent(item.path)
            self.sync.skipped += 1
            return None
        if place in self._listed:
            return self.warn(item.path, "another item has the same path")
        self._listed.add(place)
        if self._detector.must_wait(place, item):
            self._waiting[place] = item
            return None
        return await self._try_taking(place, item)

    async def _try_taking(self, place: str, item: Item) -> None:
        try:
            await self._take(item, replace(self.folder, path=place))
            self._outages = 0
        except EmptyFile:
            self._listed.remove(place)
            self.absent(item.path)
            self.sync.skipped += 1
        except (InvalidArgument, OutOfRange, PermissionDenied, SourceError) as error:
            if _fate_after(error) == Fate.CLOSE and place in self._known:
                await self._close([self._known[place]])
            self._note(item.path, error)

    async def _take(self, item: Item, destination: Destination) -> None:
        """Readers come first, so that they change even if the content can't be had."""
        known = self._known.get(destination.path)
        if not known and await self.uploads.stored(destination):
            raise SourceError(
                "the collection has a document at this path that the connector didn't bring", 409
            )
        is_current = bool(
            known and item.version and known.source_version == item.version and known.status != FAILED
        )
        readers = await self._readers_for(item, known)
        destination = replace(destination, readers=readers, modified_time=item.modified_time)
        if known and is_current and destination.changes_time_of(known):
            await self.uploads.set_modified_time(destination, known)
        is_changed = False
        if known and destination.readers is not None:
            is_changed = set(known.readers) != set(destination.readers)
        if is_changed and is_current:
            is_current = await self._relabel(destination)
        elif is_changed:
            await self._narrow(destination)
        if not is_current:
            if (item.size or 0) > MAX_FILE_BYTES:
                raise OutOfRange(TOO_LARGE)
            metadata = {"connector": self.connector.name, **({"url": item.url} if item.url else {})}
            destination = replace(destination, metadata=metadata, origin=(self.connector_id, item.version))
            with misread():
                # A file's title and format can follow from its name, so a moved one is read again.
                row = await self.uploads.receive(
                    destination,
                    _ending_of(item),
                    item.content(),
                    even_unchanged=destination.path in self._moved,
                )
            self.on_queued()
            is_changed |= bool(known and row.revision != known.revision)
        if item.grantees or item.id or (known and known.readers_before_closing is not None):
            await self._confirm(destination, item)
        if not known:
            self.sync.added += 1
        elif is_changed:
            self.sync.updated += 1

    async def _readers_for(self, item: Item, known: Row | None) -> list[UUID] | None:
        """Return the readers that the item is to have, or None if it keeps those that it has."""
        if not item.grantees:
            return self.closer.readers_to_restore(known) if known else None
        try:
            with misread():
                grantees = await item.grantees()
        except SourceError as error:
            await self._close([known] if known else [])
            raise SourceError(
                f"it is closed, since its permissions could not be read: {error}", error.status
            ) from None
        return await self.readers.of(grantees)

    async def _confirm(self, destination: Destination, item: Item) -> None:
        """Record that the document is in step with its source, and no longer closed."""
        its_row = documents.c.collection_id == destination.collection.id, documents.c.path == destination.path
        confirmed = {
            "readers_before_closing": None,
            "readers_sync_time": func.now() if item.grantees else None,
            "source_id": item.id or None,
        }
        await self.database.execute(update(documents).where(*its_row).values(confirmed))

    async def _close(self, rows: list[Row]) -> None:
        if rows:
            count = await self.closer.close(documents.c.id == any_of(row.id for row in rows))
            self.sync.closed += count
            self.on_queued()

    async def _relabel(self, destination: Destination) -> bool:
        """Whether that is all it takes. One that isn't ready is only narrowed, until it is taken anew."""
        stored = await self.uploads.stored(destination)
        if not stored or await self.uploads.relabel(destination, stored):
            self.on_queued()
            return bool(stored)
        await self._narrow(destination)
        return False

    async def _narrow(self, destination: Destination) -> None:
        """The older text stays closed to new readers, since it may hold what was taken out for them."""
        known, new = self._known[destination.path], destination.readers or []
        old, everyone = known.readers, self.folder.caller.workspace
        both = old if everyone in new else new if everyone in old else [each for each in new if each in old]
        owner = self.folder.caller
        narrowing = (
            update(documents)
            .where(documents.c.id == known.id)
            .values(readers=both or [owner.id], source_version="")
        )
        async with self.database.transaction() as transaction:
            rows = (await transaction.execute(narrowing.returning(documents))).all()
            await announce_audiences(transaction, owner.workspace, destination.collection.name, rows)

    async def _remove(self, rows: list[Row]) -> None:
        owner, collection = self.folder.caller, self.folder.collection.name
        for start in range(0, len(rows), _REMOVED_AT_ONCE):
            some = rows[start : start + _REMOVED_AT_ONCE]
            async with self.database.transaction() as transaction:
                await remove_documents(transaction, documents.c.id == any_of(row.id for row in some))
                await audit_documents(transaction, owner, collection, "document.delete", some)
            self.sync.removed += len(some)

    def _note(self, path: str, error: Exception) -> None:
        self.warn(path, str(error))
        self._outages += isinstance(error, SourceError) and not error.status
        if self._outages >= _OUTAGES_IN_A_ROW:
            raise SourceError(f"{_OUTAGES_IN_A_ROW} items in a row failed, the last because {error}")

    def _place_of(self, path: str) -> str:
        return tidy_path(f"{self.folder.path}/{path}")


async def _in_parallel(work: Callable[[], Awaitable[None]]) -> BaseException | None:
    """Run several workers to their end, and return the first failure."""
    outcomes = await asyncio.gather(*(work() for _ in range(_AT_ONCE)), return_exceptions=True)
    return next(filter(None, outcomes), None)


def _ending_of(item: Item) -> str:
    return ending_of(item.path) if item.ending is None else item.ending


def _fate_after(error: BaseException) -> Fate:
    return Fate.CLOSE if isinstance(error, SourceError) and error.closes else Fate.KEEP


def _fits(path: str, patterns: Sequence[str]) -> bool:
    """A folder stands for all that is in it."""
    plain = (pattern.strip().strip("/").casefold() for pattern in patterns)
    return any(
        fnmatchcase(path.casefold(), whole) for pattern in plain for whole in (pattern, f"{pattern}/*")
    )
