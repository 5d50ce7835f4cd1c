"""Keeps a collection within the access restrictions of the SharePoint sites that are synced into it.

A restricted site lets in only those who have a file's permission and are also in one of its groups. A
document's readers mirror the permission, and its collection's readers stand for the groups. Both are checked
on every call, so the restriction also holds when a group's members change between two syncs.
"""

from uuid import UUID

from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.codec import from_json
from citewell.errors import FailedPrecondition
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell.v1.connectors_pb2 import AccessRestriction, Connector
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.resources.grants import Directory, names_of
from citewell_common.resources.table import named, of_kind, resources


async def check_restrictions(
    transaction: AsyncConnection, directory: Directory, caller: Caller, collection_name: str
) -> None:
    """Refuse a save of a collection or a connector that would let someone past a restriction."""
    # The lock makes two such saves take turns, so that the later one sees the earlier one.
    locked = named(Kind(Collection), caller.workspace, [collection_name]).with_for_update(read=True)
    restricted = of_kind(Kind(Connector), caller.workspace).where(
        resources.c.spec["collection"].as_string() == collection_name,
        resources.c.spec[("sharepoint", "restrictions")].as_string().is_not(None),
    )
    for collection in (await transaction.execute(locked)).all():
        for connector in (await transaction.execute(restricted)).all():
            source = from_json(Connector, connector.spec, lenient=True).sharepoint
            for restriction in source.restrictions:
                await _check_restriction(directory, caller, collection, connector, restriction)


async def _check_restriction(
    directory: Directory, caller: Caller, collection: Row, connector: Row, restriction: AccessRestriction
) -> None:
    granted = {collection.owner_id, *collection.readers, *collection.editors}
    granted.discard(connector.owner_id)  # a connector's owner reads all that it brings
    subjects = await directory.resolve(caller, restriction.groups, granted, skip_unknown=True)
    allowed = set(map(UUID, subjects.ids_by_name.values()))
    if outsiders := names_of(granted - allowed, subjects):
        raise FailedPrecondition(
            f"connector {connector.name!r} syncs a site that is restricted to "
            f"{', '.join(restriction.groups)}, so collection {collection.name!r} can't also be open to "
            f"{', '.join(sorted(outsiders))}; give that site a collection of its own, which has the "
            "connector's owner and is shared only with those groups"
        )
