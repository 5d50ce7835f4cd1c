"""An account's present rights."""

from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from citewell.codec import enum_value
from citewell.v1.roles_pb2 import Role
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.resources.table import resources
from citewell_identity.accounts.subjects import SERVICE_ACCOUNT, USER, subject_name
from citewell_identity.tables import memberships

_GROUPS = func.array(
    select(memberships.c.group_id).where(memberships.c.principal_id == resources.c.id).scalar_subquery()
)
_ACCOUNTS = select(resources, _GROUPS.label("groups")).where(
    resources.c.kind.in_([USER.name, SERVICE_ACCOUNT.name])
)


async def load_caller(database: Database, principal: UUID | ColumnElement[UUID]) -> Caller | None:
    row = await database.first(_ACCOUNTS.where(resources.c.id == principal))
    if row is None:
        return None
    name = subject_name(row.kind, row.name)
    return Caller(row.id, name, row.workspace_id, enum_value(Role, row.spec["role"]), tuple(row.groups))
