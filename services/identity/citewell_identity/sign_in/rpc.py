"""The ways in and out: through a provider, by a one-time link, and for a terminal."""

import base64
import hmac
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.exceptions import InvalidTag
from google.protobuf.empty_pb2 import Empty
from sqlalchemy import delete, false, select

from citewell.errors import (
    CitewellError,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    Unauthenticated,
)
from citewell.terminal_codes import CODE, code_for
from citewell.v1.keys_pb2 import CreateKeyRequest, Key
from citewell.values import timestamp
from citewell_common.audit import audit
from citewell_common.database.connection import Database
from citewell_common.internal.v1 import sign_in_pb2 as api
from citewell_common.resources.table import resources
from citewell_common.text import cut, printable
from citewell_identity.accounts.callers import as_caller
from citewell_identity.keys import storage
from citewell_identity.sign_in import oidc, tickets
from citewell_identity.sign_in.claims import Person
from citewell_identity.sign_in.linking import Refused, account_for, actor_for
from citewell_identity.sign_in.providers import IdentityProviders, Provider
from citewell_identity.sign_in.sessions import LINK, account_of, open_session
from citewell_identity.tables import identities, sessions, workspaces
from citewell_identity.vault import Vault

_TIME_TO_SIGN_IN = timedelta(minutes=15)
_TERMINAL, _TERMINAL_KEY_LIFETIME = "terminal", timedelta(days=30)
_STALE = "this sign-in has expired, was begun in another browser or has been used; please start again"
_STALE_LINK = "this link has expired or has been used; `citewell sign-in-link` makes another"


@dataclass(frozen=True)
class SignInService:
    database: Database
    providers: IdentityProviders
    vault: Vault

    async def list_providers(self, _: str, request: api.ListProvidersRequest) -> api.ListProvidersResponse:
        found = [each.spec for each in await self.providers.of_workspace(request.workspace)]
        return api.ListProvidersResponse(titles={spec.name: spec.title or spec.name for spec in found})

    async def begin_sign_in(self, _: str, request: api.BeginSignInRequest) -> api.BeginSignInResponse:
        provider = await self.providers.open(request.provider)
        begun = await oidc.begin(provider)
        url, until = begun.pop("url"), time.time() + _TIME_TO_SIGN_IN.total_seconds()
        memo = self.vault.seal(
            json.dumps({**begun, "return_to": request.return_to, "until": until}), f"sign-in/{provider.id}"
        )
        return api.BeginSignInResponse(
            url=url, state=begun["state"], memo=base64.urlsafe_b64encode(memo).decode().rstrip("=")
        )

    async def finish_sign_in(self, _: str, request: api.FinishSignInRequest) -> api.NewSession:
        provider, said = await self.providers.open(request.provider), request.parameters
        begun = await self._used_up(provider, request.memo, said["state"])
        if not said["code"]:
            cause = cut(printable(said["error_description"] or said["error"] or "it sent no code"), 300)
            raise PermissionDenied(f"the provider did not sign you in: {cause}")
        person = None
        try:
            claims, id_token = await oidc.finish(provider, said["code"], begun)
            person = Person(claims, provider.spec)
            origin = {
                "provider_id": provider.id,
                "provider_session": str(claims.get("sid", "")) or None,
                "id_token": id_token,
            }
            async with self.database.transaction() as transaction:
                account = await account_for(transaction, provider, person)
                cookie = await open_session(transaction, account, provider.spec.name, **origin)
        except (PermissionDenied, Unauthenticated) as error:
            async with self.database.transaction() as transaction:
                await audit(
                    transaction,
                    actor_for(provider),
                    "session.refuse",
                    person.subject if person else "",
                    cause=str(error),
                )
            if isinstance(error, Refused):
                raise PermissionDenied("you can't use this workspace; an administrator can see why") from None
            raise
        return api.NewSession(cookie=cookie, return_to=begun["return_to"])

    async def describe_link(self, _: str, request: api.DescribeLinkRequest) -> api.DescribeLinkResponse:
        async with self.database.transaction() as transaction:
            if not (account := await tickets.peek(transaction, LINK, request.token)):
                raise Unauthenticated(_STALE_LINK)
            workspace = await transaction.scalar(
                select(workspaces.c.name).where(workspaces.c.id == account.workspace_id)
            )
        return api.DescribeLinkResponse(account=as_caller(account).name, workspace=workspace)

    async def redeem_link(self, _: str, request: api.RedeemLinkRequest) -> api.NewSession:
        async with self.database.transaction() as transaction:
            if not (account := await tickets.redeem(transaction, LINK, request.token)):
                raise Unauthenticated(_STALE_LINK)
            return api.NewSession(cookie=await open_session(transaction, as_caller(account), "a link"))

    async def sign_out(self, _: str, request: api.SignOutRequest) -> api.SignOutResponse:
        ending = (
            delete(sessions).where(sessions.c.sha256 == storage.digest(request.cookie)).returning(sessions)
        )
        async with self.database.transaction() as transaction:
            if not (session := (await transaction.execute(ending)).first()):
                return api.SignOutResponse()
            account = as_caller(
                (
                    await transaction.execute(select(resources).where(resources.c.id == session.principal_id))
                ).one()
            )
            await audit(transaction, account, "session.end", account.name)
        for provider in await self.providers.with_id(session.provider_id):
            with suppress(CitewellError):  # the session here has ended all the same
                return api.SignOutResponse(url=await oidc.logout_url(provider, session.id_token))
        return api.SignOutResponse()

    async def receive_logout(self, _: str, request: api.ReceiveLogoutRequest) -> Empty:
        provider = await self.providers.open(request.provider)
        claims = await oidc.logout_claims(provider, request.logout_token)
        ending = delete(sessions).where(sessions.c.provider_id == provider.id)
        if "sid" in claims:
            unnamed = sessions.c.provider_session.is_(None) if "sub" in claims else false()
            ending = ending.where((sessions.c.provider_session == claims["sid"]) | unnamed)
        if "sub" in claims:
            theirs = identities.c.issuer == claims["iss"], identities.c.subject == claims["sub"]
            ending = ending.where(
                sessions.c.principal_id.in_(select(identities.c.principal_id).where(*theirs))
            )
        async with self.database.transaction() as transaction:
            remembered = timedelta(seconds=2 * oidc.LOGOUT_TOKEN_SECONDS)
            if not await tickets.issue(transaction, f"logout {provider.id}", str(claims["jti"]), remembered):
                return Empty()  # sent again, it must not end later sessions
            ended = list(await transaction.scalars(ending.returning(sessions.c.principal_id)))
            for account in await transaction.execute(select(resources).where(resources.c.id.in_(ended))):
                await audit(transaction, actor_for(provider), "session.end", as_caller(account).name)
        return Empty()

    async def approve_terminal(self, _: str, request: api.ApproveTerminalRequest) -> Empty:
        if not (account := await self.database.first(account_of(request.cookie))):
            raise Unauthenticated("you have been signed out")
        if not CODE.fullmatch(request.code):
            raise InvalidArgument("that is not a code that `citewell login` shows")
        async with self.database.transaction() as transaction:
            await tickets.issue(transaction, _TERMINAL, request.code, timedelta(minutes=1), account.id)
        return Empty()

    async def collect_key(self, _: str, request: api.CollectKeyRequest) -> Key:
        async with self.database.transaction() as transaction:
            if not (row := await tickets.redeem(transaction, _TERMINAL, code_for(request.secret))):
                raise NotFound("no one has approved this terminal yet")
            account, expiry = as_caller(row), datetime.now(UTC) + _TERMINAL_KEY_LIFETIME
            return await storage.create(
                transaction,
                account,
                account.id,
                account.name,
                "citewell login",
                limits=CreateKeyRequest(expire_time=timestamp(expiry)),
            )

    async def _used_up(self, provider: Provider, memo: str, state: str) -> dict[str, Any]:
        """What was noted when the sign-in began, which works once."""
        try:
            begun: dict[str, Any] = json.loads(
                self.vault.open(base64.urlsafe_b64decode(memo + "=="), f"sign-in/{provider.id}")
            )
        except (FailedPrecondition, InvalidTag, ValueError):
            raise Unauthenticated(_STALE) from None
        if begun["until"] > time.time() and hmac.compare_digest(begun["state"].encode(), state.encode()):
            async with self.database.transaction() as transaction:
                if await tickets.issue(transaction, "state", state, _TIME_TO_SIGN_IN):
                    return begun
        raise Unauthenticated(_STALE)
