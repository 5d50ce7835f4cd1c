"""OAuth for MCP servers. Each person authorizes a tool for themselves, and identity keeps their tokens."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    OAuthApp,
    OAuthError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from citewell.errors import InvalidArgument, PermissionDenied
from citewell_agent.tools.remote.access import Access
from citewell_common.egress import EgressPolicy, egress_client
from citewell_common.internal.v1.calls_pb2 import Authorization
from citewell_common.secrets import Secrets
from citewell_common.web import CallFailure

_LINK_SECONDS = 1800  # as long as the SDK accepts its callback
_ANY_BROWSER = "link"  # a run makes the link before there is a browser, so `finish` checks who is signed in


@dataclass(frozen=True)
class _Store:
    secrets: Secrets
    prefix: str

    async def get(self, key: StoreKey, /) -> str | None:
        return await self.secrets.get(f"{self.prefix}{key}")

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await self.secrets.swap(f"{self.prefix}{key}", expected, value, ttl)


@dataclass(frozen=True)
class OAuth:
    secrets: Secrets
    policy: EgressPolicy
    public_url: str

    def auth(self, access: Access) -> UserAuth:
        return self._app(access).auth(access.tool.mcp.url, user_id=str(access.caller_id))

    async def link(self, access: Access, cause: AuthorizationRequiredError | None = None) -> str:
        try:
            begun = await self.auth(access).start_authorization(
                cause.challenge if cause else None, session_id=_ANY_BROWSER
            )
        except OAuthError as error:
            raise CallFailure(f"its authorization can't begin: {error}") from None
        whose = [str(access.caller_id), str(access.workspace), str(access.tool_id)]
        await self.secrets.swap(_key_of(begun.state), None, json.dumps(whose), _LINK_SECONDS)
        return begun.url

    async def finish(
        self, callback: str, signed_in_as: str, access_for: Callable[[UUID, UUID, UUID], Awaitable[Access]]
    ) -> Authorization:
        url = self.public_url + callback
        whose = await self.secrets.get(_key_of(httpx2.URL(url).params.get("state", "")))
        if whose is None:
            raise InvalidArgument("this link has expired; approve the run's request to get a new one")
        access = await access_for(*map(UUID, json.loads(whose)))
        if signed_in_as != str(access.caller_id):
            raise PermissionDenied(
                "this link was made for someone else, and works only in a browser that is signed in as them"
            )
        try:
            await self._app(access).finish_authorization(
                url, user_id=str(access.caller_id), session_id=_ANY_BROWSER
            )
        except OAuthError as error:
            raise CallFailure(f"tool {access.tool.name!r} was not authorized: {error}") from None
        return Authorization(principal_id=str(access.caller_id), tool=access.tool.name)

    def _app(self, access: Access) -> OAuthApp:
        auth, client = access.tool.auth, None
        if auth.client_id:
            client = RegisteredClient(
                issuer=auth.issuer, client_id=auth.client_id, client_secret=access.secret or None
            )
        return OAuthApp(
            "Citewell",
            store=_Store(self.secrets, oauth_prefix(access.tool_id)),
            redirect_uri=f"{self.public_url}/oauth/{{issuer_hash}}/callback",
            server_settings={
                access.tool.mcp.url: ServerSettings(client=client, scopes=list(auth.scopes) or None)
            },
            http_client_factory=partial(egress_client, self.policy),
        )


def oauth_prefix(tool_id: UUID, user: UUID | None = None) -> str:
    return f"tools/{tool_id}/oauth/{StoreKey.user_prefix(str(user)) if user else ''}"


def _key_of(state: str) -> str:
    return f"oauth-links/{hashlib.sha256(state.encode()).hexdigest()}"
