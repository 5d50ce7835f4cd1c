"""Who may read a document: a reader of its collection who is also among the document's own readers."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, Uuid, and_, bindparam, func, or_
from sqlalchemy.dialects.postgresql import ARRAY

from citewell.v1.roles_pb2 import PERMISSION_CONTRIBUTE
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.resources.table import may_edit
from citewell_retrieval.tables import documents


class SomeCaller:
    """Stands in for a caller in a statement that is built once."""

    id = bindparam("caller", type_=Uuid)
    workspace = bindparam("workspace", type_=Uuid)
    subjects = bindparam("subjects", type_=ARRAY(Uuid))

    @staticmethod
    def values(caller: Caller) -> dict[str, object]:
        return {"caller": caller.id, "workspace": caller.workspace, "subjects": caller.subjects}


def audience_of(workspace: UUID, owner: UUID, readers: Sequence[UUID]) -> list[UUID]:
    return [*readers, owner] if readers else [workspace]


def in_audience(caller: Caller | SomeCaller) -> ColumnElement[bool]:
    """Of the latest upload. That is enough to see the document's name and status."""
    unrestricted = func.cardinality(documents.c.readers) == 0
    return or_(unrestricted, documents.c.owner_id == caller.id, documents.c.readers.overlap(caller.subjects))


def may_read_hidden(caller: Caller, collection: Row) -> bool:
    """Hidden passages, and the files that hold them, are for those who could show them again."""
    return caller.may(PERMISSION_CONTRIBUTE) and may_edit(caller, collection)


def may_read_passages(caller: Caller | SomeCaller) -> ColumnElement[bool]:
    """While a new upload waits, its readers and those of the old one must both agree."""
    return and_(documents.c.audience.overlap(caller.subjects), in_audience(caller))
