"""A gRPC server built from descriptors. Each call is traced, admitted and validated before its handler."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager
from functools import partial
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import Any
from urllib.parse import quote, unquote

import grpc
from google.protobuf.descriptor import MethodDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from opentelemetry import metrics, propagate, trace

from citewell.errors import CitewellError, FailedPrecondition, Internal
from citewell.fields import snake_case
from citewell.routes import reply_class, request_class, rpc_path
from citewell_common.auth.admission import bearer_secret
from citewell_common.rpc.tls import server_credentials
from citewell_common.rpc.validation import validate
from citewell_common.rpc.wire import CHANNEL_OPTIONS, LEAST_PING_MS, OWN_ERROR, RETRY_AFTER, TRANSIENT
from citewell_common.service import Service
from citewell_common.settings import Settings

# A handler takes what `Admit` returned, and the request. A streaming one is an async generator.
Handlers = Mapping[MethodDescriptor, Callable[[Any, Any], Any]]
Admit = Callable[[MethodDescriptor, str], Awaitable[object]]

# An error's message travels percent-encoded in trailers. Services take 64 KB of those, and other clients 8.
_ERROR_BYTES, _PUBLIC_ERROR_BYTES = 48_000, 7000
_NOTICE_SECONDS = 0.5  # for clients to hear that a replica drains, and for their last calls to arrive
_OPTIONS = (
    *CHANNEL_OPTIONS,
    ("grpc.so_reuseport", 0),  # by default gRPC shares a taken port in silence
    ("grpc.max_connection_age_ms", 60_000),  # calls go on, and clients look the name up and find new replicas
    ("grpc.http2.min_ping_interval_without_data_ms", LEAST_PING_MS),
)

log = logging.getLogger(__name__)
_tracer = trace.get_tracer(__name__)
_durations = metrics.get_meter(__name__).create_histogram(
    "rpc.server.call.duration",
    unit="s",
    explicit_bucket_boundaries_advisory=[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60],
)


def handlers_of(
    proto: ModuleType,
    implementation: object,
    *,
    standard: Handlers = MappingProxyType({}),
    leave_out: Sequence[str] = (),
) -> Handlers:
    """For the one service in a generated module. `GetRun` is handled by `implementation.get_run`.

    `standard` are a resource's five, if the service has those too.
    """
    [service] = proto.DESCRIPTOR.services_by_name.values()
    methods = [
        method for method in service.methods if method.name not in leave_out and method not in standard
    ]
    return {**standard, **{method: getattr(implementation, snake_case(method.name)) for method in methods}}


async def serve(service: Service, admit: Admit, *handlers: Handlers, is_public: bool = False) -> None:
    """The public server has no TLS of its own: the proxy in front of it ends that, as it does for HTTP."""
    server, error_bytes = (
        grpc.aio.server(options=_OPTIONS),
        _PUBLIC_ERROR_BYTES if is_public else _ERROR_BYTES,
    )
    by_service: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for method, handler in (item for group in handlers for item in group.items()):
        methods = by_service.setdefault(method.containing_service.full_name, {})
        methods[method.name] = _grpc_handler(method, partial(_handle, method, admit, handler, error_bytes))
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(*item) for item in by_service.items()]
    )
    status = health.aio.HealthServicer()
    for name in by_service:
        await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection([*by_service, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    _listen(server, service.settings, None if is_public else service.settings.tls_dir)
    await server.start()

    async def drain() -> None:
        await status.enter_graceful_shutdown()
        await asyncio.sleep(_NOTICE_SECONDS)
        await server.stop(service.settings.drain_seconds)

    service.on_drain(drain)


def _listen(server: grpc.aio.Server, settings: Settings, tls_dir: Path | None) -> None:
    host = f"[{settings.listen_host}]" if ":" in settings.listen_host else settings.listen_host
    address = f"{host}:{settings.grpc_port}"
    try:
        if tls_dir:
            server.add_secure_port(address, server_credentials(tls_dir))
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        doubt = "is the port taken" + f", or the certificate in {tls_dir} broken" * bool(tls_dir)
        raise FailedPrecondition(f"can't listen on {address}; {doubt}?") from None


def _grpc_handler(method: MethodDescriptor, behaviour: Any) -> "grpc.RpcMethodHandler[Any, Any]":
    takes, gives = (
        "stream" if flag else "unary" for flag in (method.client_streaming, method.server_streaming)
    )
    make: Callable[..., grpc.RpcMethodHandler[Any, Any]] = getattr(
        grpc, f"{takes}_{gives}_rpc_method_handler"
    )
    return make(behaviour, request_class(method).FromString, reply_class(method).SerializeToString)


async def _handle(
    method: MethodDescriptor,
    admit: Admit,
    handler: Callable[[Any, Any], Any],
    error_bytes: int,
    request: Any,
    context: "grpc.aio.ServicerContext[Any, Any]",
) -> Any:
    metadata = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
    try:
        with _observed(method, metadata):
            caller = await admit(method, bearer_secret(metadata.get("authorization", "")))
            if method.client_streaming:
                return await handler(caller, _each_validated(request))
            validate(request)
            if not method.server_streaming:
                return await handler(caller, request)
            async with aclosing(handler(caller, request)) as replies:
                async for reply in replies:
                    await context.write(reply)
    except CitewellError as error:
        await context.abort(
            error.status,
            unquote(quote(str(error), safe=" ", errors="replace")[:error_bytes]),
            _trailers_for(error),
        )


def _trailers_for(error: CitewellError) -> tuple[tuple[str, str], ...]:
    trailers = {OWN_ERROR: "1"}
    if error.retry_after_seconds:
        trailers[RETRY_AFTER] = str(error.retry_after_seconds)
    if error.is_transient:
        trailers[TRANSIENT] = "1"
    return tuple(trailers.items())


async def _each_validated(requests: AsyncIterator[Any]) -> AsyncIterator[Any]:
    async for request in requests:
        validate(request)
        yield request


@contextmanager
def _observed(method: MethodDescriptor, metadata: Mapping[str, str]) -> Iterator[None]:
    """Traces and times a call. An unexpected error is logged, and kept from the caller."""
    name = rpc_path(method)[1:]
    started, status = time.monotonic(), grpc.StatusCode.CANCELLED
    with _tracer.start_as_current_span(name, propagate.extract(metadata), trace.SpanKind.SERVER) as span:
        try:
            yield
            status = grpc.StatusCode.OK
        except CitewellError as error:
            status = error.status
            raise
        except Exception as error:
            status = grpc.StatusCode.INTERNAL
            log.exception("%s failed", name)
            raise Internal(f"{method.name} failed unexpectedly; the service's log has the cause") from error
        finally:
            outcome = {"rpc.system.name": "grpc", "rpc.method": name, "rpc.response.status_code": status.name}
            span.set_attributes(outcome)
            _durations.record(time.monotonic() - started, outcome)
