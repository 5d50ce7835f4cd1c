"""Makes drafts the revisions that are searched."""

from collections import defaultdict
from uuid import UUID

from sqlalchemy import bindparam, delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of
from citewell_retrieval.documents.removal import discard, erase_passages
from citewell_retrieval.editing.store import LAPSED_WARNING, recording_lapsed, store_shifts
from citewell_retrieval.ingestion.drafts import Draft
from citewell_retrieval.ingestion.indexing import store_vectors
from citewell_retrieval.models.spaces import Space
from citewell_retrieval.tables import READY, documents, passages, sheets

_MAKE_LIVE = (
    update(documents)
    .where(documents.c.id == bindparam("document"))
    .values(status=READY, progress=1, error=None, update_time=func.now(), live_revision=documents.c.revision)
)


async def publish(
    transaction: AsyncConnection, collection: Row, space: Space, all_spaces: list[Space], drafts: list[Draft]
) -> None:
    """Swaps each document's old passages for the new in one step."""
    query = select(documents).where(documents.c.id == any_of(draft.document.id for draft in drafts))
    present: dict[UUID, Row | None] = defaultdict(lambda: None)
    present.update(
        {row.id: row for row in await transaction.execute(query.order_by(documents.c.id).with_for_update())}
    )
    current = []
    for draft in drafts:
        document, now = draft.document, present[draft.document.id]
        if now and now.live_revision == document.revision:
            continue
        if not now or now.revision != document.revision:  # deleted or replaced meanwhile
            await transaction.execute(discard(document.workspace_id, document.revision))
            continue
        if now.live_revision:
            await transaction.execute(discard(document.workspace_id, now.live_revision))
            await erase_passages(transaction, all_spaces, [document.id])
            await _note_lapsed_edits(transaction, now, draft)
        if draft.tables:
            await transaction.execute(draft.tables.storing())
        elif now.live_revision:  # a URL may have given a spreadsheet before
            await transaction.execute(delete(sheets).where(sheets.c.document_id == document.id))
        current.append(draft)
    if current:
        await transaction.execute(_MAKE_LIVE, [_live_values(draft, space) for draft in current])
    rows = [
        {
            "id": UUID(item.passage.id),
            "workspace_id": collection.workspace_id,
            "document_id": item.document_id,
            "position": position,
            "passage": item.passage,
            "disabled": item.passage.disabled,
            "edited": item.passage.edited,
        }
        for draft in current
        for position, item in enumerate(draft.items)
    ]
    if rows:
        await transaction.execute(insert(passages), rows)
        await store_vectors(
            transaction, collection, space, [row for draft in current for row in draft.vectors]
        )
    for draft in current:
        if draft.text.edits:
            await store_shifts(transaction, draft.document.id, draft.text)


async def _note_lapsed_edits(transaction: AsyncConnection, document: Row, draft: Draft) -> None:
    """The warning stays through later uploads, until an editor dismisses it."""
    if draft.lapsed:
        await transaction.execute(recording_lapsed(document, draft.lapsed))
    if draft.lapsed or LAPSED_WARNING in document.warnings:
        draft.warnings = list(dict.fromkeys([*draft.warnings, LAPSED_WARNING]))


def _live_values(draft: Draft, space: Space) -> dict[str, object]:
    return {
        "document": draft.document.id,
        "audience": draft.audience,
        "metadata": draft.metadata,
        "waiting_metadata": None,
        "space_id": space.id,
        "title": draft.title,
        "passage_count": len(draft.items),
        "is_picture": draft.is_picture,
        "warnings": draft.warnings,
        "edits_stale": False,
    }
