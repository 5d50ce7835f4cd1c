"""Optimistic concurrency: an etag says which state of a resource a copy was read from."""

import re
from uuid import UUID

from sqlalchemy import select

from citewell_common.database.connection import Database, Row
from citewell_common.resources.table import name_key, retired_names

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
    return not await was_deleted(database, row.workspace_id, row.kind, row.name)


async def was_deleted(database: Database, workspace: UUID, kind: str, name: str) -> bool:
    """Tell whether a resource of this name has ever been deleted in the workspace."""
    retired = select(retired_names).filter_by(workspace_id=workspace, kind=kind, name_key=name_key(name))
    return await database.first(retired) is not None
