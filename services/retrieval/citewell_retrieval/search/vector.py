"""Search by meaning, in pgvector."""

from uuid import UUID

from sqlalchemy import select

from citewell_common.database.connection import Database
from citewell_retrieval.access import Scope
from citewell_retrieval.embedder import Vector
from citewell_retrieval.tables import passages

SERVER_SETTINGS = {
    "hnsw.ef_search": "100",
    "hnsw.iterative_scan": "relaxed_order",  # goes on until enough passages have passed the filter
    "plan_cache_mode": "force_custom_plan",  # a small collection is quicker, and exact, without the index
    "jit": "off",
}


async def nearest(database: Database, scope: Scope, vector: Vector, depth: int) -> dict[UUID, float]:
    distance = passages.c.embedding.cosine_distance(vector).label("distance")
    rows = await database.all(
        select(passages.c.id, distance).where(scope.passages).order_by(distance).limit(depth)
    )
    return {row.id: 1 - row.distance for row in rows}
