"""The table in which a service keeps its resources of every kind."""

import unicodedata
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from sqlalchemy import (
    BindParameter,
    Column,
    ColumnElement,
    Executable,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import JSON, insert

from citewell.kinds import Kind
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of, required, scoped, subjects, timestamp

resources = Table(
    "resources",
    MetaData(),
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("kind", Text),
    required("name", Text),
    required("name_key", Text(collation="C")),
    required("owner_id", Uuid),
    subjects("readers"),
    subjects("editors"),
    required("spec", JSON),  # the other fields, as the API's JSON. JSONB would reorder a schema's keys.
    required("version", Integer),
    timestamp("create_time"),
    timestamp("update_time"),
    UniqueConstraint("workspace_id", "kind", "name_key"),
)

# Agents and programs go by names, so a deleted resource's name stays reserved for its last owner.
retired_names = Table(
    "retired_names",
    resources.metadata,
    Column("workspace_id", Uuid, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("name_key", Text, primary_key=True),
    required("owner_id", Uuid),
)


def retirement(row: Row) -> Executable:
    key = {"workspace_id": row.workspace_id, "kind": row.kind, "name_key": row.name_key}
    statement = insert(retired_names).values(**key, owner_id=row.owner_id)
    return statement.on_conflict_do_update(index_elements=list(key), set_={"owner_id": row.owner_id})


def retired_by_another(kind: Kind, caller: Caller, name: str) -> Executable:
    same_name = retired_names.c.kind == kind.name, retired_names.c.name_key == name_key(name)
    return scoped(retired_names, caller).where(*same_name, retired_names.c.owner_id != caller.id)


def name_key(name: str) -> str:
    """Names that differ only in letter case are the same name."""
    return unicodedata.normalize("NFC", name.casefold())


def of_kind(kind: Kind, workspace: UUID) -> Select[*tuple[Any, ...]]:
    return select(resources).where(resources.c.workspace_id == workspace, resources.c.kind == kind.name)


def named(kind: Kind, workspace: UUID, names: Iterable[str]) -> Select[*tuple[Any, ...]]:
    return of_kind(kind, workspace).where(resources.c.name_key.in_([name_key(name) for name in names]))


def shared_with(caller: Caller) -> ColumnElement[bool]:
    """Owned by the caller or granted to them. Being an administrator doesn't count."""
    return granted_to(caller.subjects)


def granted_to(subjects: list[UUID] | BindParameter[Any]) -> ColumnElement[bool]:
    grants = resources.c.readers.overlap(subjects), resources.c.editors.overlap(subjects)
    return or_(resources.c.owner_id == any_of(subjects), *grants)


def may_delete(caller: Caller, row: Row) -> bool:
    return caller.is_admin or row.owner_id == caller.id


def may_edit(caller: Caller, row: Row) -> bool:
    return may_delete(caller, row) or not set(row.editors).isdisjoint(caller.subjects)


def bequest(account: UUID, heir: UUID) -> Executable:
    """Of all that an account owns in this service."""
    names = update(retired_names).where(retired_names.c.owner_id == account).values(owner_id=heir)
    statement = update(resources).where(resources.c.owner_id == account)
    return statement.values(owner_id=heir, version=resources.c.version + 1).add_cte(names.cte())
