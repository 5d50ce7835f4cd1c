"""Who may read a document: a reader of its collection who is also in the document's own audience."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, and_, func, or_

from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of
from citewell_retrieval.tables import documents, passages


def audience_of(document: Row) -> list[UUID]:
    return [*document.readers, document.owner_id] if document.readers else [document.workspace_id]


def in_audience(caller: Caller) -> ColumnElement[bool]:
    unrestricted = func.cardinality(documents.c.readers) == 0
    return or_(unrestricted, documents.c.owner_id == caller.id, documents.c.readers.overlap(caller.subjects))


@dataclass(frozen=True)
class Scope:
    """What one search may see."""

    caller: Caller
    collections: dict[UUID, str]  # names by id

    @property
    def passages(self) -> ColumnElement[bool]:
        return and_(
            passages.c.workspace_id == self.caller.workspace,
            passages.c.collection_id == any_of(self.collections),
            passages.c.audience.overlap(self.caller.subjects),
        )
