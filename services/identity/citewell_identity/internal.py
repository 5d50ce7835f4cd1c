"""What identity does for the other services, and which of them may ask."""

import hmac
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.empty_pb2 import Empty
from pydantic import SecretStr
from sqlalchemy.exc import DBAPIError

from citewell.errors import InvalidArgument, PermissionDenied, Unauthenticated
from citewell.fields import option
from citewell.v1.roles_pb2 import ROLE_UNSPECIFIED
from citewell_common.auth.admission import check_permission
from citewell_common.auth.caller import Caller
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.database.connection import Database
from citewell_common.internal.v1 import identity_pb2
from citewell_common.internal.v1.identity_pb2 import (
    AuthenticateRequest,
    DeleteSecretsRequest,
    DeliverRequest,
    GetAddressesRequest,
    GetAddressesResponse,
    GetChoresRequest,
    GetChoresResponse,
    GetDecidersRequest,
    GetDecidersResponse,
    GetSecretRequest,
    GetSubjectsRequest,
    GetSubjectsResponse,
    GetTokenKeysRequest,
    GetTokenKeysResponse,
    IssueTokenRequest,
    OpenModelRequest,
    OpenModelResponse,
    PutSecretRequest,
    PutSecretResponse,
    Record,
    RenewTokenRequest,
    ResolveSubjectsRequest,
    ResolveSubjectsResponse,
    Secret,
    SignSealsRequest,
    SignSealsResponse,
    Token,
)
from citewell_identity import deletions
from citewell_identity.accounts.callers import Tokens, account_with, as_caller
from citewell_identity.accounts.deciders import find_deciders
from citewell_identity.accounts.subjects import Subjects
from citewell_identity.audit import chain, file_names
from citewell_identity.keys import storage, visitors
from citewell_identity.limits import usage
from citewell_identity.models import Models
from citewell_identity.seals import Sealer
from citewell_identity.service_secrets import ServiceSecrets
from citewell_identity.sign_in import sessions

_RENEWABLE_SECONDS = 3600  # after a token's expiry; no step of a run takes longer


@dataclass(frozen=True)
class Doorkeeper:
    tokens: TokenVerifier
    service_keys: Mapping[str, SecretStr]

    async def admit(self, method: MethodDescriptor, secret: str) -> Caller | str:
        """A caller, or for an RPC that names its `callers`, the name of the service."""
        if allowed := option(method, identity_pb2.callers):
            service = self._service_with(secret)
            if service not in allowed and "*" not in allowed:
                raise PermissionDenied(f"the {service} service may not call {method.name}")
            return service
        caller = await self.tokens.verify(secret)
        check_permission(caller, method)
        return caller

    def _service_with(self, secret: str) -> str:
        for service, key in self.service_keys.items():
            if hmac.compare_digest(secret.encode(), key.get_secret_value().encode()):
                return service
        raise Unauthenticated("identity doesn't know this CITEWELL_SERVICE_KEY")


@dataclass(frozen=True)
class IdentityService:
    database: Database
    tokens: Tokens
    subjects: Subjects
    models: Models
    secrets: ServiceSecrets
    sealer: Sealer

    async def authenticate(self, service: str, request: AuthenticateRequest) -> Token:
        if request.HasField("cookie"):
            if row := await self.database.first(sessions.account_of(request.cookie, passive=request.passive)):
                return await self.tokens.for_account(row, in_browser=True)
            raise Unauthenticated("the session has ended; sign in again")
        if not (row := await self.database.first(storage.account_of(request.key))):
            raise Unauthenticated("the API key is wrong, has expired or has been revoked")
        visitor = visitors.visitor_id(row, request) if row.origins else None
        token = await self.tokens.for_account(row, visitor, scopes=tuple(row.scopes), agent=row.agent or "")
        if row.requests_per_minute:
            token.rates.add(counter=str(row.key_id), per_minute=row.requests_per_minute, source="this key")
        return token

    async def issue_token(self, service: str, request: IssueTokenRequest) -> Token:
        return await self._token_for(UUID(request.principal_id))

    async def renew_token(self, service: str, request: RenewTokenRequest) -> Token:
        try:
            caller = await self.tokens.verifier.verify(request.token, grace_seconds=_RENEWABLE_SECONDS)
        except Unauthenticated:  # which the client would take for its own token's expiry
            raise PermissionDenied("the token is not valid, or is too old to renew") from None
        if caller.role == ROLE_UNSPECIFIED:  # Citewell itself, which has no account
            return self.tokens.signer.token_for(caller)
        return await self._token_for(
            caller.id, scopes=caller.scopes, agent=caller.agent, in_browser=caller.in_browser
        )

    async def _token_for(self, principal: UUID, **limits: Any) -> Token:
        if row := await self.database.first(account_with(principal)):
            return await self.tokens.for_account(row, **limits)
        if row := await self.database.first(visitors.account_for(principal)):
            return await self.tokens.for_account(row, principal, **limits)
        raise PermissionDenied("the account has been disabled or deleted")

    async def get_token_keys(self, service: str, request: GetTokenKeysRequest) -> GetTokenKeysResponse:
        return GetTokenKeysResponse(jwks=await self.tokens.signer.jwks())

    async def open_model(self, service: str, request: OpenModelRequest) -> OpenModelResponse:
        return OpenModelResponse(model=await self.models.open(UUID(request.workspace_id), request.name))

    async def get_subjects(self, service: str, request: GetSubjectsRequest) -> GetSubjectsResponse:
        row = await self.database.first(account_with(UUID(request.principal_id)))
        return GetSubjectsResponse(ids=map(str, as_caller(row).subjects if row else ()))

    async def get_addresses(self, service: str, request: GetAddressesRequest) -> GetAddressesResponse:
        return GetAddressesResponse(
            addresses=await self.subjects.addresses(UUID(request.workspace_id), request.subjects)
        )

    async def get_deciders(self, service: str, request: GetDecidersRequest) -> GetDecidersResponse:
        return await find_deciders(self.database, list(map(UUID, request.subject_ids)), request.max_accounts)

    async def get_secret(self, service: str, request: GetSecretRequest) -> Secret:
        return await self.secrets.get(service, request.key)

    async def put_secret(self, service: str, request: PutSecretRequest) -> PutSecretResponse:
        return PutSecretResponse(done=await self.secrets.put(service, request))

    async def delete_secrets(self, service: str, request: DeleteSecretsRequest) -> Empty:
        await self.secrets.delete_all(service, request.prefix)
        return Empty()

    async def deliver(self, service: str, request: DeliverRequest) -> Empty:
        if not all(record.WhichOneof("about") for record in request.records):
            raise InvalidArgument("the record is of a kind that this release of identity doesn't know")
        for workspace in {record.workspace_id for record in request.records}:
            records = [record for record in request.records if record.workspace_id == workspace]
            try:
                await self._store(UUID(workspace), records)
            except (DBAPIError, OverflowError, ValueError) as error:
                cause = getattr(error, "orig", error)
                kind = records[0].WhichOneof("about")  # a relay reports only a record that failed alone
                raise InvalidArgument(f"identity can't store this {kind} record: {cause}") from error
        return Empty()

    async def _store(self, workspace: UUID, records: Sequence[Record]) -> None:
        async with self.database.transaction() as transaction:
            if files := [record.file_audience for record in records if record.HasField("file_audience")]:
                await file_names.store_audiences(transaction, workspace, files)
            if entries := [record.audit for record in records if record.HasField("audit")]:
                await chain.append(transaction, workspace, entries)
            if deleted := [record for record in records if record.HasField("deletion")]:
                await transaction.execute(deletions.enqueue(deleted))
            # Usage comes last, since its metrics can't be rolled back.
            if calls := [record for record in records if record.HasField("spending")]:
                await usage.count(transaction, workspace, calls)

    async def sign_seals(self, service: str, request: SignSealsRequest) -> SignSealsResponse:
        self.sealer.sign(request.seals)
        return SignSealsResponse(seals=request.seals)

    async def get_chores(self, service: str, request: GetChoresRequest) -> GetChoresResponse:
        return GetChoresResponse()

    async def resolve_subjects(
        self, caller: Caller, request: ResolveSubjectsRequest
    ) -> ResolveSubjectsResponse:
        return await self.subjects.resolve(
            caller, request.names, map(UUID, request.ids), skip_unknown=request.skip_unknown
        )
