"""Brings the indexes up to date: after an edit, a change of embedder, an upgrade or the loss of an index."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, case, delete, exists, func, literal, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import DeadlineExceeded, FailedPrecondition, NotFound, Unavailable
from citewell.v1.models_pb2 import Model
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.models.failures import ModelFailure
from citewell_common.resources.table import resources
from citewell_retrieval.data.sheets.store import Sheets
from citewell_retrieval.documents.blobs import PICTURE, blob_key
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.editing.store import edited_text, lock_document, store_shifts
from citewell_retrieval.ingestion.backoffs import Wait, back_off, backoff_of, end_backoff
from citewell_retrieval.ingestion.indexing import Titled, keyword_entries, store_vectors, vector_rows
from citewell_retrieval.models.embedding import batch_size, embed_picture
from citewell_retrieval.models.spaces import Space, Spaces
from citewell_retrieval.search.index_definition import INDEX_VERSION
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.naming.labels import labels_of
from citewell_retrieval.search.row_blocks import blocks_by_document
from citewell_retrieval.tables import IS_OUTDATED, backoffs, contents, documents, passages, row_blocks

_DOCUMENTS = 200
_KEYWORD_PASSAGES = 5000
_VECTOR_PASSAGES = 256
_PASSAGES_A_BLOCK = 15  # about as much text as a block of a large sheet's rows has
_OUTSIDE_FAILURES = ModelFailure, NotFound, Unavailable, DeadlineExceeded
# A document that differs in none of these has the same entries and vectors as when its turn began.
_STATE = ("update_time", "modified_time", "audience", "live_revision", "reread_revision")

Step = Callable[[list[Row]], Awaitable[None]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upkeep:
    database: Database
    blobs: Blobs
    keywords: KeywordIndex
    spaces: Spaces
    sheets: Sheets
    wake: Callable[[Row], None]

    async def take_turn(self, collection_id: UUID) -> float | None:
        collection = await self.database.first(select(resources).where(resources.c.id == collection_id))
        if not collection:
            return None
        has_written = False
        try:
            has_written = await self._refresh_keywords(collection)
            seconds_until_due = await self._refresh_vectors(collection)
        except _OUTSIDE_FAILURES as error:
            await back_off(self.database, collection, error)
            backoff = await backoff_of(self.database, collection)
            seconds_until_due = backoff.seconds_left if backoff else 0
        if has_written or seconds_until_due == 0:
            self.wake(collection)  # re-reads wait for upkeep
            return 0
        return seconds_until_due

    async def _refresh_keywords(self, collection: Row) -> bool:
        batch = await self._next(collection, documents.c.keywords_stale, _KEYWORD_PASSAGES)
        batch = batch or await self._next(collection, IS_OUTDATED, _KEYWORD_PASSAGES)
        if batch:
            await self._each_or_warn(batch, self._write_entries, self._mark_indexed, "its words")
            await end_backoff(self.database, collection, backoffs.c.waiting_for != Wait.EMBEDDER)
        return bool(batch)

    async def _each_or_warn(self, batch: list[Row], work: Step, give_up: Step, what: str) -> None:
        """A document that fails in a way of its own gets a warning, so that it holds up no other."""
        try:
            await work(batch)
        except _OUTSIDE_FAILURES:
            raise
        except Exception as error:
            if len(batch) > 1:
                for document in batch:
                    await self._each_or_warn([document], work, give_up, what)
                return
            log.exception("the document %s could not be indexed", batch[0].id)
            await self._warn(batch[0].id, f"{what} could not be indexed ({type(error).__name__}); retry it")
            await give_up(batch)

    async def _warn(self, document_id: UUID, warning: str, **values: object) -> None:
        warnings = func.array_append(func.array_remove(documents.c.warnings, warning), warning)
        warned = update(documents).where(documents.c.id == document_id)
        await self.database.execute(warned.values(warnings=warnings, **values))

    async def _write_entries(self, batch: list[Row]) -> None:
        for document in batch:
            if document.edits_stale:
                await self._apply_edits(document.id)
        query = select(passages).where(passages.c.document_id == any_of(row.id for row in batch))
        rows = await self.database.all(query.order_by(passages.c.position))
        items: dict[UUID, list[Titled]] = {document.id: [] for document in batch}
        titles = {document.id: document.title for document in batch}
        for row in (row for row in rows if not row.disabled):
            items[row.document_id].append(Titled(row.passage, row.document_id, titles[row.document_id]))
        blocks = await blocks_by_document(self.database, list(items))
        await self.keywords.add(
            (
                entry
                for each in batch
                for entry in keyword_entries(
                    each,
                    each.live_revision,
                    each.audience,
                    each.metadata,
                    each.modified_time,
                    items[each.id],
                    blocks[each.id],
                )
            ),
            without=[row.id for row in rows if row.disabled],
        )
        await self._mark_indexed(batch, labels=_new_labels(batch, items))

    async def _mark_indexed(self, batch: list[Row], **values: object) -> None:
        async with self.database.transaction() as transaction:
            indexed = update(documents).where(
                documents.c.id == any_of(await _lock_unchanged(transaction, batch))
            )
            await transaction.execute(
                indexed.values(keywords_stale=False, index_version=INDEX_VERSION, **values)
            )
            # A revision that was retired meanwhile may have been purged before these entries came.
            present = select(documents.c.live_revision).where(
                documents.c.id == any_of(row.id for row in batch)
            )
            if retired := {row.live_revision for row in batch} - set(await transaction.scalars(present)):
                await transaction.execute(discard(batch[0].workspace_id, *retired))
                replaced = documents.c.id == any_of(row.id for row in batch if row.live_revision in retired)
                await transaction.execute(update(documents).where(replaced).values(keywords_stale=True))

    async def _apply_edits(self, document_id: UUID) -> None:
        """Make a document's tables and its passages' places follow the edits that 0.1.0 stored."""
        done = update(documents).where(documents.c.id == document_id).values(edits_stale=False)
        try:
            async with self.sheets.transaction() as (transaction, rebuild):
                if document := await lock_document(transaction, document_id):
                    text = await edited_text(transaction, self.blobs, document)
                    await store_shifts(transaction, document_id, text)
                    await rebuild(document, text)
                    await transaction.execute(done)
        except (FailedPrecondition, FileNotFoundError):
            # One unreadable file must not hold up its collection.
            warning = "its edits could not be applied to its tables; add it again"
            await self._warn(document_id, warning, edits_stale=False)

    async def _refresh_vectors(self, collection: Row) -> float | None:
        """Return the seconds until more is due, if anything is."""
        wanted = await self.spaces.wanted_id(collection.workspace_id, collection.spec.get("embedder"))
        elsewhere = (documents.c.space_id < wanted) | (documents.c.space_id > wanted) if wanted else False
        batch = await self._next(collection, documents.c.vectors_stale | elsewhere, _VECTOR_PASSAGES)
        if not batch:
            if wanted:
                await self._tidy(collection, wanted)
            return None
        backoff = await backoff_of(self.database, collection)
        if backoff and backoff.seconds_left:
            return float(backoff.seconds_left)
        space, embedder = await self.spaces.wanted(collection)
        embed = partial(self._embed_missing, collection, space, embedder)
        await self._each_or_warn(batch, embed, partial(self._move, space), "its meaning")
        await end_backoff(self.database, collection)
        return 0

    async def _embed_missing(self, collection: Row, space: Space, embedder: Model, batch: list[Row]) -> None:
        """A document changes space only once it has all its vectors, which may take several turns."""
        has_vectors = exists().where(space.table.c.passage_id == passages.c.id)
        missing = select(passages).where(
            passages.c.document_id == any_of(row.id for row in batch), ~passages.c.disabled, ~has_vectors
        )
        rows = await self.database.all(missing.limit(_VECTOR_PASSAGES + 1))
        size = batch_size(embedder)
        for start in range(0, len(rows), size):  # so that a rate limit undoes nothing
            await self._embed(collection, space, embedder, batch, rows[start : start + size])
        if len(rows) <= _VECTOR_PASSAGES:
            await self._move(space, batch)

    async def _embed(
        self, collection: Row, space: Space, embedder: Model, batch: list[Row], rows: Sequence[Row]
    ) -> None:
        by_id = {document.id: document for document in batch}
        items = [Titled(row.passage, row.document_id, by_id[row.document_id].title) for row in rows]
        vectors = await vector_rows(space, embedder, items)
        for row, item in zip(rows, items, strict=True):
            document = by_id[row.document_id]
            if embedder.takes_images and document.is_picture and not row.position:
                picture = await self.blobs.get(
                    blob_key(document.workspace_id, document.live_revision, PICTURE)
                )
                vectors += map(
                    item.vector_row, space.checked(await embed_picture(embedder, picture, urgent=False))
                )
        async with self.database.transaction() as transaction:
            # A document that changed meanwhile is still stale, and comes round again.
            same = await _lock_unchanged(transaction, batch)
            replaced = any_of(row.id for row in rows if row.document_id in same)
            await transaction.execute(delete(space.table).where(space.table.c.passage_id == replaced))
            await store_vectors(
                transaction, collection, space, [row for row in vectors if row["document_id"] in same]
            )

    async def _move(self, space: Space, batch: list[Row]) -> None:
        others = [each for each in await self.spaces.of_workspace(space.workspace_id) if each.id != space.id]
        async with self.database.transaction() as transaction:
            same = await _lock_unchanged(transaction, batch)
            moved = update(documents).where(documents.c.id == any_of(same))
            await transaction.execute(moved.values(space_id=space.id, vectors_stale=False))
            for table in (other.table for other in others):
                await transaction.execute(delete(table).where(table.c.document_id == any_of(same)))

    async def _tidy(self, collection: Row, wanted: UUID) -> None:
        in_use = exists().where(
            documents.c.collection_id == collection.id, documents.c.space_id == contents.c.space_id
        )
        emptied = contents.c.collection_id == collection.id, contents.c.space_id != wanted, ~in_use
        await self.database.execute(delete(contents).where(*emptied))

    async def _next(self, collection: Row, which: Any, passage_count: int) -> list[Row]:
        block_count = select(func.count()).where(row_blocks.c.document_id == documents.c.id).scalar_subquery()
        query = select(documents, block_count.label("block_count"))
        query = query.where(documents.c.collection_id == collection.id, which)
        rows = await self.database.all(query.limit(_DOCUMENTS))
        totals = accumulate(row.passage_count + _PASSAGES_A_BLOCK * row.block_count for row in rows)
        return [row for row, total in zip(rows, totals, strict=True) if total <= passage_count] or list(
            rows[:1]
        )


def _new_labels(batch: Sequence[Row], items: Mapping[UUID, Sequence[Titled]]) -> ColumnElement[list[str]]:
    """Return an expression that gives each document its own."""
    by_id = {}
    for document in batch:
        searchable = [item.passage for item in items[document.id]]
        labels = labels_of(document.path, document.title, document.metadata, searchable)
        by_id[document.id] = literal(labels, documents.c.labels.type)
    return case(by_id, value=documents.c.id)


async def _lock_unchanged(transaction: AsyncConnection, batch: Sequence[Row]) -> set[UUID]:
    before = {row.id: [getattr(row, name) for name in _STATE] for row in batch}
    query = select(*documents.c["id", *_STATE]).where(documents.c.id == any_of(before))
    rows = await transaction.execute(query.order_by(documents.c.id).with_for_update())
    return {document_id for document_id, *state in rows if state == before[document_id]}


async def mark_for_reindexing(database: Database, *which: ColumnElement[bool]) -> None:
    """Have keyword entries written again, and re-reads that failed tried again."""
    indexed = update(documents).where(documents.c.live_revision.is_not(None), *which)
    await database.execute(
        indexed.values(
            keywords_stale=True, tried_reader_version=documents.c.reader_version, update_time=func.now()
        )
    )
