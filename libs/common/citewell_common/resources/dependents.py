"""Finds what in a service uses a resource, by the fields that the protos mark `refers_to`."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from google.protobuf.message import Message

from citewell.fields import is_map, option
from citewell.kinds import Kind, kind_named
from citewell.v1 import dependents_pb2, options_pb2
from citewell.v1.dependents_pb2 import Dependent, FindDependentsRequest, FindDependentsResponse
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.resources.grants import Directory, ids_of
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, of_kind, resources
from citewell_common.rpc.server import Handlers, handlers_of

_SUBJECT_KINDS = ("Group", "User", "ServiceAccount")


@dataclass(frozen=True)
class Dependency:
    """The resource whose dependents the caller asks for."""

    caller: Caller
    directory: Directory
    kind: Kind
    name: str
    subject_id: UUID | None  # if it is a group or an account

    def is_granted(self, row: Row) -> bool:
        return self.subject_id in (*row.readers, *row.editors)

    async def is_named_in(self, *messages: Message) -> bool:
        references = {reference for message in messages for reference in _references_in(message)}
        if self.subject_id:
            subjects = [name for refers_to, name in references if refers_to in ("Subject", "Recipient")]
            return await self._is_among(subjects)
        kinds = ("Channel", "Recipient") if self.kind.name == "Channel" else (self.kind.name,)
        return name_key(self.name) in {name_key(name) for refers_to, name in references if refers_to in kinds}

    async def _is_among(self, subjects: Iterable[str]) -> bool:
        """Ask the directory, since a user may also be named by an address, and a group by an id."""
        names = [subject for subject in subjects if _is_of_kind(subject, self.kind)]
        if not names:
            return False
        found = await self.directory.resolve(self.caller, names, skip_unknown=True)
        return str(self.subject_id) in found.ids_by_name.values()


# It yields each dependent in one place, and whether the caller may see it.
Finder = Callable[[Dependency], AsyncIterator[tuple[Dependent, bool]]]


def dependents_handlers(
    database: Database, directory: Directory, *stores: ResourceStore[Any], finders: Sequence[Finder] = ()
) -> Handlers:
    """Return a service's part of FindDependents. The gateway joins the parts.

    It searches the stores, and has the finders search what is not a resource, such as keys.
    """
    in_stores = [partial(_find_in_store, database, store) for store in stores]
    return handlers_of(dependents_pb2, _Dependents(directory, [*in_stores, *finders]))


@dataclass(frozen=True)
class _Dependents:
    directory: Directory
    finders: Sequence[Finder]

    async def find_dependents(self, caller: Caller, request: FindDependentsRequest) -> FindDependentsResponse:
        kind = kind_named(request.kind)
        subject_id = await self._subject_id(caller, kind, request.name)
        dependency = Dependency(caller, self.directory, kind, request.name, subject_id)
        found = FindDependentsResponse()
        for finder in self.finders:
            async for dependent, is_visible in finder(dependency):
                if is_visible:
                    found.dependents.append(dependent)
                else:
                    found.hidden_count += 1
        return found

    async def _subject_id(self, caller: Caller, kind: Kind, name: str) -> UUID | None:
        if kind.name not in _SUBJECT_KINDS:
            return None
        names = [f"{kind.singular}:{name}"]
        return ids_of(names, await self.directory.resolve(caller, names))[0]


async def _find_in_store(
    database: Database, store: ResourceStore[Any], dependency: Dependency
) -> AsyncIterator[tuple[Dependent, bool]]:
    caller = dependency.caller
    may_list = caller.may(option(store.kind.method("List"), options_pb2.permission))
    query = of_kind(store.kind, caller.workspace).add_columns(store.visible_to(caller).label("visible"))
    rows = await database.all(query.order_by(resources.c.name_key))
    by_id = {row.id: store.spec_of(row) for row in rows}
    if store.kept_apart:
        await store.complete(by_id)
    for row in rows:
        if dependency.is_granted(row) or await dependency.is_named_in(by_id[row.id]):
            yield Dependent(kind=store.kind.name, name=row.name), may_list and row.visible


def _is_of_kind(subject: str, kind: Kind) -> bool:
    """A field for subjects may also hold a template or a channel, which the directory would refuse."""
    prefix, _, name = subject.partition(":")
    return prefix.strip().lower().replace("-", "_") == kind.singular and bool(name.strip())


def _references_in(message: Message) -> Iterator[tuple[str, str]]:
    for field, value in message.ListFields():
        refers_to = option(field, options_pb2.refers_to)
        items = value if field.is_repeated else [value]
        for item in value.values() if is_map(field) else items:
            if isinstance(item, Message):
                yield from _references_in(item)
            elif refers_to:
                yield refers_to, item
