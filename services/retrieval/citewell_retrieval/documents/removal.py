"""Deleting a document ends its life at once. Its passages, blobs, index entries and copies follow."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, Executable, Uuid, delete, func, literal, select, tuple_, union
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.deletions import report_deleted_origins
from citewell_retrieval.documents.blobs import PARTS, blob_key, checkpoints_folder, tables_folder
from citewell_retrieval.models.spaces import Space, Spaces
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.tables import discarded, documents, passages

_BATCH = 500
_REVISIONS = ("revision", "live_revision", "reread_revision")


def discard(workspace: UUID, *revisions: UUID, after: timedelta = timedelta()) -> Executable:
    rows = [
        {"revision": each, "workspace_id": workspace, "due_time": func.now() + after} for each in revisions
    ]
    # A purge that is under way may have missed what was just stored. The new time makes it start over.
    statement = insert(discarded).values(rows)
    return statement.on_conflict_do_update(
        index_elements=["revision"], set_={"due_time": statement.excluded.due_time}
    )


async def remove_documents(transaction: AsyncConnection, which: ColumnElement[bool]) -> None:
    gone = delete(documents).where(which).returning(*documents.c["workspace_id", "id", *_REVISIONS]).cte()
    revisions = (
        select(gone.c.workspace_id, gone.c.id, gone.c[name]).where(gone.c[name].is_not(None))
        for name in _REVISIONS
    )
    statement = insert(discarded).from_select(["workspace_id", "document_id", "revision"], union(*revisions))
    discarding = statement.on_conflict_do_nothing().cte()
    by_workspace = select(gone.c.workspace_id, func.array_agg(gone.c.id)).group_by(gone.c.workspace_id)
    for workspace, ids in await transaction.execute(by_workspace.add_cte(discarding)):
        await report_deleted_origins(transaction, workspace, ids)


async def erase_passages(
    transaction: AsyncConnection,
    spaces: Sequence[Space],
    ids: Sequence[UUID],
    keep_vectors_of: Sequence[UUID] = (),
) -> None:
    """Delete these documents' passages, and their vectors but for those of some passages."""
    await transaction.execute(delete(passages).where(passages.c.document_id == any_of(ids)))
    kept = select(func.unnest(literal(list(keep_vectors_of), ARRAY(Uuid))))
    for table in (space.table for space in spaces):
        await transaction.execute(
            delete(table).where(table.c.document_id == any_of(ids), table.c.passage_id.not_in(kept))
        )


async def discard_strays(database: Database, keywords: KeywordIndex, collection: Row) -> None:
    """Entries of revisions that Postgres doesn't know, as after it was restored from a backup."""
    async for revisions in keywords.revisions(collection.id):
        for column in documents.c[_REVISIONS]:
            known = select(column).where(
                documents.c.collection_id == collection.id, column == any_of(revisions)
            )
            revisions.difference_update(row[0] for row in await database.all(known))
        if revisions:
            await keywords.remove(revisions)


async def purge_discarded(
    database: Database, blobs: Blobs, keywords: KeywordIndex, spaces: Spaces, workspace: UUID
) -> float | None:
    """Take one turn at a workspace's discarded revisions. Return 0 if there may be more."""
    due = select(discarded).where(discarded.c.workspace_id == workspace, discarded.c.due_time <= func.now())
    if not (rows := await database.all(due.limit(_BATCH))):
        return None
    if ids := [row.document_id for row in rows if row.document_id]:
        its_spaces = await spaces.of_workspace(workspace)
        async with database.transaction() as transaction:
            await erase_passages(transaction, its_spaces, ids)
    for row in rows:
        for part in PARTS:
            await blobs.delete(blob_key(workspace, row.revision, part))
        for folder in (tables_folder, checkpoints_folder):
            await blobs.delete_all(folder(workspace, row.revision))
    await keywords.remove(row.revision for row in rows)
    purged = [(row.revision, row.due_time) for row in rows]
    await database.execute(
        delete(discarded).where(tuple_(discarded.c.revision, discarded.c.due_time).in_(purged))
    )
    return 0
