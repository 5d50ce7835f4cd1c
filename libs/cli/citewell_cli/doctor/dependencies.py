"""The checks that apply to the `CITEWELL_*` settings in the environment."""

import os
from functools import partial
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from citewell_cli.doctor import servers
from citewell_cli.doctor.findings import Check, Trouble
from citewell_cli.topology import SERVICES
from citewell_common.auth.caller import NO_CALLER
from citewell_common.internal.v1.entailment_pb2 import CheckEntailmentModelRequest
from citewell_common.internal.v1.entailment_pb2_grpc import EntailmentServiceStub
from citewell_common.internal.v1.sandbox_pb2 import CheckBackendRequest
from citewell_common.internal.v1.sandbox_pb2_grpc import SandboxServiceStub
from citewell_common.rpc.client import open_channel
from citewell_common.settings import TlsSettings

# By the setting that names it: each server, its check, and what else may be wrong if that fails.
_SERVERS = {
    "DATABASE_URL": ("postgres", servers.check_postgres, "its password, database and sslmode"),
    "OPENSEARCH_URL": ("opensearch", servers.check_opensearch, "its password and certificate"),
    "TEMPORAL_ADDRESS": ("temporal", servers.check_temporal, "the namespace, TLS and credentials"),
    "NATS_URL": ("nats", servers.check_nats, "its token and certificate"),
    "BLOB_URL": ("blobs", servers.check_blobs, "that the bucket exists, and the credentials for it"),
}


def dependency_checks() -> list[Check]:
    checks = [
        Check(name, run, f"see that it runs and can be reached at CITEWELL_{setting}; check {doubt}")
        for setting, (name, run, doubt) in _SERVERS.items()
        if os.environ.get(f"CITEWELL_{setting}")
    ]
    for name in SERVICES:
        if address := os.environ.get(f"CITEWELL_{name.upper().replace('-', '_')}_ADDRESS"):
            advice = f"read the log of {name}, and see that {address} can be reached"
            checks.append(Check(name, partial(_check_service, address), advice))
            if name == "retrieval":
                checks.append(Check("entailment", partial(_check_entailment_model, address), advice))
            if name == "sandbox-broker":
                checks.append(Check("sandbox", partial(_check_sandbox, address), advice))
    return checks


async def _check_service(address: str) -> str:
    async with open_channel(TlsSettings.from_environment(), address) as channel:
        stub: Any = HealthStub(channel)
        try:
            reply = await stub.Check(HealthCheckRequest())
        except grpc.aio.AioRpcError as error:
            raise ConnectionError(error.details()) from None
    if reply.status != HealthCheckResponse.SERVING:
        raise ConnectionError("it is stopping")
    return "serving"


async def _check_entailment_model(address: str) -> str:
    async with open_channel(TlsSettings.from_environment(), address) as channel:
        stub: Any = EntailmentServiceStub(channel)
        try:
            reply = await stub.CheckEntailmentModel(CheckEntailmentModelRequest(), metadata=NO_CALLER)
        except grpc.aio.AioRpcError as error:
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise ConnectionError("the retrieval service doesn't answer") from None
            raise Trouble(error.details() or "", "see 'The entailment model' in docs/models.md") from None
    return f"{reply.model} checks statements in {', '.join(reply.languages)}"


async def _check_sandbox(address: str) -> str:
    async with open_channel(TlsSettings.from_environment(), address) as channel:
        stub: Any = SandboxServiceStub(channel)
        try:
            await stub.CheckBackend(CheckBackendRequest(), metadata=NO_CALLER)
        except grpc.aio.AioRpcError as error:
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise ConnectionError("its broker doesn't answer") from None
            raise Trouble(error.details() or "", "see 'Enabling a sandbox' in docs/sandbox.md") from None
    return "the broker reports no failure"
