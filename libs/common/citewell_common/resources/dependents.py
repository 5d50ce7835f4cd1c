"""Finds which of a service's resources use another, by the fields that the protos mark `refers_to`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from google.protobuf.message import Message

from citewell.fields import is_map, option
from citewell.kinds import Kind, kind_named
from citewell.v1 import dependents_pb2, options_pb2
from citewell.v1.dependents_pb2 import FindDependentsRequest, FindDependentsResponse
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.resources.grants import Directory, ids_of
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, of_kind, resources
from citewell_common.rpc.server import Handlers, handlers_of

_SUBJECT_KINDS = ("Group", "User", "ServiceAccount")


def dependents_handlers(database: Database, directory: Directory, *stores: ResourceStore[Any]) -> Handlers:
    """Return a service's part of FindDependents, which searches these stores. The gateway joins the parts."""
    return handlers_of(dependents_pb2, _Dependents(database, directory, stores))


@dataclass(frozen=True)
class _Dependents:
    database: Database
    directory: Directory
    stores: Sequence[ResourceStore[Any]]

    async def find_dependents(self, caller: Caller, request: FindDependentsRequest) -> FindDependentsResponse:
        kind = kind_named(request.kind)
        spellings = _spellings_of(kind, request.name)
        subject_ids = await self._subject_ids(caller, kind, request.name)
        found = FindDependentsResponse()
        for store in self.stores:
            may_list = caller.may(option(store.kind.method("List"), options_pb2.permission))
            query = of_kind(store.kind, caller.workspace).add_columns(
                store.visible_to(caller).label("visible")
            )
            for row in await self.database.all(query.order_by(resources.c.name_key)):
                is_shared = not subject_ids.isdisjoint([*row.readers, *row.editors])
                if not is_shared and spellings.isdisjoint(_references_in(store.spec_of(row))):
                    continue
                if may_list and row.visible:
                    found.dependents.add(kind=store.kind.name, name=row.name)
                else:
                    found.hidden_count += 1
        return found

    async def _subject_ids(self, caller: Caller, kind: Kind, name: str) -> set[UUID]:
        if kind.name not in _SUBJECT_KINDS:
            return set()
        names = [f"{kind.singular}:{name}"]
        return set(ids_of(names, await self.directory.resolve(caller, names)))


def _spellings_of(kind: Kind, name: str) -> set[tuple[str, str]]:
    """Return each `refers_to` and value by which a field can name this resource."""
    if kind.name in _SUBJECT_KINDS:
        subject = name_key(f"{kind.singular}:{name}")
        return {("Subject", subject), ("Recipient", subject)}
    if kind.name == "Channel":
        return {("Channel", name_key(name)), ("Recipient", name_key(name))}
    return {(kind.name, name_key(name))}


def _references_in(message: Message) -> Iterator[tuple[str, str]]:
    for field, value in message.ListFields():
        refers_to = option(field, options_pb2.refers_to)
        items = value if field.is_repeated else [value]
        for item in value.values() if is_map(field) else items:
            if isinstance(item, Message):
                yield from _references_in(item)
            elif refers_to:
                yield refers_to, name_key(item)
