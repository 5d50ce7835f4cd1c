"""Who is calling, and what their role allows."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from citewell.v1.roles_pb2 import (
    PERMISSION_ADMINISTER,
    PERMISSION_AUDIT,
    PERMISSION_BUILD,
    PERMISSION_CLEAN_UP,
    PERMISSION_CONTRIBUTE,
    PERMISSION_PROVISION,
    PERMISSION_READ,
    PERMISSION_RUN,
    PERMISSION_SIGNED_IN,
    PERMISSION_UNSPECIFIED,
    ROLE_ADMIN,
    ROLE_AUDITOR,
    ROLE_BUILDER,
    ROLE_MEMBER,
    ROLE_PROVISIONER,
    ROLE_UNSPECIFIED,
    Permission,
    Role,
)

Credentials = tuple[tuple[str, str], ...]

VISITOR = "visitor:"  # how the name of a widget's visitor starts

_FOR_ASKING = {PERMISSION_SIGNED_IN, PERMISSION_READ, PERMISSION_RUN}
_MEMBER = _FOR_ASKING | {PERMISSION_CONTRIBUTE}
_PERMISSIONS = {
    ROLE_MEMBER: _MEMBER,
    ROLE_BUILDER: _MEMBER | {PERMISSION_BUILD},
    ROLE_ADMIN: set(Permission.values()) - {PERMISSION_UNSPECIFIED, PERMISSION_CLEAN_UP},
    ROLE_AUDITOR: {PERMISSION_SIGNED_IN, PERMISSION_AUDIT},
    ROLE_PROVISIONER: {PERMISSION_SIGNED_IN, PERMISSION_PROVISION},
    ROLE_UNSPECIFIED: {PERMISSION_CLEAN_UP},  # Citewell itself, which has no account
}
_INCLUDE_READING = {PERMISSION_RUN, PERMISSION_CONTRIBUTE, PERMISSION_BUILD, PERMISSION_ADMINISTER}


def roles_with(permission: Permission.ValueType) -> list[Role.ValueType]:
    return [role for role, permissions in _PERMISSIONS.items() if permission in permissions]


def bearer(secret: str) -> Credentials:
    return (("authorization", f"Bearer {secret}"),)


NO_CALLER = bearer("none")  # for an RPC whose request carries its own proof


@dataclass(frozen=True)
class Caller:
    id: UUID
    name: str  # `user:EMAIL` or `service_account:NAME`
    workspace: UUID
    role: Role.ValueType
    groups: tuple[UUID, ...]
    token: str = field(default="", repr=False)
    scopes: tuple[Permission.ValueType, ...] = ()  # of their key, if that narrows their role
    in_browser: bool = False
    spent_quota: str = ""  # the name of one whose monthly budget is used up
    agent: str = ""  # the only one that their key may ask
    cost_quota: str = ""  # the name of one that limits their cost, and so needs models with prices

    @property
    def subjects(self) -> list[UUID]:
        """A grant to any of these is a grant to the caller. The workspace's id stands for `everyone`."""
        return [self.id, self.workspace, *self.groups]

    @property
    def credentials(self) -> Credentials:
        """The metadata with which to call another service as this caller."""
        return bearer(self.token)

    @property
    def is_visitor(self) -> bool:
        return self.name.startswith(VISITOR)

    @property
    def is_admin(self) -> bool:
        return self.may(PERMISSION_ADMINISTER)

    @cached_property
    def permissions(self) -> set[Permission.ValueType]:
        of_role, wanted = _PERMISSIONS.get(self.role, set()), {PERMISSION_SIGNED_IN, *self.scopes}
        if wanted & _INCLUDE_READING:
            wanted.add(PERMISSION_READ)
        held = of_role & wanted if self.scopes else of_role
        return held & _FOR_ASKING if self.agent else held

    def may(self, permission: Permission.ValueType) -> bool:
        return permission in self.permissions
