"""Reads, embeds and indexes some pending documents. Doing it twice gives the same result."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from uuid import UUID, uuid5

from sqlalchemy import delete, func, insert, select, update
from temporalio import activity

from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.temporal import heartbeating
from citewell_retrieval.access import audience_of
from citewell_retrieval.documents.removal import blob_key, discard
from citewell_retrieval.embedder import Embedder
from citewell_retrieval.parsing.content import Content, Section, UnreadableFile
from citewell_retrieval.parsing.passages import read_passages
from citewell_retrieval.search.keyword import Entry, KeywordIndex
from citewell_retrieval.tables import FAILED, PENDING, READY, documents, passages

# Small files share one refresh of the keyword index, which is the slow part for them.
_BATCH_DOCUMENTS = 64
_BATCH_BYTES = 2 * 2**20


@dataclass(frozen=True)
class Ingestion:
    database: Database
    blobs: Blobs
    keywords: KeywordIndex
    embedder: Embedder
    tokenizer: Path

    @activity.defn
    async def ingest_batch(self, collection_id: str) -> int:
        with heartbeating():
            batch = await self._next_batch(UUID(collection_id))
            read = [(document, content) for document in batch if (content := await self._read(document))]
            # Entries in the index are found only once Postgres has their passages.
            await self.keywords.add([entry for pair in read for entry in _entries(*pair)])
            for document, content in read:
                await self._publish(document, content)
            return len(batch)

    async def _next_batch(self, collection_id: UUID) -> list[Row]:
        pending = select(documents).where(
            documents.c.collection_id == collection_id, documents.c.status == PENDING
        )
        rows = await self.database.all(pending.order_by(documents.c.update_time).limit(_BATCH_DOCUMENTS))
        bytes_before = accumulate((row.size_bytes for row in rows), initial=0)
        return [row for row, before in zip(rows, bytes_before, strict=False) if before < _BATCH_BYTES]

    async def _read(self, document: Row) -> Content | None:
        try:
            data = await self.blobs.get(blob_key(document.workspace_id, document.revision))
            return await read_passages(document.path, data, self.tokenizer)
        except FileNotFoundError:
            reason = "its stored copy is missing; add it again"
        except UnreadableFile as error:
            reason = str(error).replace("\0", "")[:500]
        same_upload = (
            documents.c.id == document.id,
            documents.c.revision == document.revision,
            documents.c.status == PENDING,
        )
        await self.database.execute(
            update(documents).where(*same_upload).values(status=FAILED, error=reason, update_time=func.now())
        )
        return None

    async def _publish(self, document: Row, content: Content) -> None:
        """Swaps the old passages for the new in one transaction."""
        rows = await self._passage_rows(document, content)
        async with self.database.transaction() as transaction:
            query = select(documents).where(documents.c.id == document.id)
            now = (await transaction.execute(query.with_for_update())).first()
            if now and now.live_revision == document.revision:
                return
            if not now or now.revision != document.revision:  # deleted or replaced meanwhile
                await transaction.execute(discard(document.workspace_id, document.revision))
                return
            if now.live_revision:
                await transaction.execute(discard(document.workspace_id, now.live_revision))
                await transaction.execute(delete(passages).where(passages.c.document_id == document.id))
            await transaction.execute(insert(passages), rows)
            await transaction.execute(
                update(documents)
                .where(documents.c.id == document.id)
                .values(status=READY, error=None, live_revision=document.revision, update_time=func.now())
                .values(title=content.title, passage_count=len(rows))
            )

    async def _passage_rows(self, document: Row, content: Content) -> list[dict[str, object]]:
        vectors = await self.embedder.embed(
            [f"{_context(content, each)}\n{each.text}" for each in content.sections]
        )
        return [
            {
                "id": _passage_id(document, position),
                "workspace_id": document.workspace_id,
                "collection_id": document.collection_id,
                "document_id": document.id,
                "audience": audience_of(document),
                "position": position,
                "text": passage.text,
                "headings": list(passage.headings),
                "page": passage.page,
                "embedding": vector,
            }
            for position, (passage, vector) in enumerate(zip(content.sections, vectors, strict=True))
        ]


def _entries(document: Row, content: Content) -> list[Entry]:
    return [
        Entry(
            id=_passage_id(document, position),
            collection=document.collection_id,
            revision=document.revision,
            audience=audience_of(document),
            text=f"{_context(content, passage)}\n{passage.text}",
        )
        for position, passage in enumerate(content.sections)
    ]


def _context(content: Content, passage: Section) -> str:
    """A passage often says what it is about only through its title and headings."""
    return " > ".join(dict.fromkeys([content.title, *passage.headings]))


def _passage_id(document: Row, position: int) -> UUID:
    return uuid5(document.revision, str(position))
