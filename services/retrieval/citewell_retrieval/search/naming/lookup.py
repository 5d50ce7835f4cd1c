"""Finds documents by their labels, through an index, among those that the caller may read."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from sqlalchemy import ColumnElement, Executable, Text, Uuid, bindparam, func, literal_column, select, true
from sqlalchemy.dialects.postgresql import ARRAY, array

from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import documents, passages

MOST_DOCUMENTS = 500  # a label that more documents have is no name


@dataclass(frozen=True)
class LabelledDocument:
    id: UUID
    revision: UUID
    labels: frozenset[str]


@dataclass(frozen=True)
class LabelLookup:
    database: Database
    scope: Scope

    async def documents_with(self, labels: Collection[str]) -> dict[str, set[UUID]]:
        """Return the documents that have each label, without the labels that none or too many have."""
        values = self.scope.values | {"labels": list(labels)}
        rows = await self.database.all(_by_label(self.scope.form), values)
        return {label: set(ids) for label, ids in rows if len(ids) <= MOST_DOCUMENTS}

    async def load(self, ids: Collection[UUID]) -> list[LabelledDocument]:
        rows = await self.database.all(_BY_ID, {"ids": list(ids)})
        return [LabelledDocument(row.id, row.live_revision, frozenset(row.labels)) for row in rows]

    async def documents_of(self, passage_ids: Collection[str]) -> dict[str, UUID]:
        rows = await self.database.all(_OWNERS, {"ids": list(passage_ids)})
        return {str(row.id): row.document_id for row in rows}


_IDS = any_of(bindparam("ids", type_=ARRAY(Uuid)))
_BY_ID = select(*documents.c["id", "live_revision", "labels"]).where(documents.c.id == _IDS)
_OWNERS = select(*passages.c["id", "document_id"]).where(passages.c.id == _IDS)


@cache
def _by_label(in_scope: ColumnElement[bool]) -> Executable:
    wanted = func.unnest(bindparam("labels", type_=ARRAY(Text))).table_valued("label").render_derived()
    # The OFFSET leaves the planner only the label. Given the scope, it might go through a whole collection.
    labelled = (
        select(documents.c.id, in_scope.label("in_scope"))
        .where(documents.c.labels.contains(array([wanted.c.label])))
        .correlate(wanted)
        .offset(literal_column("0"))
        .lateral()
    )
    readable = select(labelled.c.id).where(labelled.c.in_scope).limit(MOST_DOCUMENTS + 1).lateral()
    return (
        select(wanted.c.label, func.array_agg(readable.c.id))
        .join_from(wanted, readable, true())
        .group_by(wanted.c.label)
    )
