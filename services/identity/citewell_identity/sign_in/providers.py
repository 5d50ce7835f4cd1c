"""Identity providers as resources."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument
from citewell.kinds import Kind
from citewell.v1.identity_providers_pb2 import LINK_RULE_NONE, IdentityProvider
from citewell.v1.roles_pb2 import ROLE_MEMBER
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found
from citewell_common.internal.v1.sign_in_pb2 import ProviderName
from citewell_common.resources.grants import Directory
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, named, resources
from citewell_identity.resource_secrets import SecretField
from citewell_identity.tables import workspaces
from citewell_identity.vault import Vault

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_WITH_WORKSPACES = select(resources, workspaces.c.name.label("workspace")).join(
    workspaces, workspaces.c.id == resources.c.workspace_id
)


@dataclass(frozen=True)
class Provider:
    id: UUID
    workspace: UUID
    version: int
    spec: IdentityProvider  # with its secret and its addresses

    def __hash__(self) -> int:
        return hash((self.id, self.version))


class IdentityProviders(ResourceStore[IdentityProvider]):
    kind = Kind(IdentityProvider)

    def __init__(self, database: Database, directory: Directory, vault: Vault, public_url: str) -> None:
        super().__init__(database, directory)
        self._secret = SecretField(vault, "client_secret")
        self._public_url = public_url

    async def open(self, name: ProviderName) -> Provider:
        wanted = workspaces.c.name == name.workspace, resources.c.name_key == name_key(name.name)
        if not (found := await self._matching(*wanted)):
            raise not_found("identity provider", name.name)
        return found[0]

    async def with_id(self, provider_id: UUID) -> list[Provider]:
        return await self._matching(resources.c.id == provider_id)

    async def of_workspace(self, name: str) -> list[Provider]:
        return await self._matching(workspaces.c.name == name)

    async def prepare(
        self, caller: Caller, resource: IdentityProvider, before: IdentityProvider | None
    ) -> None:
        resource.link_by, resource.default_role = (
            resource.link_by or LINK_RULE_NONE,
            resource.default_role or ROLE_MEMBER,
        )
        resource.issuer = resource.issuer.strip().removesuffix("/.well-known/openid-configuration")
        try:
            issuer = urlsplit(resource.issuer)
        except ValueError:
            issuer = urlsplit("")
        if not (
            issuer.hostname
            and issuer.scheme in ("https", "http" if issuer.hostname in _LOOPBACK else "https")
        ):
            raise InvalidArgument("issuer must be a URL that starts with https://")
        if resource.create_groups and not resource.groups_claim:
            raise InvalidArgument("create_groups needs groups_claim")
        if resource.HasField("client_secret"):
            resource.client_secret = resource.client_secret.strip()
            stored = await self._database.first(
                self._secret.added_to(named(self.kind, caller.workspace, [resource.name]))
            )
            if stored and self._secret.of(stored) == resource.client_secret:
                resource.ClearField("client_secret")  # so that applying a file again is no change

    async def saved(
        self, transaction: AsyncConnection, caller: Caller, row: Row, resource: IdentityProvider
    ) -> None:
        await self._secret.save(transaction, row, resource)

    async def complete(self, by_id: dict[UUID, IdentityProvider]) -> None:
        for provider in await self._matching(resources.c.id == any_of(by_id)):
            shown = by_id[provider.id]
            for name in (
                "has_client_secret",
                "redirect_uri",
                "post_logout_redirect_uri",
                "backchannel_logout_uri",
            ):
                setattr(shown, name, getattr(provider.spec, name))

    async def _matching(self, *conditions: Any) -> list[Provider]:
        query = self._secret.added_to(_WITH_WORKSPACES).where(resources.c.kind == self.kind.name, *conditions)
        return [self._provider(row) for row in await self._database.all(query)]

    def _provider(self, row: Row) -> Provider:
        spec, login = self.spec_of(row), f"{self._public_url}/login"
        own = f"{login}/{quote(row.workspace)}/{quote(row.name)}"
        spec.client_secret, spec.has_client_secret = self._secret.of(row), self._secret.is_in(row)
        spec.redirect_uri, spec.backchannel_logout_uri = f"{own}/callback", f"{own}/logout"
        spec.post_logout_redirect_uri = login + f"?workspace={quote(row.workspace)}" * (
            row.workspace != "default"
        )
        return Provider(row.id, row.workspace_id, row.version, spec)
