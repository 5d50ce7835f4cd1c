"""Keeps connections open between uses."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)
C = TypeVar("C")

_IDLE_SECONDS = 300
_MOST_IDLE = 100
_TRUSTED_SECONDS = 0.5  # after longer, a connection is checked before it is used


class _Held(Generic[C]):
    """A task of its own holds it, since anyio's scopes must end in the task that began them."""

    def __init__(self, opening: AbstractAsyncContextManager[C]) -> None:
        self.users = 0
        self.last_used = time.monotonic()
        self.ready: asyncio.Future[C] = asyncio.get_running_loop().create_future()
        self.closing = asyncio.Event()
        self.idle_timer: asyncio.TimerHandle | None = None
        self.task = asyncio.create_task(self._hold(opening))

    def stop_idle_timer(self) -> None:
        if self.idle_timer:
            self.idle_timer.cancel()

    def close(self) -> None:
        self.stop_idle_timer()
        self.closing.set()
        if not self.ready.done():
            self.task.cancel()

    async def _hold(self, opening: AbstractAsyncContextManager[C]) -> None:
        try:
            async with opening as connection:
                self.ready.set_result(connection)
                await self.closing.wait()
        except Exception as error:  # noqa: BLE001 - whoever waits for the connection gets it
            if not self.ready.done():
                self.ready.set_exception(error)
        finally:
            self.closing.set()


class Pool(Generic[K, C]):
    def __init__(
        self,
        connect: Callable[[K], AbstractAsyncContextManager[C]],
        check: Callable[[C], Awaitable[object]],
        idle_seconds: float = _IDLE_SECONDS,
    ) -> None:
        self._connect = connect
        self._check = check
        self._idle_seconds = idle_seconds
        self._held: dict[K, _Held[C]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def connection(self, key: K) -> AsyncIterator[C]:
        """A use that fails leaves the connection to be checked before the next."""
        if (
            (held := self._held.get(key))
            and not held.users
            and time.monotonic() - held.last_used > _TRUSTED_SECONDS
        ):
            await self._close_if_broken(held)
        if not (held := self._held.get(key)) or held.closing.is_set():
            held = self._held[key] = _Held(self._connect(key))
            self._tasks.add(held.task)
            held.task.add_done_callback(partial(self._forget, key, held))
        held.stop_idle_timer()
        held.users += 1
        held.last_used = 0
        try:
            yield await asyncio.shield(held.ready)
            held.last_used = time.monotonic()
        finally:
            held.users -= 1
            if not held.users:
                self._leave_idle(held)

    async def close(self) -> None:
        for held in self._held.values():
            held.close()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=5)

    def _leave_idle(self, held: _Held[C]) -> None:
        held.idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, held.close)
        idle = [each for each in self._held.values() if not each.users and not each.closing.is_set()]
        if len(idle) > _MOST_IDLE:
            min(idle, key=lambda each: each.last_used).close()

    def _forget(self, key: K, held: _Held[C], task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if self._held.get(key) is held:
            del self._held[key]

    async def _close_if_broken(self, held: _Held[C]) -> None:
        try:
            await asyncio.wait_for(self._check(held.ready.result()), 5)
        except Exception as error:  # noqa: BLE001 - whatever the fault, a new connection is the cure
            # Only its type, since its text may hold a key.
            log.info("a kept connection failed its check: %s", type(error).__name__)
            if not held.users:
                held.close()
