"""Failures that pass, and how long work waits after one.

A failure that concerns one document makes that document wait. One that concerns all, as when the embedder is
away, is a row in `backoffs` and makes the collection wait. Either way, the timer is the workflow's.
"""

from datetime import timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from citewell.errors import DeadlineExceeded, Unavailable
from citewell_common.database.connection import Database, Row
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.search.keyword import IndexUnavailable
from citewell_retrieval.tables import backoffs

LONGEST_WAIT_SECONDS = 15 * 60  # for a model. Citewell's own parts are waited for until they are back.
LONGEST_DELAY_SECONDS = 30  # so that work resumes soon after an outage
_FORGOTTEN_AFTER = timedelta(minutes=5)  # a backoff that nothing has retried belongs to an earlier outage

COLLECTIONS_BACKING_OFF = select(backoffs.c.collection_id).where(backoffs.c.retry_time > func.now())


class Wait(StrEnum):
    """The values of `IngestionWait`."""

    TURN = "turn"
    LARGE_FILE_QUEUE = "large_file_queue"
    EMBEDDER = "embedder"
    CHAT_MODEL = "chat_model"
    KEYWORD_INDEX = "keyword_index"
    SERVICE = "service"


class Outage(Exception):
    def __init__(self, waiting_for: Wait, cause: Exception) -> None:
        super().__init__(storable(str(cause)))
        self.waiting_for = waiting_for
        self.retry_after = cause.retry_after if isinstance(cause, ModelFailure) else None


def as_outage(error: Exception) -> Outage | None:
    """Return None for a failure that trying again would not mend."""
    match error:
        case Outage():
            return error
        case ModelFailure(retryable=True):
            return Outage(Wait.EMBEDDER, error)
        case IndexUnavailable():
            return Outage(Wait.KEYWORD_INDEX, error)
        case Unavailable() | DeadlineExceeded():
            return Outage(Wait.SERVICE, error)
    return None


def next_delay(waited_seconds: float, retry_after: float | None) -> float:
    growing = min(max(waited_seconds / 2, 1), LONGEST_DELAY_SECONDS)
    return max(growing, min(retry_after or 0, LONGEST_WAIT_SECONDS))


def storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()[:600]


async def backoff_of(database: Database, collection: Row) -> Row | None:
    """Return the collection's row, with `seconds_left` until its next attempt and the database's `now`."""
    seconds_left = func.greatest(func.date_part("epoch", backoffs.c.retry_time - func.now()), 0)
    query = select(backoffs, seconds_left.label("seconds_left"), func.now().label("now"))
    return await database.first(query.where(backoffs.c.collection_id == collection.id))


async def back_off(database: Database, collection: Row, error: Exception) -> float:
    """Hold up the collection's work. Return for how many seconds this failure has done so already."""
    outage = as_outage(error)
    kind = {"waiting_for": outage.waiting_for if outage else Wait.EMBEDDER, "is_passing": bool(outage)}
    earlier = await backoff_of(database, collection)
    waited = timedelta()
    delay = 0.0
    if earlier and all(getattr(earlier, name) == value for name, value in kind.items()):
        delay = earlier.seconds_left  # another turn may have been told to wait longer
        if earlier.now - earlier.retry_time < _FORGOTTEN_AFTER:
            waited = earlier.now - earlier.start_time
    delay = max(delay, next_delay(waited.total_seconds(), outage.retry_after if outage else None))
    values = {
        **kind,
        "error": storable(str(error)),
        "start_time": func.now() - waited,
        "retry_time": func.now() + timedelta(seconds=delay),
    }
    row = insert(backoffs).values(collection_id=collection.id, workspace_id=collection.workspace_id, **values)
    await database.execute(row.on_conflict_do_update(index_elements=["collection_id"], set_=values))
    return waited.total_seconds()


async def end_backoff(database: Database, collection: Row, *which: ColumnElement[bool]) -> None:
    """Keep a backoff that another turn has begun meanwhile."""
    is_over = backoffs.c.retry_time <= func.now()
    await database.execute(delete(backoffs).where(backoffs.c.collection_id == collection.id, is_over, *which))
