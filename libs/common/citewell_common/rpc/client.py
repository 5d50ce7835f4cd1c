"""A channel to another service, whose calls have a deadline, carry the trace and raise Citewell's errors."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, cast

import grpc
from opentelemetry import propagate

from citewell.errors import (
    CitewellError,
    DeadlineExceeded,
    OutOfRange,
    Unauthenticated,
    Unavailable,
    error_for,
)
from citewell_common.auth.caller import Credentials
from citewell_common.auth.tokens import EXPIRED
from citewell_common.rpc.tls import CERTIFICATE_NAME, client_credentials
from citewell_common.rpc.wire import CHANNEL_OPTIONS, LEAST_PING_MS, OWN_ERROR, RETRY_AFTER, TRANSIENT
from citewell_common.service import Service
from citewell_common.settings import TlsSettings

_DEADLINE_SECONDS = 30
_RESTART_SECONDS = 10  # a call waits this long for a service that is starting
# Calls take turns among an address's replicas, and leave out one that says it is draining.
_OVER_REPLICAS = {"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}
_OPTIONS = (
    *CHANNEL_OPTIONS,
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),  # gRPC's own grows to two minutes
    ("grpc.min_reconnect_backoff_ms", 3000),  # the time to connect, which a deleted pod's address uses up
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.keepalive_time_ms", 4 * LEAST_PING_MS),  # finds out that a machine has gone with a call in hand
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.service_config", json.dumps(_OVER_REPLICAS)),
)

Renew = Callable[[Credentials], Awaitable[Credentials]]


class NotSent(Unavailable):
    """The call never left this process."""


def open_channel(settings: TlsSettings, address: str) -> grpc.aio.Channel:
    if settings.tls_dir:
        options = *_OPTIONS, ("grpc.ssl_target_name_override", CERTIFICATE_NAME)
        return grpc.aio.secure_channel(address, client_credentials(settings.tls_dir), options)
    return grpc.aio.insecure_channel(address, _OPTIONS)


def connect(service: Service, name: str, address: str, renew: Renew | None = None) -> grpc.aio.Channel:
    """Open a channel. With `renew`, a call that is refused for its expired token is sent again.

    That repeats nothing, since a token is checked before the call is handled. An upload can't be sent again.
    """
    channel = open_channel(service.settings, address)
    service.on_stop(lambda: channel.close(None))
    return cast(grpc.aio.Channel, _Peer(name, channel, renew))


class _Peer:
    """Stands in for a channel. gRPC's interceptors would cost a task for every call."""

    def __init__(self, name: str, channel: grpc.aio.Channel, renew: Renew | None) -> None:
        self._name = name
        self._channel = channel
        self._renew = renew

    def unary_unary(self, *arguments: Any, **options: Any) -> Callable[..., Awaitable[Any]]:
        return self._with_one_reply(self._channel.unary_unary(*arguments, **options))

    def stream_unary(self, *arguments: Any, **options: Any) -> Callable[..., Awaitable[Any]]:
        start: Any = self._channel.stream_unary(*arguments, **options)

        async def call(requests: AsyncIterator[Any], *, metadata: Credentials, timeout: float) -> Any:
            # Written by hand: given the iterator, gRPC would hide an error that it raises.
            async with self._reached():
                upload = start(metadata=_traced(metadata), timeout=timeout)
                writing = asyncio.create_task(_write_all(upload, requests))
                # A server answers early to refuse. A write that failed after that would replace its answer.
                upload.add_done_callback(lambda _: writing.cancel())
                try:
                    await asyncio.wait([writing])
                    if not writing.cancelled():
                        writing.result()
                    return await upload
                finally:
                    upload.cancel()

        return call

    def unary_stream(self, *arguments: Any, **options: Any) -> Callable[..., AsyncIterator[Any]]:
        start: Any = self._channel.unary_stream(*arguments, **options)

        async def send(request: Any, metadata: Credentials, timeout: float) -> AsyncGenerator[Any]:
            async with self._reached():
                replies = start(request, metadata=_traced(metadata), timeout=timeout)
                try:
                    async for reply in replies:
                        yield reply
                finally:
                    replies.cancel()

        async def call(request: Any, *, metadata: Credentials, timeout: float) -> AsyncIterator[Any]:
            try:
                async with aclosing(send(request, metadata, timeout)) as replies:
                    async for reply in replies:
                        yield reply
            except Unauthenticated as error:
                async with aclosing(send(request, await self._renewed(metadata, error), timeout)) as replies:
                    async for reply in replies:
                        yield reply

        return call

    def _with_one_reply(self, start: Any) -> Callable[..., Awaitable[Any]]:
        async def send(request: Any, metadata: Credentials, timeout: float | None) -> Any:
            # Work with a time limit may really be too slow. Any other call is late only if a process hangs.
            async with self._reached(if_late=DeadlineExceeded if timeout else Unavailable):
                return await start(request, metadata=_traced(metadata), timeout=timeout or _DEADLINE_SECONDS)

        async def call(request: Any, *, metadata: Credentials = (), timeout: float | None = None) -> Any:
            try:
                return await send(request, metadata, timeout)
            except Unauthenticated as error:
                return await send(request, await self._renewed(metadata, error), timeout)

        return call

    async def _renewed(self, metadata: Credentials, refusal: Unauthenticated) -> Credentials:
        if not self._renew or str(refusal) != EXPIRED:
            raise refusal
        return await self._renew(metadata)

    @asynccontextmanager
    async def _reached(self, if_late: type[CitewellError] = DeadlineExceeded) -> AsyncIterator[None]:
        if self._channel.get_state() != grpc.ChannelConnectivity.READY:
            try:
                await asyncio.wait_for(self._channel.channel_ready(), _RESTART_SECONDS)
            except TimeoutError:
                raise NotSent(f"the {self._name} service is unavailable") from None
        try:
            yield
        except grpc.aio.AioRpcError as error:
            raise self._translate(error, if_late) from error

    def _translate(self, error: grpc.aio.AioRpcError, if_late: type[CitewellError]) -> CitewellError:
        trailers = dict(tuple(error.trailing_metadata() or ()))
        if OWN_ERROR in trailers:
            own_error = error_for(error.code().name, error.details() or "").until(trailers.get(RETRY_AFTER))
            own_error.is_transient = TRANSIENT in trailers
            return own_error
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return if_late(f"the {self._name} service did not answer in time")
        if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return OutOfRange(f"too large for the {self._name} service: {error.details()}")
        return Unavailable(f"the {self._name} service is unavailable")


async def _write_all(upload: Any, requests: AsyncIterator[Any]) -> None:
    with suppress(asyncio.InvalidStateError, grpc.aio.AioRpcError):  # awaiting the upload tells why
        async for request in requests:
            await upload.write(request)
        await upload.done_writing()


def _traced(metadata: Credentials) -> Credentials:
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return (*metadata, *headers.items())
