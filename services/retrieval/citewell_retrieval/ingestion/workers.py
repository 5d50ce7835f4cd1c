"""Starts a worker for each kind of queue, so that none waits for another's slots."""

from functools import partial
from pathlib import Path

from anyio import CapacityLimiter

from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database
from citewell_common.identity import Identity
from citewell_common.row_workflows import RowWorkflows
from citewell_common.service import Service
from citewell_common.temporal import start_worker
from citewell_retrieval.data.sheets.store import Sheets
from citewell_retrieval.documents.removal import purge_discarded
from citewell_retrieval.ingestion.dispatcher import Dispatcher
from citewell_retrieval.ingestion.drafts import Drafter
from citewell_retrieval.ingestion.files import FileIngestion
from citewell_retrieval.ingestion.queues import LARGE_FILES, SMALL_FILES, FileQueue
from citewell_retrieval.ingestion.turns import TurnActivity, Work
from citewell_retrieval.ingestion.upkeep import Upkeep
from citewell_retrieval.ingestion.workflow import ProcessQueue
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.parsing.child import Limits
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search_priority import CORES
from citewell_retrieval.settings import RetrievalSettings

_PURGES_AT_ONCE = 2


async def start_ingestion(
    service: Service,
    settings: RetrievalSettings,
    *,
    database: Database,
    blobs: Blobs,
    identity: Identity,
    keywords: KeywordIndex,
    spaces: Spaces,
    sheets: Sheets,
    tokenizer: Path,
    dispatcher: Dispatcher,
) -> None:
    async def start(workflows: RowWorkflows, work: Work, slots: int) -> None:
        activities = [TurnActivity(work).take_turn]
        await start_worker(
            service, workflows.temporal, [ProcessQueue], activities, slots, workflows.task_queue
        )

    async def start_for_files(workflows: RowWorkflows, queue: FileQueue, slots: int) -> None:
        lanes = CapacityLimiter(min(slots, CORES))
        limits = Limits(settings.parse_seconds, settings.parse_memory_mb, lanes=lanes)
        its_sheets = Sheets(database, blobs, limits)
        takes_slow_files = queue is LARGE_FILES
        drafter = Drafter(database, blobs, identity, tokenizer, limits, its_sheets, takes_slow_files)
        ingestion = FileIngestion(database, keywords, spaces, drafter, queue, dispatcher.wake)
        await start(workflows, ingestion.take_turn, slots)

    service.spawn(dispatcher.send_signals())
    purge = partial(purge_discarded, database, blobs, keywords, spaces)
    await start(dispatcher.purging, purge, _PURGES_AT_ONCE)
    if slots := settings.concurrent_ingestions:
        await start_for_files(dispatcher.small_files, SMALL_FILES, slots)
        await start_for_files(dispatcher.large_files, LARGE_FILES, max(slots // 2, 1))
        upkeep = Upkeep(database, blobs, keywords, spaces, sheets, dispatcher.wake)
        await start(dispatcher.upkeep, upkeep.take_turn, slots)
