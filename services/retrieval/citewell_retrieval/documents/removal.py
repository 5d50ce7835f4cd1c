"""Deleting a document ends its life in Postgres at once. Its blobs and index entries follow."""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, Executable, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_retrieval.documents.blobs import PARTS, blob_key
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.tables import discarded, documents

_BATCH = 500


def discard(workspace: UUID, revision: UUID, *, after: timedelta = timedelta()) -> Executable:
    statement = insert(discarded).values(
        revision=revision, workspace_id=workspace, due_time=func.now() + after
    )
    return statement.on_conflict_do_nothing()


async def remove_documents(transaction: AsyncConnection, which: ColumnElement[bool]) -> None:
    revisions = [documents.c.revision, documents.c.live_revision]
    gone = delete(documents).where(which).returning(documents.c.workspace_id, *revisions).cte()
    both = [
        select(gone.c.workspace_id, gone.c[name]).where(gone.c[name].is_not(None))
        for name in ("revision", "live_revision")
    ]
    statement = insert(discarded).from_select(["workspace_id", "revision"], both[0].union(both[1]))
    await transaction.execute(statement.on_conflict_do_nothing().add_cte(gone))


async def purge_discarded(database: Database, blobs: Blobs, keywords: KeywordIndex) -> None:
    while rows := await database.all(
        select(discarded).where(discarded.c.due_time <= func.now()).limit(_BATCH)
    ):
        revisions: Iterable[UUID] = [row.revision for row in rows]
        for row in rows:
            for part in PARTS:
                await blobs.delete(blob_key(row.workspace_id, row.revision, part))
        await keywords.remove(revisions)
        await database.execute(delete(discarded).where(discarded.c.revision == any_of(revisions)))
