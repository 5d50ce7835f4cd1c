"""Search by meaning, in pgvector."""

from typing import Any

from sqlalchemy import Float, bindparam, exists, func, literal_column, select, text

from citewell_common.database.connection import Database, Row
from citewell_retrieval.models.spaces import Space
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import documents

SERVER_SETTINGS = {
    "hnsw.ef_search": "200",
    # A scan goes on until enough passages have passed the filter.
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": "200000",
    "hnsw.scan_mem_multiplier": "16",
    "plan_cache_mode": "force_custom_plan",  # the best plan depends on how much the caller may read
    "jit": "off",
}

# Comparing this many numbers one by one is about as quick as the index, and misses nothing.
_EXACT_NUMBERS = 2000 * 384
# However long the vectors are, a filter this narrow would make the index pass over too many.
_MIN_EXACT_PASSAGES = 500


async def is_small(database: Database, scope: Scope, space: Space) -> bool:
    limit = max(_EXACT_NUMBERS // space.dimensions, _MIN_EXACT_PASSAGES)
    sizes = select(documents.c.passage_count).where(scope.documents, documents.c.space_id == space.id)
    [(count,)] = await database.all(select(func.sum(sizes.limit(limit + 1).subquery().c.passage_count)))
    return bool((count or 0) <= limit)


async def nearest(
    database: Database, scope: Scope, space: Space, vector: Any, depth: int, *, exact: bool
) -> list[Row]:
    """Best first. A passage comes once for each of its vectors that is near."""
    vectors = space.table
    wanted = bindparam("wanted", vector, vectors.c.embedding.type)
    similarity = (-vectors.c.embedding.op("<#>", return_type=Float)(wanted)).label("similarity")
    query = select(vectors.c.passage_id, vectors.c.language, similarity).limit(depth)
    allowed = select(documents.c.id).where(scope.documents, documents.c.space_id == space.id)
    if exact:
        query = query.where(vectors.c.document_id.in_(allowed)).order_by(similarity.desc())
    else:
        # With the OFFSET, the planner can't turn the filter into a join and sort the whole table.
        passes = exists(allowed.where(documents.c.id == vectors.c.document_id).offset(literal_column("0")))
        order = text(f"{space.indexed('embedding')} <#> {space.indexed('CAST(:start AS halfvec)')}")
        query = query.where(passes).order_by(
            order.bindparams(bindparam("start", vector, vectors.c.embedding.type))
        )
    return sorted(await database.all(query), key=lambda row: -row.similarity)
