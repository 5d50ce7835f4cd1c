"""Marks a row that a job can't handle, so that the job goes on with the others.

The row itself stays where it is. `citewell doctor` lists the marks, and removes them for a retry.
"""

import logging
from typing import Any

from sqlalchemy import Column, ColumnElement, MetaData, Table, Text, exists
from sqlalchemy.dialects.postgresql import insert

from citewell.errors import CitewellError, DeadlineExceeded, PermissionDenied, Unauthenticated, Unavailable
from citewell_common.database.connection import Database
from citewell_common.database.tables import required, timestamp
from citewell_common.text import cut, printable

# These say nothing about a row. The last two mean that the service's key is wrong.
OUTAGES = (Unavailable, DeadlineExceeded, Unauthenticated, PermissionDenied)
_CAUSE_CHARACTERS = 300

log = logging.getLogger(__name__)

marks = Table(
    "set_aside",
    MetaData(),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    required("cause", Text),
    timestamp("create_time"),
)


async def set_aside(
    database: Database, kind: str, key: object, error: Exception, *, keep_message: bool = False
) -> None:
    """Mark the row whose id is `key`.

    A mark outlasts erasure, and an error may quote its row, so only the error's type is stored. Where the row
    holds nothing that erasure removes, `keep_message` stores the message of a `CitewellError`.
    """
    is_expected = keep_message and isinstance(error, CitewellError)
    cause = str(error) if is_expected else f"{type(error).__name__}; the service's log has the details"
    cause = cut(printable(cause), _CAUSE_CHARACTERS)
    log.error("%s/%s is set aside: %s", kind, key, cause, exc_info=None if is_expected else error)
    await database.execute(
        insert(marks).values(kind=kind, key=str(key), cause=cause).on_conflict_do_nothing()
    )


def is_set_aside(kind: str, key: ColumnElement[Any]) -> ColumnElement[bool]:
    """Return the condition that a job negates to pass over the marked rows."""
    return exists().where(marks.c.kind == kind, marks.c.key == key.cast(Text))
