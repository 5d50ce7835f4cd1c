"""One turn at a collection's small files, or at its large ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select

from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.resources.table import resources
from citewell_retrieval.documents.removal import discard
from citewell_retrieval.ingestion.backoffs import backoff_of
from citewell_retrieval.ingestion.batch import Batch
from citewell_retrieval.ingestion.drafts import Drafter
from citewell_retrieval.ingestion.queues import FileQueue, release, release_interrupted
from citewell_retrieval.ingestion.turns import Claim, report_turn_started
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search_priority import SEARCH_PRIORITY
from citewell_retrieval.tables import documents

_LOCKED_SECONDS = 0.5  # how soon to look again at documents that are due but locked


@dataclass(frozen=True)
class FileIngestion:
    database: Database
    keywords: KeywordIndex
    spaces: Spaces
    drafter: Drafter
    queue: FileQueue
    wake: Callable[[Row], None]

    async def take_turn(self, collection_id: UUID) -> float | None:
        collection = await self.database.first(select(resources).where(resources.c.id == collection_id))
        if not collection:
            return None
        claim = Claim.of_this_turn()
        if claim.attempt > 1:
            await release_interrupted(self.database, collection, claim)
        backoff = await backoff_of(self.database, collection)
        if backoff and backoff.is_passing and backoff.seconds_left:
            pause = backoff.seconds_left
        elif claimed := await self.queue.claim_batch(self.database, collection, claim):
            await self._ingest(collection, claimed, claim, is_after_failure=bool(backoff))
            pause = 0
        else:
            pause = _LOCKED_SECONDS
        seconds = await self.queue.seconds_until_due(self.database, collection, claim)
        return None if seconds is None else max(seconds, pause)

    async def _ingest(
        self, collection: Row, claimed: Sequence[Row], claim: Claim, *, is_after_failure: bool
    ) -> None:
        batch = Batch(self.database, self.keywords, self.spaces, self.drafter, collection, claimed)
        try:
            if await batch.prepare(is_after_failure=is_after_failure):
                # While people search, a collection gets one turn at a time.
                if not SEARCH_PRIORITY.is_claimed:
                    [(remains,)] = await self.database.all(select(self.queue.has_due_work(collection, claim)))
                    await report_turn_started(work_remains=remains)
                await batch.run()
        finally:
            await self._discard_overtaken(collection, claimed)
        # After a failure the claims stay, so that the next attempt counts an interruption.
        await release(self.database, claimed)
        self.wake(collection)

    async def _discard_overtaken(self, collection: Row, claimed: Sequence[Row]) -> None:
        """Clear away what was stored for documents after they were deleted or replaced."""
        query = select(*documents.c["revision", "live_revision", "reread_revision"])
        rows = await self.database.all(query.where(documents.c.id == any_of(row.id for row in claimed)))
        if overtaken := {row.revision for row in claimed}.difference(*rows):
            await self.database.execute(discard(collection.workspace_id, *overtaken))
