"""What every service's gRPC server does before a handler runs."""

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from joserfc.jwk import OKPKey

from citewell.fields import option
from citewell.routes import routes
from citewell.v1 import options_pb2
from citewell.v1.agents_pb2 import ListAgentsRequest
from citewell.v1.agents_pb2_grpc import AgentServiceStub
from citewell_cli.topology import SERVICES
from citewell_common.auth.caller import bearer
from citewell_common.auth.tokens import TokenVerifier, sign
from citewell_common.internal.v1.identity_pb2 import (
    AuthenticateRequest,
    GetTokenKeysRequest,
    OpenModelRequest,
)
from citewell_common.internal.v1.identity_pb2_grpc import IdentityServiceStub


def channel_to(stack, service):
    return grpc.insecure_channel(f"127.0.0.1:{stack.setting(service, 'grpc_port')}")


def refusal(call, request, secret):
    with pytest.raises(grpc.RpcError) as raised:
        call(request, metadata=bearer(secret))
    return raised.value.code()


def test_every_public_rpc_declares_a_permission():
    assert [
        path for path, route in routes().items() if not option(route.method, options_pb2.permission)
    ] == []


@pytest.mark.parametrize("service", SERVICES)
def test_each_service_has_health_and_reflection(stack, service):
    with channel_to(stack, service) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert any(
            name.startswith("citewell_common.internal." if service == "sandbox-broker" else "citewell.v1.")
            for name in ProtoReflectionDescriptorDatabase(channel).get_services()
        )


async def test_a_service_takes_only_tokens_that_identity_signed(stack):
    with channel_to(stack, "identity") as to_identity, channel_to(stack, "agent") as to_agent:
        identity, as_gateway = (
            IdentityServiceStub(to_identity),
            bearer(stack.setting("gateway", "service_key")),
        )
        token = identity.Authenticate(AuthenticateRequest(key=stack.admin_key), metadata=as_gateway).token
        call = AgentServiceStub(to_agent).ListAgents
        call(ListAgentsRequest(), metadata=bearer(token))

        async def jwks():
            return identity.GetTokenKeys(GetTokenKeysRequest(), metadata=as_gateway).jwks

        self_signed = sign(
            await TokenVerifier(jwks).verify(token), OKPKey.generate_key("Ed25519", auto_kid=True)
        )
        other_signature = f"{token.rpartition('.')[0]}.{self_signed.rpartition('.')[2]}"
        for secret in (self_signed, other_signature, stack.admin_key, ""):
            assert refusal(call, ListAgentsRequest(), secret) == grpc.StatusCode.UNAUTHENTICATED


def test_only_the_agent_service_gets_a_models_key(stack):
    with channel_to(stack, "identity") as channel:
        call = IdentityServiceStub(channel).OpenModel
        assert (
            refusal(call, OpenModelRequest(), stack.setting("gateway", "service_key"))
            == grpc.StatusCode.PERMISSION_DENIED
        )
        assert refusal(call, OpenModelRequest(), stack.admin_key) == grpc.StatusCode.UNAUTHENTICATED
