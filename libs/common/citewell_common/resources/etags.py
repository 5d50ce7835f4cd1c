"""Optimistic concurrency: an etag says which state of a resource a copy was read from."""

import re

from sqlalchemy import select

from citewell_common.database.connection import Database, Row
from citewell_common.resources.table import retired_names

_ETAG = re.compile(r"(?P<id>[0-9a-f]{8})-\d+")


def etag_of(row: Row) -> str:
    """The id is part of it, since a resource that is deleted and created again starts at version 1."""
    return f"{row.id.hex[:8]}-{row.version}"


async def is_from_elsewhere(database: Database, etag: str, row: Row) -> bool:
    """Tell whether a copy was read under another name or in another workspace."""
    parts = _ETAG.fullmatch(etag)
    if parts is None or row.id.hex.startswith(parts["id"]):
        return False
    # If the name has had an earlier resource, the copy may be of that one.
    earlier = select(retired_names).filter_by(
        workspace_id=row.workspace_id, kind=row.kind, name_key=row.name_key
    )
    return await database.first(earlier) is None
