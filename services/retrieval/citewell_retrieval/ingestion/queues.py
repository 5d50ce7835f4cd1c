"""The documents table is the queue of new uploads, and of files that an older reader has read."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate, takewhile
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, and_, exists, func, select, tuple_, union, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.editing.store import lock_document
from citewell_retrieval.ingestion.backoffs import COLLECTIONS_BACKING_OFF, LONGEST_WAIT_SECONDS, storable
from citewell_retrieval.ingestion.reader_version import AWAITS_REREAD, READER_VERSION
from citewell_retrieval.ingestion.turns import Claim
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.tables import (
    FAILED,
    IS_LARGE,
    IS_OUTDATED,
    IS_QUEUED,
    IS_STALE,
    UNQUEUED,
    documents,
    sheets,
)

_BATCH_BYTES = 2**18  # of text, about 300 passages
_ALONE_AFTER_INTERRUPTIONS = 2  # then a file that crashes the service takes no other with it
_REREAD_FAILED = "it keeps the text that an older reader made, until it is retried: "

QUEUED_SINCE = select(documents.c.update_time).where(IS_QUEUED)
# Collections are read again one at a time, which leaves most turns to new uploads.
_COLLECTION_TO_REREAD = (
    select(documents.c.collection_id)
    .where(AWAITS_REREAD, ~IS_QUEUED, documents.c.collection_id.not_in(COLLECTIONS_BACKING_OFF))
    .order_by(documents.c.tried_reader_version, documents.c.collection_id)
    .limit(1)
    .correlate(None)
    .scalar_subquery()
)
# Upkeep goes first, since it writes keyword entries under the same ids as a re-read does.
_NEEDS_REREAD = (
    AWAITS_REREAD
    & ~IS_QUEUED
    & ~IS_STALE
    & ~IS_OUTDATED
    & (documents.c.collection_id == _COLLECTION_TO_REREAD)
)
_IS_DUE = documents.c.retry_time.is_(None) | (documents.c.retry_time <= func.now())


@dataclass(frozen=True, eq=False)
class FileQueue:
    holds: ColumnElement[bool]
    orders: Sequence[ColumnElement[Any]]  # turns use them in rotation
    batch_size: int

    def collections_with_work(self) -> Select[Any]:
        collections = select(documents.c.collection_id).where(self.holds)
        return select(union(collections.where(IS_QUEUED), collections.where(_NEEDS_REREAD)).subquery())

    def has_due_work(self, collection: Row, claim: Claim | None = None) -> ColumnElement[bool]:
        free = exists().where(self._free(collection, claim), _IS_DUE)
        return free.where(IS_QUEUED) | free.where(_NEEDS_REREAD)

    async def seconds_until_due(self, database: Database, collection: Row, claim: Claim) -> float | None:
        [(is_due,)] = await database.all(select(self.has_due_work(collection, claim)))
        if is_due:
            return 0
        first_retry = func.min(func.coalesce(documents.c.retry_time, func.now()))
        waiting = select(func.date_part("epoch", first_retry - func.now()))
        [(seconds,)] = await database.all(
            waiting.where(self._free(collection, claim), IS_QUEUED | _NEEDS_REREAD)
        )
        return None if seconds is None else max(float(seconds), 0)

    async def claim_batch(self, database: Database, collection: Row, claim: Claim) -> Sequence[Row]:
        """Uploads come before re-reads. Each row's `revision` is the revision to make."""
        due = select(*documents.c["id", "size_bytes", "interruptions"])
        due = due.where(self._free(collection, claim), _IS_DUE).limit(self.batch_size)
        due = due.with_for_update(skip_locked=True)
        order = self.orders[int(claim.turn_id) % len(self.orders)]
        async with database.transaction() as transaction:
            if rows := (await transaction.execute(due.where(IS_QUEUED).order_by(order))).all():
                claiming = update(documents).where(_first_batch(rows)).values(claim=str(claim))
                claimed = await transaction.execute(claiming.returning(documents))
                return sorted(claimed, key=lambda row: row.update_time)
            if rows := (await transaction.execute(due.where(_NEEDS_REREAD))).all():
                return (await transaction.execute(_claiming_rereads(_first_batch(rows), claim))).all()
        return []

    def _free(self, collection: Row, claim: Claim | None) -> ColumnElement[bool]:
        is_unclaimed: ColumnElement[bool] = documents.c.claim.is_(None)
        if claim:  # the claims of an earlier workflow have lapsed, as after a restore
            is_unclaimed |= ~documents.c.claim.startswith(claim.run_id)
        return and_(documents.c.collection_id == collection.id, self.holds, is_unclaimed)


# Small files share calls to the embedder, a refresh of the keyword index and a commit.
SMALL_FILES = FileQueue(~IS_LARGE, [documents.c.update_time], batch_size=50)
# Every other turn goes to the file that has waited longest for one, so a photo doesn't wait for the end of a
# scanned book. The others go to the oldest upload, or all files of an import would be ready only at its end.
_WAITING_SINCE = func.coalesce(documents.c.retry_time, documents.c.update_time)
LARGE_FILES = FileQueue(IS_LARGE, [documents.c.update_time, _WAITING_SINCE], batch_size=1)


def is_reread(document: Row) -> bool:
    """Say whether the document was claimed to have its live file read again."""
    return bool(document.revision == document.reread_revision)


def still_claimed(batch: Sequence[Row]) -> ColumnElement[bool]:
    """A claim ends when its document is finished, replaced or deleted."""
    return tuple_(documents.c.id, documents.c.claim).in_([(row.id, row.claim) for row in batch])


async def release(database: Database, batch: Sequence[Row], **values: object) -> None:
    await database.execute(update(documents).where(still_claimed(batch)).values(claim=None, **values))


async def release_interrupted(database: Database, collection: Row, claim: Claim) -> None:
    """Put back what earlier attempts at this turn had claimed when they died."""
    earlier_attempts = update(documents).where(
        documents.c.collection_id == collection.id, documents.c.claim.startswith(claim.turn_prefix)
    )
    await database.execute(earlier_attempts.values(claim=None, interruptions=documents.c.interruptions + 1))


async def fail(database: Database, document: Row, error: Exception) -> None:
    """Record why the document got no new text. The text that it has stays searchable."""
    if not is_reread(document):
        return await _fail_uploads(database, still_claimed([document]), error)
    async with database.transaction() as transaction:
        present = await lock_document(transaction, document.id)
        if not present or present.claim != document.claim:
            return None
        others = [each for each in present.warnings if not each.startswith(_REREAD_FAILED)]
        warnings = [*others, _REREAD_FAILED + _reason(error)]
        failed = update(documents).where(documents.c.id == document.id)
        await transaction.execute(failed.values(warnings=warnings, tried_reader_version=READER_VERSION))
        await abandon_reread(transaction, document, present)


async def fail_overdue_uploads(database: Database, collection: Row, error: Exception) -> None:
    """Fail the uploads that have waited too long for the embedder. Later ones get their full wait."""
    is_overdue = documents.c.update_time < func.now() - timedelta(seconds=LONGEST_WAIT_SECONDS)
    which = (documents.c.collection_id == collection.id) & IS_QUEUED & documents.c.claim.is_(None)
    await _fail_uploads(database, which & is_overdue, error)


async def abandon_reread(transaction: AsyncConnection, document: Row, present: Row | None) -> None:
    """Discard what a re-read has stored. `present` is the document's row now, which must be locked."""
    if present and present.live_revision == document.revision:  # another attempt has finished it
        return
    await transaction.execute(discard(document.workspace_id, document.revision))
    await transaction.execute(update(documents).where(still_claimed([document])).values(UNQUEUED))
    # Its unchanged passages keep their ids, so the re-read may have taken over their keyword entries.
    abandoned = update(documents).where(documents.c.id == document.id)
    reread_revision = func.nullif(documents.c.reread_revision, document.revision)
    await transaction.execute(abandoned.values(reread_revision=reread_revision, keywords_stale=True))


async def _fail_uploads(database: Database, which: ColumnElement[bool], error: Exception) -> None:
    await database.execute(
        update(documents).where(which).values(status=FAILED, error=_reason(error), **UNQUEUED)
    )


def _first_batch(rows: Sequence[Row]) -> ColumnElement[bool]:
    shareable = list(takewhile(lambda row: row.interruptions < _ALONE_AFTER_INTERRUPTIONS, rows))
    totals = accumulate(row.size_bytes for row in shareable)
    ids: list[UUID] = [row.id for row, total in zip(shareable, totals, strict=True) if total <= _BATCH_BYTES]
    return documents.c.id == any_of(ids or [rows[0].id])


def _claiming_rereads(which: ColumnElement[bool], claim: Claim) -> Select[*tuple[Any, ...]]:
    """A live file is read again into a revision of its own, while its document stays as it is."""
    # A later turn takes the same revision, and so finds or overwrites what an earlier one left.
    revision = func.coalesce(documents.c.reread_revision, func.gen_random_uuid())
    claiming = update(documents).where(which).values(claim=str(claim), reread_revision=revision)
    claimed = claiming.returning(documents).cte()
    return select(
        *(column for column in claimed.c if column.name != "revision"),
        claimed.c.reread_revision.label("revision"),
        (claimed.c.revision == claimed.c.live_revision).label("is_latest_upload"),
        sheets.c.folder.label("tables_folder"),
    ).outerjoin_from(claimed, sheets, sheets.c.document_id == claimed.c.id)


def _reason(error: Exception) -> str:
    stage = "indexed" if isinstance(error, InvalidArgument) else "embedded"
    return storable(str(error) if isinstance(error, UnreadableFile) else f"it could not be {stage}: {error}")
