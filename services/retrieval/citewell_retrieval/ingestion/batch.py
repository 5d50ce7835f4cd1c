"""Reads, embeds and stores the documents that a turn has claimed. Doing it twice gives the same result."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import func, select, update

from citewell.errors import Aborted, InvalidArgument, NotFound, Unavailable
from citewell.v1.models_pb2 import Model
from citewell_common.database.connection import Database, Row
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.ingestion.backoffs import (
    LONGEST_DELAY_SECONDS,
    LONGEST_WAIT_SECONDS,
    Outage,
    Wait,
    as_outage,
    back_off,
    end_backoff,
    next_delay,
)
from citewell_retrieval.ingestion.checkpoints import Checkpoint
from citewell_retrieval.ingestion.drafts import Draft, Drafter, TurnIsOver
from citewell_retrieval.ingestion.embedding import embed_drafts
from citewell_retrieval.ingestion.publishing import publish
from citewell_retrieval.ingestion.queues import fail, fail_overdue_uploads, is_reread, release, still_claimed
from citewell_retrieval.ingestion.turns import TURN_SECONDS, deadline_for_models
from citewell_retrieval.models.embedding import embed_passages
from citewell_retrieval.models.spaces import Space, Spaces
from citewell_retrieval.parsing.content import PagesRemain, ReadingPaused, UnreadableFile
from citewell_retrieval.parsing.ocr_budget import OcrRemains
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.tables import IS_QUEUED, documents

_READING_SHARE = 0.2  # of a document's progress
_CLAIM_CHECK_SECONDS = 1
_MOST_INTERRUPTIONS = 6  # more than restarts and outages are likely to cause
_REFUSALS = UnreadableFile, InvalidArgument, ModelFailure, NotFound

Step = Callable[[list[Row]], Coroutine[Any, Any, None]]

log = logging.getLogger(__name__)


class Batch:
    _space: Space
    _embedder: Model

    def __init__(
        self,
        database: Database,
        keywords: KeywordIndex,
        spaces: Spaces,
        drafter: Drafter,
        collection: Row,
        claimed: Sequence[Row],
    ) -> None:
        self._database = database
        self._keywords = keywords
        self._spaces = spaces
        self._drafter = drafter
        self._collection = collection
        self._claimed = list(claimed)
        self._checkpoints = {row.id: Checkpoint(drafter.blobs, row) for row in claimed}
        self._drafts: dict[UUID, Draft] = {}

    async def prepare(self, *, is_after_failure: bool) -> bool:
        """Find the collection's embedder, and return whether the documents can be ingested now."""
        try:
            self._space, self._embedder = await self._spaces.wanted(self._collection)
            if is_after_failure:
                await self._probe()
                await end_backoff(self._database, self._collection)
        except Exception as error:  # noqa: BLE001 - it becomes the documents' wait or their error
            if outage := as_outage(error):
                await release(self._database, self._claimed)
                await self._hold_up_collection(outage)
                return False
            reason = _reason_in(error)
            await back_off(self._database, self._collection, reason)
            for document in self._claimed:
                if not is_reread(document):  # nobody has asked for a re-read, so it can wait
                    await fail(self._database, document, reason)
            return False
        return True

    async def run(self) -> None:
        start = time.monotonic()
        begun: list[Row] = []
        try:
            for document in self._claimed:
                if begun and time.monotonic() - start > TURN_SECONDS:
                    break
                begun.append(document)
                await self._attempt(partial(self._while_claimed, self._draft), [document])
            embed = partial(self._embed, deadline_for_models(start))
            await self._attempt(partial(self._while_claimed, embed), await self._drafted())
            drafted = await self._drafted()
            await self._attempt(self._store, [row for row in drafted if self._drafts[row.id].is_embedded])
            for document in await self._drafted():
                await self._pause(document)
        except Outage as outage:
            await self._hold_up_collection(outage)
            for document in await self._still_claimed(begun):
                await self._postpone(document, outage)

    async def _draft(self, batch: list[Row]) -> None:
        [document] = batch
        if document.interruptions >= _MOST_INTERRUPTIONS:
            raise UnreadableFile(
                f"the service stopped {document.interruptions} times while it was being read"
            )
        checkpoint = self._checkpoints[document.id]
        try:
            self._drafts[document.id] = await self._drafter.draft(
                self._collection,
                document,
                self._space,
                self._embedder,
                checkpoint,
                on_progress=partial(self._note_pages, document),
                index_rows=self._index_rows,
            )
        except PagesRemain as paused:
            checkpoint.add_pages(paused.pages)
            last_page = max(paused.pages)
            await self._note_pages(document, last_page, paused.page_count)
            next_page = last_page + 1 if last_page < paused.page_count else None
            await self._pause(document, is_slow=True, next_page=next_page)
        except OcrRemains as paused:
            checkpoint.add_ocr_results(paused.results)
            await self._pause(document, is_slow=True)
        except ReadingPaused:
            await self._pause(document, is_slow=True)
        except TurnIsOver:
            await self._pause(document)

    async def _index_rows(self, draft: Draft) -> None:
        if draft.row_blocks:
            await self._keywords.add(draft.entries_for(row_blocks=draft.row_blocks))

    async def _embed(self, deadline: float, batch: list[Row]) -> None:
        async def note_share(share: float) -> None:
            progress = _READING_SHARE + (1 - _READING_SHARE) * share
            await self._note(batch, progress=progress, pages_read=None, page_count=None)

        drafts = [self._drafts[row.id] for row in batch]
        await embed_drafts(drafts, self._space, self._embedder, deadline, note_share)

    async def _store(self, batch: list[Row]) -> None:
        drafts = [self._drafts[row.id] for row in batch]
        # Entries in the keyword index are found only once Postgres has their passages.
        await self._keywords.add(entry for draft in drafts for entry in draft.entries_for(draft.searchable))
        all_spaces = await self._spaces.of_workspace(self._collection.workspace_id)
        async with self._database.transaction() as transaction:
            await publish(transaction, self._collection, self._space, all_spaces, drafts)
        for draft in drafts:
            if draft.document.has_checkpoint:
                await draft.checkpoint.clear()

    async def _attempt(self, step: Step, batch: list[Row]) -> None:
        """Do a step for all, or else for each alone. Raises an `Outage` that concerns every document."""
        try:
            if batch:
                await step(batch)
        except Exception as error:  # noqa: BLE001 - no document may hold up the others
            outage = as_outage(error)
            if outage and await self._concerns_all(outage):
                raise outage from None
            if len(batch) > 1:
                for document in await self._still_claimed(batch):
                    await self._attempt(step, [document])
            elif outage:
                await self._postpone(batch[0], outage)
            elif isinstance(error, Aborted):  # it has been deleted, or another attempt has finished it
                await release(self._database, batch)
            else:
                await self._fail(batch[0], _reason_in(error))

    async def _while_claimed(self, step: Step, batch: list[Row]) -> None:
        """Stop the step, and any process that it has started, once its documents are deleted or replaced."""
        task = asyncio.create_task(step(batch))
        try:
            while not (await asyncio.wait([task], timeout=_CLAIM_CHECK_SECONDS))[0]:
                with suppress(Unavailable):
                    if not await self._still_claimed(batch):
                        return
            task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _concerns_all(self, outage: Outage) -> bool:
        """A server may also answer 500 to one text, again and again."""
        if outage.retry_after is not None:
            return True
        if outage.waiting_for not in (Wait.EMBEDDER, Wait.KEYWORD_INDEX):
            return False
        try:
            await self._probe()
        except Exception:  # noqa: BLE001 - the next turn's probe deals with it
            return True
        return False

    async def _probe(self) -> None:
        await self._keywords.prepare()
        await embed_passages(self._embedder, ["Is the embedder back?"])

    async def _hold_up_collection(self, outage: Outage) -> None:
        waited_seconds = await back_off(self._database, self._collection, outage)
        if outage.waiting_for == Wait.EMBEDDER and waited_seconds >= LONGEST_WAIT_SECONDS:
            await fail_overdue_uploads(self._database, self._collection, outage)

    async def _pause(self, document: Row, **values: object) -> None:
        """Put a document back in its queue, with what has been done so far."""
        if await self._checkpoints[document.id].save():
            values = {"has_checkpoint": True, "interruptions": 0, "waited_seconds": 0} | values
        await release(self._database, [document], retry_time=func.now(), waiting_for=None, **values)

    async def _postpone(self, document: Row, outage: Outage) -> None:
        has_progressed = await self._checkpoints[document.id].save()
        waited = 0 if has_progressed else document.waited_seconds
        if outage.waiting_for not in (Wait.EMBEDDER, Wait.CHAT_MODEL):
            waited = min(waited, 2 * LONGEST_DELAY_SECONDS)  # only models are given up on
        elif outage.waiting_for == Wait.EMBEDDER and waited >= LONGEST_WAIT_SECONDS:
            return await self._fail(document, outage)
        delay = next_delay(waited, outage.retry_after)
        await release(
            self._database,
            [document],
            has_checkpoint=document.has_checkpoint or has_progressed,
            retry_time=func.now() + timedelta(seconds=delay),
            waiting_for=outage.waiting_for,
            waiting_cause=str(outage),
            waited_seconds=waited + delay,
        )

    async def _fail(self, document: Row, error: Exception) -> None:
        await fail(self._database, document, error)
        if is_reread(document) and isinstance(error, ModelFailure | NotFound):
            await back_off(self._database, self._collection, error)  # the other re-reads wait for a mend

    async def _drafted(self) -> list[Row]:
        return await self._still_claimed([draft.document for draft in self._drafts.values()])

    async def _still_claimed(self, batch: list[Row]) -> list[Row]:
        ids = {row.id for row in await self._database.all(select(documents.c.id).where(still_claimed(batch)))}
        return [row for row in batch if row.id in ids]

    async def _note_pages(self, document: Row, pages_read: int, page_count: int) -> None:
        if document.progress > _READING_SHARE:  # an earlier turn has read it, and begun to embed it
            return
        progress = _READING_SHARE * pages_read / max(page_count, 1)
        await self._note([document], progress=progress, pages_read=pages_read, page_count=page_count)

    async def _note(self, batch: Sequence[Row], **values: object) -> None:
        await self._database.execute(update(documents).where(still_claimed(batch), IS_QUEUED).values(values))


def _reason_in(error: Exception) -> Exception:
    if isinstance(error, _REFUSALS):
        return error
    log.error("a document could not be ingested", exc_info=error)
    # Its message may quote hidden text, and every reader sees a document's errors.
    return UnreadableFile(f"reading it failed unexpectedly ({type(error).__name__})")
