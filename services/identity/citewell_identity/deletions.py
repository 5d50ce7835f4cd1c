"""A queue of deletions, from the services that made them to the workflow service, which clears the copies."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID, uuid5

from sqlalchemy import Executable, func
from sqlalchemy.dialects.postgresql import insert

from citewell_common.internal.v1.identity_pb2 import Record
from citewell_identity.tables import deletions

# A step that was under way may store what it had read after the deletion. Nearly all have done so by the
# first pass, and a slow query has by the second.
_PASSES = (timedelta(seconds=10), timedelta(minutes=15))


def enqueue(records: Sequence[Record]) -> Executable:
    rows = [
        {
            "id": uuid5(UUID(record.id), str(delay)),  # so that a repeated delivery adds nothing
            "workspace_id": UUID(record.workspace_id),
            "deletion": record.deletion,
            "due_time": func.now() + delay,
        }
        for record in records
        for delay in _PASSES
    ]
    return insert(deletions).values(rows).on_conflict_do_nothing()
