"""The two queues in the documents table: new uploads, and files that an older reader has read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Select,
    Uuid,
    all_,
    delete,
    exists,
    func,
    literal,
    select,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, NotFound
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.editing.store import lock_document
from citewell_retrieval.ingestion.reader_version import AWAITS_REREAD, READER_VERSION
from citewell_retrieval.ingestion.setbacks import SET_BACK_COLLECTIONS, set_back
from citewell_retrieval.models.embedding import embed_passages
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.tables import FAILED, IS_QUEUED, IS_STALE, documents, setbacks, sheets

# Small files share a refresh of the keyword index and a commit.
_BATCH_DOCUMENTS = 100
_BATCH_BYTES = 2**20
_REREAD_FAILED = "it keeps the text that an older reader made, until it is retried: "

_IS_DUE = AWAITS_REREAD & ~IS_QUEUED
# Collections are read again one at a time, which leaves the other workers to new uploads.
COLLECTION_TO_REREAD = (
    select(documents.c.collection_id)
    .where(_IS_DUE, documents.c.collection_id.not_in(SET_BACK_COLLECTIONS))
    .order_by(documents.c.tried_reader_version, documents.c.collection_id)
    .limit(1)
)


class Queue(Protocol):
    async def next_batch(self, collection: Row, taken: Sequence[UUID]) -> Sequence[Row]:
        """Return documents other than those taken. Each one's `revision` is the revision to make."""

    async def fail(self, collection: Row, batch: Sequence[Row], error: Exception) -> None:
        """Record why the documents got no new text. The text that they have stays searchable."""


@dataclass(frozen=True)
class Uploaded:
    database: Database

    async def next_batch(self, collection: Row, taken: Sequence[UUID]) -> Sequence[Row]:
        pending = _documents_of(collection, taken).where(IS_QUEUED)
        return await _first_batch(self.database, pending.order_by(documents.c.update_time))

    async def fail(self, collection: Row, batch: Sequence[Row], error: Exception) -> None:
        failed = update(documents).where(still_queued(batch))
        await self.database.execute(failed.values(status=FAILED, error=_reason(error)))


@dataclass(frozen=True)
class Outdated:
    """A document's live file is read again into a revision of its own, while the document stays as it is."""

    database: Database
    spaces: Spaces

    async def next_batch(self, collection: Row, taken: Sequence[UUID]) -> Sequence[Row]:
        if not (await self._has_turn(collection) and await self._embedder_is_back(collection)):
            return []
        batch = await _first_batch(self.database, _documents_of(collection, taken).where(_IS_DUE))
        unlocked = select(documents.c.id).where(documents.c.id == any_of(row.id for row in batch), _IS_DUE)
        # An attempt after a crash takes the same revision, and so overwrites what the first one left.
        claim = (
            update(documents)
            .where(documents.c.id.in_(unlocked.with_for_update(skip_locked=True)))
            .values(reread_revision=func.coalesce(documents.c.reread_revision, func.gen_random_uuid()))
            .returning(documents)
            .cte()
        )
        claimed = select(
            *(column for column in claim.c if column.name != "revision"),
            claim.c.reread_revision.label("revision"),
            (claim.c.revision == claim.c.live_revision).label("is_latest_upload"),
            sheets.c.folder.label("tables_folder"),
        ).outerjoin_from(claim, sheets, sheets.c.document_id == claim.c.id)
        async with self.database.transaction() as transaction:
            return (await transaction.execute(claimed)).all()

    async def fail(self, collection: Row, batch: Sequence[Row], error: Exception) -> None:
        for document in batch:
            async with self.database.transaction() as transaction:
                present = await lock_document(transaction, document.id)
                if present and present.reread_revision == document.revision:
                    others = [each for each in present.warnings if not each.startswith(_REREAD_FAILED)]
                    warnings = [*others, _REREAD_FAILED + _reason(error)]
                    failed = update(documents).where(documents.c.id == document.id)
                    await transaction.execute(
                        failed.values(warnings=warnings, tried_reader_version=READER_VERSION)
                    )
                await abandon_reread(transaction, document, present)
        if isinstance(error, ModelFailure | NotFound):
            await set_back(self.database, collection, error)

    async def _has_turn(self, collection: Row) -> bool:
        other_work = exists().where(documents.c.collection_id == collection.id, IS_QUEUED | IS_STALE)
        [(is_next, has_other_work)] = await self.database.all(
            select(COLLECTION_TO_REREAD.scalar_subquery() == collection.id, other_work)
        )
        return bool(is_next and not has_other_work)

    async def _embedder_is_back(self, collection: Row) -> bool:
        """Try an embedder that has failed on a few words, so that an outage costs only the batch at hand."""
        its_setback = setbacks.c.collection_id == collection.id
        if not await self.database.first(select(setbacks).where(its_setback)):
            return True
        try:
            _, embedder = await self.spaces.wanted(collection)
            await embed_passages(embedder, ["Is the embedder back?"])
        except (ModelFailure, NotFound) as error:
            await set_back(self.database, collection, error)
            return False
        await self.database.execute(delete(setbacks).where(its_setback))
        return True


def is_reread(document: Row) -> bool:
    """Say whether a queue gave the document to have its live file read again."""
    return bool(document.revision == document.reread_revision)


def still_queued(batch: Sequence[Row]) -> ColumnElement[bool]:
    uploads = [(row.id, row.revision) for row in batch]
    return tuple_(documents.c.id, documents.c.revision).in_(uploads) & IS_QUEUED


async def abandon_reread(transaction: AsyncConnection, document: Row, present: Row | None) -> None:
    """Discard what a re-read has stored. `present` is the document's row now, which must be locked."""
    if present and present.live_revision == document.revision:  # another attempt has finished it
        return
    await transaction.execute(discard(document.workspace_id, document.revision))
    # Its unchanged passages keep their ids, so the re-read may have taken over their keyword entries.
    abandoned = update(documents).where(documents.c.id == document.id)
    reread_revision = func.nullif(documents.c.reread_revision, document.revision)
    await transaction.execute(abandoned.values(reread_revision=reread_revision, keywords_stale=True))


def _documents_of(collection: Row, taken: Sequence[UUID]) -> Select[*tuple[Any, ...]]:
    is_new = documents.c.id != all_(literal(list(taken), ARRAY(Uuid)))
    return select(documents).where(documents.c.collection_id == collection.id, is_new)


async def _first_batch(database: Database, query: Select[*tuple[Any, ...]]) -> list[Row]:
    rows = await database.all(query.limit(_BATCH_DOCUMENTS))
    totals = accumulate(row.size_bytes for row in rows)
    return [row for row, total in zip(rows, totals, strict=True) if total <= _BATCH_BYTES] or list(rows[:1])


def _reason(error: Exception) -> str:
    stage = "indexed" if isinstance(error, InvalidArgument) else "embedded"
    text = str(error) if isinstance(error, UnreadableFile) else f"it could not be {stage}: {error}"
    return text.replace("\0", "").encode(errors="replace").decode()[:600]
