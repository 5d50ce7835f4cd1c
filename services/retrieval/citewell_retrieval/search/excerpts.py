"""Gives hits the passages around them, without which a table or a list of rules is easily misread."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from sqlalchemy import and_, or_

from citewell.v1.search_pb2 import Hit
from citewell_common.database.connection import Database, Row
from citewell_common.internal.v1.retrieval_pb2 import Excerpt
from citewell_retrieval.search.hits import PASSAGES, as_hit
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import passages

_EXPANDED_HITS = 12  # a prompt has no room for the surroundings of more
# In passages. The table takes about half of a prompt, and the section a fifth.
_LONGEST_TABLE = 24
_LONGEST_SECTION = 8

RowsByPosition = Mapping[int, Row]


async def excerpts_of(database: Database, scope: Scope, hits: Sequence[Hit]) -> list[Excerpt]:
    best = hits[:_EXPANDED_HITS]
    nearby = await _load_nearby(database, scope, best)
    excerpts = [Excerpt(hit=hit) for hit in hits]
    for excerpt in excerpts[: len(best)]:
        rows = nearby.get(excerpt.hit.document_id, {})
        positions = _surrounding_positions(excerpt.hit, rows)
        excerpt.surroundings.extend(as_hit(rows[position], 0, scope.names) for position in positions)
    return excerpts


async def _load_nearby(database: Database, scope: Scope, hits: Sequence[Hit]) -> dict[str, dict[int, Row]]:
    """Return the passages near each hit, by document and position."""
    if not hits:
        return {}
    windows = (
        and_(
            passages.c.document_id == UUID(hit.document_id),
            passages.c.position.between(hit.position - _reach(hit), hit.position + _reach(hit)),
        )
        for hit in hits
    )
    nearby: dict[str, dict[int, Row]] = {}
    for row in await database.all(PASSAGES.where(scope.documents, or_(*windows))):
        nearby.setdefault(str(row.document_id), {})[row.position] = row
    return nearby


def _reach(hit: Hit) -> int:
    return _LONGEST_TABLE if "|" in hit.text else _LONGEST_SECTION


def _surrounding_positions(hit: Hit, rows: RowsByPosition) -> list[int]:
    """Return the rest of the hit's table and section if they are short, and else its neighbours."""
    if hit.position not in rows or rows[hit.position].passage.id != hit.passage_id:
        return []  # the document has just been replaced
    passage = rows[hit.position].passage
    in_section = {position for position, row in rows.items() if row.passage.section == passage.section}
    in_table = {position for position, row in rows.items() if row.passage.table == passage.table}

    chosen = in_section & {hit.position - 1, hit.position + 1}
    if len(in_section) <= _LONGEST_SECTION:
        chosen |= in_section
    if passage.HasField("table") and len(in_table) <= _LONGEST_TABLE:
        chosen |= in_table
    return sorted(chosen - {hit.position}, key=lambda position: (abs(position - hit.position), position))
