"""Who could decide a request that is put to some users, service accounts or groups."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, select

from citewell.codec import enum_name
from citewell.v1.roles_pb2 import PERMISSION_RUN, Role
from citewell_common.auth.caller import roles_with
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_common.internal.v1.identity_pb2 import GetDecidersResponse
from citewell_common.resources.table import resources
from citewell_identity.accounts.subjects import (
    EVERYONE,
    GROUP,
    IS_ENABLED,
    SERVICE_ACCOUNT,
    USER,
    subject_name,
)
from citewell_identity.tables import memberships, workspaces

_ACCOUNT_KINDS = USER.name, SERVICE_ACCOUNT.name
_ROLES = [enum_name(Role, role) for role in roles_with(PERMISSION_RUN)]
_ABLE_ACCOUNTS = select(resources.c.id).where(
    resources.c.kind.in_(_ACCOUNT_KINDS), IS_ENABLED, resources.c.spec["role"].astext.in_(_ROLES)
)


async def find_deciders(database: Database, ids: Sequence[UUID], max_accounts: int) -> GetDecidersResponse:
    def first_of(accounts: Select[UUID]) -> ColumnElement[list[UUID]]:
        return func.array(accounts.limit(max_accounts).scalar_subquery())

    subjects = resources.alias("subjects")
    itself = _ABLE_ACCOUNTS.where(resources.c.id == subjects.c.id)
    members = _ABLE_ACCOUNTS.where(
        resources.c.id == memberships.c.principal_id, memberships.c.group_id == subjects.c.id
    )
    named = select(
        subjects.c.id, subjects.c.kind, subjects.c.name, first_of(itself), first_of(members)
    ).where(subjects.c.id == any_of(ids), subjects.c.kind.in_([*_ACCOUNT_KINDS, GROUP.name]))
    everyone = _ABLE_ACCOUNTS.where(resources.c.workspace_id == workspaces.c.id)
    whole_workspaces = select(workspaces.c.id, first_of(everyone)).where(workspaces.c.id == any_of(ids))

    reply = GetDecidersResponse()
    for subject_id, kind, name, own_id, member_ids in await database.all(named):
        reply.subjects[str(subject_id)].name = subject_name(kind, name)
        reply.subjects[str(subject_id)].account_ids.extend(map(str, own_id + member_ids))
    for subject_id, account_ids in await database.all(whole_workspaces):
        reply.subjects[str(subject_id)].name = EVERYONE
        reply.subjects[str(subject_id)].account_ids.extend(map(str, account_ids))
    return reply
