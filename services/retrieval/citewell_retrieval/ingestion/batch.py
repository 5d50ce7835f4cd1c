"""Ingests some of a collection's documents from a queue. Doing it twice gives the same result."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy import select, update

from citewell.errors import Aborted, InvalidArgument, NotFound
from citewell.v1.models_pb2 import Model
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.ingestion.drafts import Draft, Drafter
from citewell_retrieval.ingestion.indexing import VectorRow, vector_rows
from citewell_retrieval.ingestion.publishing import publish
from citewell_retrieval.ingestion.queues import Queue, still_queued
from citewell_retrieval.models.spaces import Space, Spaces
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.right_of_way import RIGHT_OF_WAY
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.tables import documents

_GROUP_DOCUMENTS = 20  # small files share calls to the embedder
_AT_ONCE = 2  # batches, and calls to the embedder, so that it isn't idle while files are read or stored
_TURN_SECONDS = 10  # after which the collection's upkeep, and other collections, get theirs
_EMBEDDED_BETWEEN_REPORTS = 256
_READING_SHARE = 0.2  # of a document's progress
_REFUSALS = InvalidArgument, ModelFailure, NotFound
# Unlike an outage, these would come again at each retry, and hold up all other documents for good.
_DEFECTS = ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ingestion:
    database: Database
    keywords: KeywordIndex
    spaces: Spaces
    drafter: Drafter
    queue: Queue

    async def run(self, collection: Row) -> int:
        """How many documents it dealt with."""
        taken: list[UUID] = []
        storing: deque[asyncio.Task[None]] = deque()
        embedding, until = asyncio.Semaphore(_AT_ONCE), time.monotonic() + _TURN_SECONDS
        async with _seen_through() as tasks:
            while time.monotonic() < until and (batch := await self.queue.next_batch(collection, taken)):
                taken += (document.id for document in batch)
                try:
                    space, embedder = await self.spaces.wanted(collection)
                except _REFUSALS as error:
                    await self.queue.fail(collection, batch, error)
                    break
                embed, groups = partial(self._embed, space, embedder, embedding), []
                for start in range(0, len(batch), _GROUP_DOCUMENTS):
                    group = batch[start : start + _GROUP_DOCUMENTS]
                    drafts = await self._draft(collection, group, space, embedder)
                    groups.append(tasks.create_task(self._those_that_pass(collection, embed, drafts)))
                    if RIGHT_OF_WAY.is_claimed:  # reading on meanwhile would take the searches' core
                        await groups[-1]
                storing.append(tasks.create_task(self._store_once_embedded(collection, space, groups)))
                while len(storing) >= (1 if RIGHT_OF_WAY.is_claimed else _AT_ONCE):
                    await storing.popleft()
        return len(taken)

    async def _draft(
        self, collection: Row, batch: Sequence[Row], space: Space, embedder: Model
    ) -> list[Draft]:
        drafts = []
        for document in batch:
            on_progress = partial(self._note_pages, document)
            try:
                drafts.append(
                    await self.drafter.draft(
                        collection, document, space, embedder, on_progress, self._index_rows
                    )
                )
            except (UnreadableFile, *_REFUSALS) as error:
                await self.queue.fail(collection, [document], error)
            except Aborted:  # it has been deleted, or another attempt has finished it
                continue
            except _DEFECTS as error:
                log.exception("the document %s could not be read", document.id)
                # Its message may quote hidden text, and every reader sees a document's errors.
                failure = UnreadableFile(f"reading it failed unexpectedly ({type(error).__name__})")
                await self.queue.fail(collection, [document], failure)
        deleted = await self._discard_deleted(collection, batch)
        return [draft for draft in drafts if draft.document.id not in deleted]

    async def _index_rows(self, draft: Draft) -> None:
        if draft.row_blocks:
            await self.keywords.add(draft.entries_for(row_blocks=draft.row_blocks))

    async def _discard_deleted(self, collection: Row, batch: Sequence[Row]) -> set[UUID]:
        """Clear away what was stored for documents after their deletion, and return their ids."""
        query = select(documents.c.id).where(documents.c.id == any_of(row.id for row in batch))
        present = {row.id for row in await self.database.all(query)}
        deleted = {row.id: row.revision for row in batch if row.id not in present}
        if deleted:
            await self.database.execute(discard(collection.workspace_id, *deleted.values()))
        return set(deleted)

    async def _embed(
        self, space: Space, embedder: Model, room: asyncio.Semaphore, drafts: list[Draft]
    ) -> None:
        items = [item for draft in drafts for item in draft.unembedded]
        rows: dict[UUID, list[VectorRow]] = {draft.document.id: [] for draft in drafts}
        for start in range(0, len(items), _EMBEDDED_BETWEEN_REPORTS):
            progress = _READING_SHARE + (1 - _READING_SHARE) * start / len(items)
            batch = [draft.document for draft in drafts]
            await self._note(batch, progress=progress, pages_read=None, page_count=None)
            async with room:
                for row in await vector_rows(
                    space, embedder, items[start : start + _EMBEDDED_BETWEEN_REPORTS]
                ):
                    rows[row["document_id"]].append(row)
        for draft in drafts:
            draft.vectors += rows[draft.document.id]

    async def _store_once_embedded(
        self, collection: Row, space: Space, groups: Sequence[Awaitable[list[Draft]]]
    ) -> None:
        drafts = [draft for group in groups for draft in await group]
        await self._those_that_pass(collection, partial(self._store, collection, space), drafts)

    async def _store(self, collection: Row, space: Space, drafts: list[Draft]) -> None:
        # Entries in the keyword index are found only once Postgres has their passages.
        await self.keywords.add(entry for draft in drafts for entry in draft.entries_for(draft.searchable))
        all_spaces = await self.spaces.of_workspace(collection.workspace_id)
        async with self.database.transaction() as transaction:
            await publish(transaction, collection, space, all_spaces, drafts)

    async def _those_that_pass(
        self, collection: Row, work: Callable[[list[Draft]], Awaitable[None]], drafts: list[Draft]
    ) -> list[Draft]:
        """The others are marked as failed."""
        try:
            if drafts:
                await work(drafts)
        except _REFUSALS as error:
            may_be_about_one = not (isinstance(error, NotFound) or getattr(error, "retryable", False))
            if may_be_about_one and len(drafts) > 1:
                return [draft for draft in drafts if await self._those_that_pass(collection, work, [draft])]
            await self.queue.fail(collection, [draft.document for draft in drafts], error)
            return []
        return drafts

    async def _note_pages(self, document: Row, pages_read: int, page_count: int) -> None:
        progress = _READING_SHARE * pages_read / max(page_count, 1)
        await self._note([document], progress=progress, pages_read=pages_read, page_count=page_count)

    async def _note(self, batch: Sequence[Row], **values: object) -> None:
        await self.database.execute(update(documents).where(still_queued(batch)).values(values))


@asynccontextmanager
async def _seen_through() -> AsyncIterator[asyncio.TaskGroup]:
    """Tasks that get to finish even if the block fails, so that a bad batch holds up none before it."""
    failure = None
    async with asyncio.TaskGroup() as tasks:
        try:
            yield tasks
        except Exception as error:  # noqa: BLE001 - raised below
            failure = error
    if failure:
        raise failure
