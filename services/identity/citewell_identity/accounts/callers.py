"""An account's present rights, and a token that carries them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, func, select

from citewell.codec import enum_value
from citewell.v1.roles_pb2 import PERMISSION_RUN, Role
from citewell_common.auth.caller import VISITOR, Caller
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.database.connection import Database, Row
from citewell_common.internal.v1.identity_pb2 import Token
from citewell_common.resources.table import resources
from citewell_identity.accounts.subjects import IS_ENABLED, SERVICE_ACCOUNT, USER, subject_name
from citewell_identity.limits.quotas import standing_of
from citewell_identity.signing import Signer
from citewell_identity.tables import memberships, quotas

_GROUPS = func.array(
    select(memberships.c.group_id).where(memberships.c.principal_id == resources.c.id).scalar_subquery()
)
_HAS_QUOTAS = exists().where(quotas.c.workspace_id == resources.c.workspace_id)
_ACCOUNTS = select(resources, _GROUPS.label("groups"), _HAS_QUOTAS.label("has_quotas")).where(
    resources.c.kind.in_([USER.name, SERVICE_ACCOUNT.name]), IS_ENABLED
)


def account_with(principal: UUID | ColumnElement[UUID]) -> Select[*tuple[Any, ...]]:
    """Unless it is disabled."""
    return _ACCOUNTS.where(resources.c.id == principal)


def as_caller(row: Row) -> Caller:
    role, groups = enum_value(Role, row.spec["role"]), tuple(getattr(row, "groups", ()))
    return Caller(row.id, subject_name(row.kind, row.name), row.workspace_id, role, groups)


@dataclass(frozen=True)
class Tokens:
    database: Database
    signer: Signer

    @cached_property
    def verifier(self) -> TokenVerifier:
        return TokenVerifier(self.signer.jwks)

    async def for_account(self, row: Row, visitor: UUID | None = None, **limits: Any) -> Token:
        """A visitor reads what the account may, and spends its budget."""
        caller, rates = replace(as_caller(row), **limits), []
        if row.has_quotas:
            standing = await standing_of(self.database, caller)
            caller = replace(caller, spent_quota=standing.spent_quota, cost_quota=standing.cost_quota)
            rates = standing.rates
        if visitor:
            name, groups = f"{VISITOR}{visitor.hex[16:]}", (caller.id, *caller.groups)
            caller = replace(caller, id=visitor, name=name, groups=groups, scopes=(PERMISSION_RUN,))
        token = self.signer.token_for(caller)
        token.rates.extend(rates)
        return token
