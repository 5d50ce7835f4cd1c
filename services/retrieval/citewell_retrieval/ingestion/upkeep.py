"""Brings the indexes up to date: after an edit, a change of embedder, an upgrade or the loss of an index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, case, delete, exists, func, literal, select, tuple_, update

from citewell.errors import FailedPrecondition, NotFound
from citewell.v1.models_pb2 import Model
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.data.sheets.store import Sheets
from citewell_retrieval.documents.blobs import PICTURE, blob_key
from citewell_retrieval.editing.store import edited_text, lock_document, store_shifts
from citewell_retrieval.ingestion.indexing import Titled, keyword_entries, store_vectors, vector_rows
from citewell_retrieval.ingestion.setbacks import SET_BACK_COLLECTIONS, set_back
from citewell_retrieval.models.embedding import embed_picture
from citewell_retrieval.models.spaces import Space, Spaces
from citewell_retrieval.search.index_definition import INDEX_VERSION
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.naming.labels import labels_of
from citewell_retrieval.search.row_blocks import blocks_by_document
from citewell_retrieval.tables import IS_OUTDATED, contents, documents, passages, row_blocks, setbacks

_DOCUMENTS = 200
_KEYWORD_PASSAGES = 5000
_VECTOR_PASSAGES = 256
_PASSAGES_A_BLOCK = 15  # about as much text as a block of a large sheet's rows has


@dataclass(frozen=True)
class Upkeep:
    database: Database
    blobs: Blobs
    keywords: KeywordIndex
    spaces: Spaces
    sheets: Sheets

    async def run(self, collection: Row) -> int:
        """How many documents it dealt with."""
        done = await self._refresh_keywords(collection)
        if await self.database.first(SET_BACK_COLLECTIONS.where(setbacks.c.collection_id == collection.id)):
            return done
        try:
            return done + await self._refresh_vectors(collection)
        except (ModelFailure, NotFound) as error:
            await set_back(self.database, collection, error)
            return done

    async def _refresh_keywords(self, collection: Row) -> int:
        batch = await self._next(collection, documents.c.keywords_stale, _KEYWORD_PASSAGES)
        batch = batch or await self._next(collection, IS_OUTDATED, _KEYWORD_PASSAGES)
        for document in batch:
            if document.edits_stale:
                await self._apply_edits(document.id)
        if batch:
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
            await self.database.execute(
                update(documents)
                .where(_unchanged(batch))
                .values(keywords_stale=False, index_version=INDEX_VERSION, labels=_new_labels(batch, items))
            )
        return len(batch)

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
            await self.database.execute(
                done.values(warnings=func.array_append(documents.c.warnings, warning))
            )

    async def _refresh_vectors(self, collection: Row) -> int:
        wanted = await self.spaces.wanted_id(collection.workspace_id, collection.spec.get("embedder"))
        elsewhere = (documents.c.space_id < wanted) | (documents.c.space_id > wanted) if wanted else False
        batch = await self._next(collection, documents.c.vectors_stale | elsewhere, _VECTOR_PASSAGES)
        if not batch:
            if wanted:
                await self._tidy(collection, wanted)
            return 0
        space, embedder = await self.spaces.wanted(collection)
        if await self._embed_missing(collection, batch, space, embedder):
            others = [
                other for other in await self.spaces.of_workspace(space.workspace_id) if other.id != space.id
            ]
            async with self.database.transaction() as transaction:
                move = (
                    update(documents).where(_unchanged(batch)).values(space_id=space.id, vectors_stale=False)
                )
                moved = list(await transaction.scalars(move.returning(documents.c.id)))
                for other in others:
                    await transaction.execute(
                        delete(other.table).where(other.table.c.document_id == any_of(moved))
                    )
                await transaction.execute(delete(setbacks).where(setbacks.c.collection_id == collection.id))
        return len(batch)

    async def _embed_missing(self, collection: Row, batch: list[Row], space: Space, embedder: Model) -> bool:
        """Whether that was the last of them. A document changes space only once it has all its vectors."""
        by_id = {document.id: document for document in batch}
        has_vectors = exists().where(space.table.c.passage_id == passages.c.id)
        missing = select(passages).where(
            passages.c.document_id == any_of(by_id), ~passages.c.disabled, ~has_vectors
        )
        rows = await self.database.all(missing.limit(_VECTOR_PASSAGES + 1))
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
            lock = select(documents.c.id).where(_unchanged(batch)).order_by(documents.c.id).with_for_update()
            same = set(await transaction.scalars(lock))
            await transaction.execute(
                delete(space.table).where(space.table.c.passage_id == any_of(row.id for row in rows))
            )
            await store_vectors(
                transaction, collection, space, [row for row in vectors if row["document_id"] in same]
            )
        return len(rows) <= _VECTOR_PASSAGES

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


def _unchanged(batch: Sequence[Row]) -> ColumnElement[bool]:
    states = [(row.id, row.update_time, row.modified_time) for row in batch]
    return tuple_(documents.c.id, documents.c.update_time, documents.c.modified_time).in_(states)


async def mark_for_reindexing(database: Database, *which: ColumnElement[bool]) -> None:
    """Have keyword entries written again, and re-reads that failed tried again."""
    indexed = update(documents).where(documents.c.live_revision.is_not(None), *which)
    await database.execute(
        indexed.values(
            keywords_stale=True, tried_reader_version=documents.c.reader_version, update_time=func.now()
        )
    )
