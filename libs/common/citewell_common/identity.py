"""The identity service, as the others use it."""

from collections.abc import Iterable
from uuid import UUID

import grpc
from google.protobuf.descriptor import MethodDescriptor

from citewell.codec import enum_name
from citewell.errors import InvalidArgument
from citewell.fields import option
from citewell.v1.models_pb2 import GetModelRequest, Model, Purpose
from citewell.v1.models_pb2_grpc import ModelServiceStub
from citewell_common.auth.admission import bearer_secret, check_permission
from citewell_common.auth.caller import Caller, Credentials, bearer
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.internal.v1.identity_pb2 import (
    DeliverRequest,
    GetSubjectsRequest,
    GetTokenKeysRequest,
    IssueTokenRequest,
    OpenModelRequest,
    RenewTokenRequest,
    ResolveSubjectsRequest,
    ResolveSubjectsResponse,
    carries_proof,
)
from citewell_common.internal.v1.identity_pb2_grpc import IdentityServiceStub
from citewell_common.rpc.client import connect
from citewell_common.service import Service
from citewell_common.settings import Settings


class Identity:
    def __init__(self, service: Service, settings: Settings) -> None:
        self._service = service
        self.channel = self.connect("identity", settings.identity_address)
        self.stub = IdentityServiceStub(self.channel)
        self.service_credentials = bearer(settings.service_key.get_secret_value())
        self.tokens = TokenVerifier(self._fetch_jwks)

    def connect(self, name: str, address: str) -> grpc.aio.Channel:
        """Open a channel to a service, on which a caller's token is renewed if the work has outlasted it."""
        return connect(self._service, name, address, self._renew)

    async def admit(self, method: MethodDescriptor, token: str) -> Caller | None:
        if option(method, carries_proof):
            return None
        caller = await self.tokens.verify(token)
        check_permission(caller, method)
        return caller

    async def resolve(
        self,
        caller: Caller,
        names: Iterable[str] = (),
        ids: Iterable[UUID] = (),
        *,
        skip_unknown: bool = False,
    ) -> ResolveSubjectsResponse:
        request = ResolveSubjectsRequest(names=names, ids=map(str, ids), skip_unknown=skip_unknown)
        if not request.names and set(request.ids) <= {str(caller.id)}:
            return ResolveSubjectsResponse(names_by_id={str(caller.id): caller.name})
        return await self.stub.ResolveSubjects(request, metadata=caller.credentials)

    async def check_model(self, caller: Caller, name: str, purpose: Purpose.ValueType) -> None:
        """That the caller may name it in a resource, for this purpose."""
        model = await ModelServiceStub(self.channel).GetModel(
            GetModelRequest(name=name), metadata=caller.credentials
        )
        if model.purpose != purpose:
            has, needs = enum_name(Purpose, model.purpose), enum_name(Purpose, purpose)
            raise InvalidArgument(f"model {name!r} has the purpose {has}, and {needs} is needed here")

    async def named_model(self, workspace: UUID, name: str) -> Model:
        """With its key. With no name it is the default model, which has no provider if there is none."""
        request = OpenModelRequest(workspace_id=str(workspace), name=name)
        return (await self.stub.OpenModel(request, metadata=self.service_credentials)).model

    async def caller_with_id(self, principal: UUID) -> Caller:
        """With their present rights, and a token."""
        request = IssueTokenRequest(principal_id=str(principal))
        return await self.tokens.verify(
            (await self.stub.IssueToken(request, metadata=self.service_credentials)).token
        )

    async def subjects_of(self, principal: str) -> list[UUID]:
        request = GetSubjectsRequest(principal_id=principal)
        return list(map(UUID, (await self.stub.GetSubjects(request, metadata=self.service_credentials)).ids))

    async def deliver(self, request: DeliverRequest) -> None:
        await self.stub.Deliver(request, metadata=self.service_credentials)

    async def _renew(self, credentials: Credentials) -> Credentials:
        request = RenewTokenRequest(token=bearer_secret(dict(credentials)["authorization"]))
        return bearer((await self.stub.RenewToken(request, metadata=self.service_credentials)).token)

    async def _fetch_jwks(self) -> str:
        return (await self.stub.GetTokenKeys(GetTokenKeysRequest(), metadata=self.service_credentials)).jwks
