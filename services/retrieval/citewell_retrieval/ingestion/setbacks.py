"""Holds a collection's background work back for a while when its embedder fails."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from citewell_common.database.connection import Database, Row
from citewell_retrieval.tables import setbacks

_RETRY = timedelta(seconds=15)

SET_BACK_COLLECTIONS = select(setbacks.c.collection_id).where(setbacks.c.retry_time > func.now())


async def set_back(database: Database, collection: Row, error: Exception) -> None:
    setback = {"error": str(error).replace("\0", ""), "retry_time": func.now() + _RETRY}
    statement = insert(setbacks).values(
        collection_id=collection.id, workspace_id=collection.workspace_id, **setback
    )
    await database.execute(statement.on_conflict_do_update(index_elements=["collection_id"], set_=setback))
