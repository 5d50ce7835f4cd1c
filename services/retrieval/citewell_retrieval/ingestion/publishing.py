"""Makes drafts the revisions that are searched."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy import bindparam, case, delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of
from citewell_retrieval.documents.removal import discard, erase_passages
from citewell_retrieval.editing.store import LAPSED_WARNING, recording_lapsed, store_shifts
from citewell_retrieval.ingestion.drafts import Draft
from citewell_retrieval.ingestion.indexing import store_vectors
from citewell_retrieval.ingestion.queues import abandon_reread, is_reread
from citewell_retrieval.ingestion.reader_version import READER_VERSION
from citewell_retrieval.models.spaces import Space
from citewell_retrieval.search.index_definition import INDEX_VERSION
from citewell_retrieval.search.naming.labels import labels_of
from citewell_retrieval.search.row_blocks import block_id
from citewell_retrieval.tables import (
    READY,
    UNQUEUED,
    documents,
    former_passages,
    passages,
    row_blocks,
    sheets,
)

_UPDATE = update(documents).where(documents.c.id == bindparam("document"))
_MAKE_UPLOAD_LIVE = _UPDATE.values(
    status=READY,
    progress=1,
    error=None,
    waiting_metadata=None,
    waiting_modified_time=None,
    update_time=func.now(),
    live_revision=documents.c.revision,
)
_MAKE_REREAD_LIVE = _UPDATE.values(
    live_revision=documents.c.reread_revision,
    # If the latest upload failed, it stays the one to retry.
    revision=case(
        (documents.c.revision == documents.c.live_revision, documents.c.reread_revision),
        else_=documents.c.revision,
    ),
)
# Between them, these change with every edit, upload, move and change of readers.
_FIXED_DURING_REREAD = ("reread_revision", "update_time", "audience", "metadata", "modified_time", "path")


async def publish(
    transaction: AsyncConnection, collection: Row, space: Space, all_spaces: list[Space], drafts: list[Draft]
) -> None:
    """Swap each document's old passages for the new in one step."""
    query = select(documents).where(documents.c.id == any_of(draft.document.id for draft in drafts))
    present = {
        row.id: row for row in await transaction.execute(query.order_by(documents.c.id).with_for_update())
    }
    current = []
    for draft in drafts:
        now = present.get(draft.document.id)
        if not await _confirm(transaction, draft.document, now):
            continue
        if now and now.live_revision:
            await _retire_live_revision(transaction, all_spaces, now, draft)
        if draft.tables:
            await transaction.execute(draft.tables.storing())
        current.append(draft)
    if not current:
        return
    make_live = _MAKE_REREAD_LIVE if is_reread(current[0].document) else _MAKE_UPLOAD_LIVE
    await transaction.execute(make_live, [_live_values(draft, space) for draft in current])
    await transaction.execute(insert(passages), [row for draft in current for row in _passage_rows(draft)])
    if blocks := [row for draft in current for row in _block_rows(draft)]:
        await transaction.execute(insert(row_blocks), blocks)
    await store_vectors(transaction, collection, space, [row for draft in current for row in draft.vectors])
    for draft in current:
        if draft.text.edits:
            await store_shifts(transaction, draft.document.id, draft.text)


async def _confirm(transaction: AsyncConnection, document: Row, now: Row | None) -> bool:
    """Say whether a draft is still wanted. If something has overtaken it, its revision is discarded."""
    if now and now.live_revision == document.revision:  # another attempt has published it
        return False
    if is_reread(document):
        if now and await _is_unchanged(transaction, document, now):
            return True
        await abandon_reread(transaction, document, now)
        return False
    if now and now.revision == document.revision:
        return True
    await transaction.execute(discard(document.workspace_id, document.revision))
    return False


async def _is_unchanged(transaction: AsyncConnection, document: Row, now: Row) -> bool:
    # Settling how a column is read changes only the document's tables.
    folder = await transaction.scalar(select(sheets.c.folder).where(sheets.c.document_id == document.id))
    is_same = (getattr(document, name) == getattr(now, name) for name in _FIXED_DURING_REREAD)
    return all(is_same) and folder == document.tables_folder


async def _retire_live_revision(
    transaction: AsyncConnection, all_spaces: list[Space], document: Row, draft: Draft
) -> None:
    revisions = {document.live_revision, document.reread_revision} - {None, draft.document.revision}
    await transaction.execute(discard(document.workspace_id, *revisions))
    await erase_passages(
        transaction, all_spaces, [document.id], keep_vectors_of=list(map(UUID, draft.embedded))
    )
    await _note_lapsed_edits(transaction, document, draft)
    await transaction.execute(delete(former_passages).where(former_passages.c.document_id == document.id))
    await transaction.execute(delete(row_blocks).where(row_blocks.c.document_id == document.id))
    if draft.former:
        place = {"workspace_id": document.workspace_id, "document_id": document.id}
        await transaction.execute(insert(former_passages), [place | asdict(each) for each in draft.former])
    if not draft.tables:  # a URL may have given a spreadsheet before
        await transaction.execute(delete(sheets).where(sheets.c.document_id == document.id))


async def _note_lapsed_edits(transaction: AsyncConnection, document: Row, draft: Draft) -> None:
    """The warning stays through later uploads, until an editor dismisses it."""
    if draft.lapsed:
        await transaction.execute(recording_lapsed(document, draft.lapsed))
    if draft.lapsed or LAPSED_WARNING in document.warnings:
        draft.warnings = list(dict.fromkeys([*draft.warnings, LAPSED_WARNING]))


def _live_values(draft: Draft, space: Space) -> dict[str, object]:
    searchable = [item.passage for item in draft.searchable]
    return {
        "document": draft.document.id,
        "audience": draft.audience,
        "metadata": draft.metadata,
        "stated_metadata": draft.stated_metadata,
        "modified_time": draft.modified_time,
        "states_time": draft.stated_time is not None,
        "index_version": INDEX_VERSION,
        "space_id": space.id,
        "title": draft.title,
        "labels": labels_of(draft.document.path, draft.title, draft.metadata, searchable),
        "passage_count": len(draft.items),
        "is_picture": draft.is_picture,
        "warnings": draft.warnings,
        "edits_stale": False,
        "reader_version": READER_VERSION,
        "tried_reader_version": READER_VERSION,
        "reread_revision": None,
        **UNQUEUED,
    }


def _block_rows(draft: Draft) -> list[dict[str, object]]:
    document = draft.document
    return [
        {
            "id": block_id(document.revision, position),
            "workspace_id": document.workspace_id,
            "collection_id": document.collection_id,
            "document_id": document.id,
            "position": position,
            **vars(block),
        }
        for position, block in enumerate(draft.row_blocks)
    ]


def _passage_rows(draft: Draft) -> list[dict[str, object]]:
    return [
        {
            "id": UUID(item.passage.id),
            "workspace_id": draft.document.workspace_id,
            "document_id": item.document_id,
            "position": position,
            "passage": item.passage,
            "disabled": item.passage.disabled,
            "edited": item.passage.edited,
            "prefix_as_read": draft.prefixes_as_read.get(position),
        }
        for position, item in enumerate(draft.items)
    ]
