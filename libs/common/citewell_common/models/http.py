"""The connections to models' servers. Only administrators set their addresses, so no guard stands between."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from functools import cache

import httpx2

OPENAI_URL = "https://api.openai.com/v1"

_to_close: ContextVar[AsyncExitStack] = ContextVar("responses to close")


@cache
def shared_http(*response_hooks: Callable[[httpx2.Response], Awaitable[None]]) -> httpx2.AsyncClient:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    hooks = [_close_later, *response_hooks]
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
