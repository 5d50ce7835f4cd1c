"""Who is calling, and what their role allows."""

from dataclasses import dataclass, field
from uuid import UUID

from citewell.v1.options_pb2 import (
    PERMISSION_AUDIT,
    PERMISSION_BUILD,
    PERMISSION_CONTRIBUTE,
    PERMISSION_READ,
    PERMISSION_RUN,
    PERMISSION_SIGNED_IN,
    Permission,
)
from citewell.v1.roles_pb2 import ROLE_ADMIN, ROLE_AUDITOR, ROLE_BUILDER, ROLE_MEMBER, ROLE_PROVISIONER, Role

Credentials = tuple[tuple[str, str], ...]

_MEMBER = {PERMISSION_SIGNED_IN, PERMISSION_READ, PERMISSION_RUN, PERMISSION_CONTRIBUTE}
_PERMISSIONS = {
    ROLE_MEMBER: _MEMBER,
    ROLE_BUILDER: _MEMBER | {PERMISSION_BUILD},
    ROLE_ADMIN: {permission for permission in Permission.values() if permission},
    ROLE_AUDITOR: {PERMISSION_SIGNED_IN, PERMISSION_AUDIT},
    ROLE_PROVISIONER: {PERMISSION_SIGNED_IN},
}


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

    @property
    def subjects(self) -> list[UUID]:
        """A grant to any of these is a grant to the caller. The workspace's id stands for `everyone`."""
        return [self.id, self.workspace, *self.groups]

    @property
    def credentials(self) -> Credentials:
        """The metadata with which to call another service as this caller."""
        return bearer(self.token)

    @property
    def is_admin(self) -> bool:
        return self.role == ROLE_ADMIN

    def may(self, permission: Permission.ValueType) -> bool:
        return permission in _PERMISSIONS.get(self.role, ())
