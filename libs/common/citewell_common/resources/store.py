"""The five standard RPCs of a kind of resource. A kind subclasses this, and overrides the hooks it needs."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar
from uuid import UUID, uuid4

from google.protobuf.empty_pb2 import Empty
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message
from sqlalchemy import ColumnElement, delete, func, true, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.codec import from_json, to_json
from citewell.errors import Aborted, AlreadyExists, InvalidArgument, PermissionDenied
from citewell.kinds import Kind
from citewell.routes import reply_class
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found
from citewell_common.resources.changes import changed_fields, merged, only, without_secrets, writable_fields
from citewell_common.resources.etags import etag_of, is_from_elsewhere
from citewell_common.resources.grants import Directory, ids_of, names_of
from citewell_common.resources.table import (
    may_delete,
    may_edit,
    name_key,
    named,
    of_kind,
    resources,
    retired_by_another,
    retirement,
    shared_with,
)
from citewell_common.rpc.server import Handlers
from citewell_common.rpc.validation import validate

M = TypeVar("M", bound=Message)

# The audit log gives their new values.
_ACCESS_FIELDS = ("readers", "editors", "role", "groups", "disabled", "run_as", "issuer", "link_by")


class ResourceStore(Generic[M]):
    kind: ClassVar[Kind]
    # Fields that `saved` stores elsewhere, as it does secrets, and that `complete` fills in.
    kept_apart: ClassVar[tuple[str, ...]] = ()
    is_private: ClassVar[bool] = False  # to its owner and the administrators

    def __init__(self, database: Database, directory: Directory) -> None:
        self._database = database
        self._directory = directory
        self._grants: list[str] = [
            name for name in ("readers", "editors") if name in writable_fields(self.kind.message)
        ]

    def merge(self, before: M, given: M, mask: FieldMask) -> M:
        """Return the resource as an update leaves it. A kind may keep a field that the update omits."""
        result: M = merged(before, given, mask)
        return result

    async def prepare(self, caller: Caller, resource: M, before: M | None) -> None:
        """Fills in defaults and checks references, before a write."""

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: M) -> None:
        """Writes what else belongs to the resource."""

    async def complete(self, by_id: dict[UUID, M]) -> None:
        """Fills in what `saved` wrote."""

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        """Refuses a deletion, or removes what goes with the resource."""

    def handlers(self) -> Handlers:
        verbs = ("Create", "Get", "List", "Update", "Delete")
        calls = self.create, self._get, self._list, self.update, self._delete
        return dict(zip(map(self.kind.method, verbs), calls, strict=True))

    def visible_to(self, caller: Caller) -> ColumnElement[bool]:
        if self.is_private and not caller.is_admin:
            return resources.c.owner_id == caller.id
        return shared_with(caller) if self._grants and not caller.is_admin else true()

    async def find(self, caller: Caller, name: str) -> Row:
        row = await self._database.first(
            named(self.kind, caller.workspace, [name]).where(self.visible_to(caller))
        )
        if row is None:
            raise not_found(self.kind.label, name)
        return row

    async def remove(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        await self.deleting(transaction, caller, row)
        await transaction.execute(delete(resources).where(resources.c.id == row.id))
        await transaction.execute(retirement(row))
        await audit(transaction, caller, f"{self.kind.singular}.delete", row.name)

    async def remove_all(self, caller: Caller, which: ColumnElement[bool]) -> None:
        for row in await self._database.all(of_kind(self.kind, caller.workspace).where(which)):
            async with self._database.transaction() as transaction:
                await self.remove(transaction, caller, row)

    def spec_of(self, row: Row) -> M:
        """The resource without its grants, owner and times."""
        resource: M = from_json(self.kind.message, {**row.spec, "name": row.name}, lenient=True)
        return resource

    async def _get(self, caller: Caller, request: Any) -> M:
        return (await self._present(caller, [await self.find(caller, request.name)]))[0]

    async def _list(self, caller: Caller, request: Any) -> Any:
        query = of_kind(self.kind, caller.workspace).where(self.visible_to(caller))
        rows, token = await fetch_page(self._database, query, request, [resources.c.name_key])
        page = {self.kind.plural: await self._present(caller, rows), "next_page_token": token}
        return reply_class(self.kind.method("List"))(**page)

    async def create(self, caller: Caller, request: Any) -> M:
        given = getattr(request, self.kind.singular)
        resource = only(given, writable_fields(given))
        if not caller.is_admin and await self._database.first(
            retired_by_another(self.kind, caller, given.name)
        ):
            raise PermissionDenied(
                f"{given.name!r} was another's {self.kind.label}; only they or an admin may use the name"
            )
        row = await self._write(caller, resource, await self._checked(caller, resource, None), None, None)
        if row is None:
            raise AlreadyExists(f"the {self.kind.label} name {resource.name!r} is taken")
        return (await self._present(caller, [row]))[0]

    async def update(self, caller: Caller, request: Any) -> M:
        given = getattr(request, self.kind.singular)
        stored = named(self.kind, caller.workspace, [given.name])
        etag = request.etag or given.etag
        while True:  # until no one else has written in between
            row = await self._database.first(stored.add_columns(self.visible_to(caller).label("visible")))
            if request.allow_missing and not (row and row.visible):
                if etag and not row:
                    await self._check_may_restore(caller, given.name)
                try:
                    return await self.create(caller, request)
                except AlreadyExists:
                    if row:
                        raise
                    continue
            if not (row and row.visible):
                raise not_found(self.kind.label, given.name)
            if not may_edit(caller, row):
                raise PermissionDenied(f"{caller.name} may not change {self.kind.label} {row.name!r}")
            is_stale = etag not in ("", etag_of(row))
            if is_stale and not request.allow_missing:
                raise self._conflict(row)
            [before] = await self._present(caller, [row])
            resource = self.merge(before, given, request.update_mask)
            grants = await self._checked(caller, resource, before)
            if not changed_fields(before, resource):
                return before
            # An exported file may be applied twice, or somewhere else. Neither undoes an unseen change.
            if is_stale and not await is_from_elsewhere(self._database, etag, row):
                raise self._conflict(row)
            if row := await self._write(caller, resource, grants, before, row):
                return (await self._present(caller, [row]))[0]

    async def _check_may_restore(self, caller: Caller, name: str) -> None:
        """Only its last owner may bring a deleted resource back from a copy."""
        if await self._database.first(retired_by_another(self.kind, caller, name)):
            raise Aborted(f"{self.kind.label} {name!r} has been deleted since this copy of it was read")

    def _conflict(self, row: Row) -> Aborted:
        return Aborted(
            f"{self.kind.label} {row.name!r} has been changed since this copy of it was read; "
            "read it again and repeat your change"
        )

    async def _delete(self, caller: Caller, request: Any) -> Empty:
        row = await self.find(caller, request.name)
        if not may_delete(caller, row):
            raise PermissionDenied(f"only its owner or an admin may delete {self.kind.label} {row.name!r}")
        async with self._database.transaction() as transaction:
            await self.remove(transaction, caller, row)
        return Empty()

    async def _checked(self, caller: Caller, resource: M, before: M | None) -> dict[str, list[UUID]]:
        """Validates the resource, and gives its grants as ids."""
        validate(resource)
        await self.prepare(caller, resource, before)
        names = {grant: getattr(resource, grant) for grant in self._grants}
        subjects = await self._directory.resolve(caller, [name for some in names.values() for name in some])
        grants = {grant: ids_of(names[grant], subjects) for grant in names}
        for grant, ids in grants.items():
            names[grant][:] = names_of(ids, subjects)
        return grants

    async def _write(
        self, caller: Caller, resource: Any, grants: dict[str, list[UUID]], before: M | None, old: Row | None
    ) -> Row | None:
        """Gives nothing if another write came first."""
        elsewhere = {"name", *self._grants, *self.kept_apart}
        spec = {
            key: value
            for key, value in to_json(without_secrets(resource), sparse=True).items()
            if key not in elsewhere
        }
        statement = _replacement(old) if old else _insertion(self.kind, caller, resource.name)
        action = f"{self.kind.singular}.{'update' if old else 'create'}"
        async with self._database.transaction() as transaction:
            row: Row | None = (
                await transaction.execute(statement.values(spec=_storable(spec), **grants))
            ).first()
            if row:
                await self.saved(transaction, caller, row, resource)
                details = audit_details(before or self.kind.message(), resource)
                await audit(transaction, caller, action, row.name, **details)
            return row

    async def _present(self, caller: Caller, rows: Sequence[Row]) -> list[M]:
        mentioned = {subject for row in rows for subject in (row.owner_id, *row.readers, *row.editors)}
        subjects = await self._directory.resolve(caller, ids=mentioned)
        by_id: dict[UUID, Any] = {row.id: self.spec_of(row) for row in rows}
        for row in rows:
            resource = by_id[row.id]
            resource.owner = subjects.names_by_id.get(str(row.owner_id), "")
            resource.create_time.FromDatetime(row.create_time)
            resource.update_time.FromDatetime(row.update_time)
            resource.etag = etag_of(row)
            for grant in self._grants:
                getattr(resource, grant).extend(names_of(getattr(row, grant), subjects))
        await self.complete(by_id)
        return list(by_id.values())


def _storable(spec: dict[str, Any]) -> dict[str, Any]:
    """Postgres takes a NUL in a JSON column, and then fails each query that looks into that row."""
    if "\\u0000" in json.dumps(spec).replace("\\\\", ""):
        raise InvalidArgument("text must not contain the NUL character")
    return spec


def _insertion(kind: Kind, caller: Caller, name: str) -> Any:
    identity = {"id": uuid4(), "kind": kind.name, "name": name, "name_key": name_key(name), "version": 1}
    statement = insert(resources).values(**identity, workspace_id=caller.workspace, owner_id=caller.id)
    return statement.on_conflict_do_nothing().returning(resources)


def _replacement(old: Row) -> Any:
    statement = update(resources).where(resources.c.id == old.id, resources.c.version == old.version)
    return statement.values(version=old.version + 1, update_time=func.now()).returning(resources)


def audit_details(before: Message, after: Message) -> dict[str, str]:
    changed = changed_fields(before, after)
    access = to_json(only(after, list(_ACCESS_FIELDS)))
    values = {name: access[name] for name in changed if name in _ACCESS_FIELDS}
    details = {
        name: ", ".join(value) if isinstance(value, list) else str(value) for name, value in values.items()
    }
    return {"fields": ", ".join(changed), **details}
