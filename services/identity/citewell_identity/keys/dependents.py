"""Finds the keys that would stop working if their agent or their account were deleted."""

from collections.abc import AsyncIterator

from citewell.v1.dependents_pb2 import Dependent
from citewell_common.database.connection import Database
from citewell_common.database.tables import scoped
from citewell_common.resources.dependents import Dependency
from citewell_identity.keys.storage import IS_VALID, as_key
from citewell_identity.tables import api_keys


async def find_keys(database: Database, dependency: Dependency) -> AsyncIterator[tuple[Dependent, bool]]:
    caller = dependency.caller
    query = scoped(api_keys, caller).where(IS_VALID).order_by(api_keys.c.create_time)
    for row in await database.all(query):
        if row.principal_id == dependency.subject_id or await dependency.is_named_in(as_key(row, "")):
            is_visible = caller.is_admin or (row.principal_id == caller.id and not caller.scopes)
            yield Dependent(kind="Key", name=row.prefix, description=row.description), is_visible
