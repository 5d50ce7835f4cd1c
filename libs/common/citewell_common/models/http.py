"""The connections to models' servers. Only administrators set their addresses, so no guard stands between."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from functools import cache

import httpx2

from citewell.v1.models_pb2 import Model
from citewell_common.charsets import assume_utf8

NO_KEY = "none"  # local servers want no key, but the SDKs insist on one
_DEFAULT_TIMEOUT_SECONDS = 120

_to_close: ContextVar[AsyncExitStack] = ContextVar("responses to close")


def timeout_seconds(model: Model) -> int:
    """Return how long the server may stay silent."""
    return model.timeout_seconds or _DEFAULT_TIMEOUT_SECONDS


@cache
def shared_http(*response_hooks: Callable[[httpx2.Response], Awaitable[None]]) -> httpx2.AsyncClient:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    hooks = [_close_later, assume_utf8, *response_hooks]
    # Each call sets a timeout of its own.
    return httpx2.AsyncClient(limits=limits, timeout=1800, event_hooks={"response": hooks})


@asynccontextmanager
async def closing_responses() -> AsyncIterator[None]:
    """Close each response that arrives within the block, at its end.

    Google's SDK leaves an abandoned stream open until it is garbage collected, and the model goes on writing.
    """
    async with AsyncExitStack() as stack:
        reset_token = _to_close.set(stack)
        try:
            yield
        finally:
            _to_close.reset(reset_token)


async def _close_later(response: httpx2.Response) -> None:
    if stack := _to_close.get(None):
        stack.push_async_callback(response.aclose)
