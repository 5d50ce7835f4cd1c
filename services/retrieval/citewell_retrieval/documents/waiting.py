"""Says what a pending document waits for."""

from datetime import UTC, datetime

from citewell.codec import enum_value
from citewell.v1.documents_pb2 import Document, IngestionWait
from citewell_common.database.connection import Row
from citewell_retrieval.ingestion.backoffs import Wait
from citewell_retrieval.tables import LARGE_BYTES, PENDING, READY


def wait_of(document: Row, backoff: Row | None) -> Document:
    """Return a message with only `waiting_for` and `waiting_cause`. `backoff` is that of its collection."""
    if document.status == READY and (document.vectors_stale or document.keywords_stale):
        if backoff and (document.vectors_stale or backoff.waiting_for != Wait.EMBEDDER):
            return _waiting(backoff.waiting_for, backoff.error)
        return _waiting(Wait.TURN)
    if document.status != PENDING:
        return Document()
    if backoff and backoff.is_passing:
        return _waiting(backoff.waiting_for, backoff.error)
    if document.claim:
        return Document()
    if document.waiting_for and document.retry_time > datetime.now(UTC):
        return _waiting(document.waiting_for, document.waiting_cause)
    is_large = document.is_slow or document.size_bytes > LARGE_BYTES
    return _waiting(Wait.LARGE_FILE_QUEUE if is_large else Wait.TURN)


def _waiting(waiting_for: str, cause: str | None = None) -> Document:
    return Document(waiting_for=enum_value(IngestionWait, waiting_for), waiting_cause=cause)
