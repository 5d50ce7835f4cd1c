"""The connection to Temporal, and a service's worker on it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote, urlsplit

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.contrib.opentelemetry import TracingInterceptor
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import GrpcCompression, HttpConnectProxyConfig, RPCError, TLSConfig
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from citewell.errors import Unavailable
from citewell_common.activities import HEARTBEAT_SECONDS, ActivityGuard
from citewell_common.service import Service
from citewell_common.settings import TemporalSettings

# How soon Temporal gives a dead worker's activity to another.
HEARTBEAT_TIMEOUT = timedelta(seconds=10)
CALL_TIMEOUT = timedelta(seconds=10)
# The options of a short activity that is retried until it succeeds.
UNTIL_DONE: dict[str, Any] = {
    "start_to_close_timeout": timedelta(minutes=1),
    "retry_policy": RetryPolicy(maximum_interval=timedelta(seconds=5)),
}


async def connect_temporal(settings: TemporalSettings) -> Client:
    as_json = LogForwardingConfig(logging.getLogger("temporalio.core"))  # its Rust core prints its own format
    logs = LoggingConfig(LoggingConfig.default.filter, as_json)
    try:
        client = await Client.connect(
            settings.temporal_address,
            namespace=settings.temporal_namespace,
            api_key=settings.temporal_api_key.get_secret_value() or None,
            tls=_tls(settings),
            http_connect_proxy_config=_proxy(settings),
            runtime=Runtime(telemetry=TelemetryConfig(logging=logs)),
            interceptors=[TracingInterceptor()],
            grpc_compression=GrpcCompression.NONE,  # its messages are small
        )
    except RuntimeError as error:
        raise Unavailable("Temporal is unavailable") from error
    with reaching_temporal():
        namespace = DescribeNamespaceRequest(namespace=client.namespace)
        await client.workflow_service.describe_namespace(namespace, timeout=CALL_TIMEOUT)
    return client


def _tls(settings: TemporalSettings) -> TLSConfig | bool:
    if folder := settings.temporal_client_cert_dir:
        certificate, key = ((folder / name).read_bytes() for name in ("tls.crt", "tls.key"))
        return TLSConfig(client_cert=certificate, client_private_key=key)
    return settings.temporal_tls or bool(settings.temporal_api_key)


def _proxy(settings: TemporalSettings) -> HttpConnectProxyConfig | None:
    url = urlsplit(settings.temporal_proxy_url.get_secret_value())
    if not url.netloc:
        return None
    login = (unquote(url.username), unquote(url.password or "")) if url.username else None
    return HttpConnectProxyConfig(url.netloc.rpartition("@")[2], login)


async def start_worker(
    service: Service,
    client: Client,
    workflows: Sequence[type],
    activities: Sequence[Callable[..., Any]],
    at_once: int,
    task_queue: str = "",
) -> None:
    """By default, on the task queue that is named after the service."""
    worker = Worker(
        client,
        task_queue=task_queue or service.name,
        build_id=version("citewell"),  # by default it reads and hashes every imported module
        workflows=workflows,
        activities=activities,
        interceptors=[ActivityGuard()],
        max_concurrent_activities=at_once,
        # The sandbox imports a workflow's module again for every run. Replay tests guard determinism instead.
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
        graceful_shutdown_timeout=timedelta(seconds=service.settings.drain_seconds),
    )
    await service.enter(worker)
    service.on_drain(worker.shutdown)


@contextmanager
def reaching_temporal() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise Unavailable(f"Temporal is unavailable: {error.message}") from error
