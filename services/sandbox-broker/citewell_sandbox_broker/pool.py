"""Hands out sandboxes that no code has run in, and keeps a few ready."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from citewell.errors import CitewellError, Unavailable
from citewell_common.service import Service
from citewell_sandbox_broker.backends.protocol import Backend
from citewell_sandbox_broker.guest.wire import SPARE_SECONDS
from citewell_sandbox_broker.sandbox import Sandbox
from citewell_sandbox_broker.settings import BrokerSettings

START_SECONDS = 300  # a node may have to pull the image
_SWEEP_SECONDS = 2
_IDLE_ENOUGH_TO_YIELD_SECONDS = 60


class Pool:
    def __init__(self, backend: Backend, settings: BrokerSettings) -> None:
        self.backend = backend
        self._settings = settings
        self._spares: deque[tuple[asyncio.Task[str], float]] = deque()  # each with its last time for use
        self.trouble = ""  # the cause of the last failure, until a sandbox starts
        self._admission = asyncio.Lock()
        self._was_drawn_on = asyncio.Event()

    @asynccontextmanager
    async def connect(self, name: str) -> AsyncIterator[Sandbox]:
        async with self.backend.connect(name) as channel:
            yield Sandbox(channel, self._settings.limits)

    async def take(self) -> str:
        """Even a spare that is still starting is ahead of a new one."""
        return await (self._spares.popleft()[0] if self._spares else self._start(may_evict=True))

    def refill_soon(self) -> None:
        self._was_drawn_on.set()

    def keep_warm(self, service: Service) -> None:
        service.every("keep sandboxes warm", _SWEEP_SECONDS, self._run_round, wake=self._was_drawn_on)

    async def close(self) -> None:
        for start, _ in self._spares:
            start.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await self.backend.destroy(await start)

    async def _run_round(self) -> None:
        try:
            await self._replace_spares()
        except Exception as error:
            is_expected = isinstance(error, CitewellError)
            self.trouble = (
                str(error) if is_expected else "no sandbox can be started; the broker's log has the cause"
            )
            raise

    async def _replace_spares(self) -> None:
        """A spare's failure is raised once it has been replaced, so rounds back off until one starts."""
        ready = [spare for spare in self._spares if spare[0].done()]
        living = await self.backend.sweep()
        failure: BaseException | None = None
        for spare in ready:
            start, last_time = spare
            if spare not in self._spares:  # it was taken meanwhile
                continue
            if start.exception():
                failure = start.exception()
                self._spares.remove(spare)
            elif start.result() not in living or last_time < time.monotonic():
                self._spares.remove(spare)
                await self.backend.destroy(start.result())
        shelf_life = min(SPARE_SECONDS * 2 / 3, self._settings.sandbox_lifetime_seconds / 4)
        room = self._settings.sandbox_sessions - len(living)
        for _ in range(min(self._settings.sandbox_spares - len(self._spares), room)):
            self._spares.append(
                (asyncio.create_task(self._start(may_evict=False)), time.monotonic() + shelf_life)
            )
        if failure:
            raise failure

    async def _start(self, *, may_evict: bool) -> str:
        name = f"sandbox-{secrets.token_hex(16)}"
        try:
            async with asyncio.timeout(START_SECONDS):
                async with self._admission:
                    await self._make_room(may_evict=may_evict)
                    await self.backend.create(name)
                await self.backend.await_start(name)
                async with self.connect(name) as sandbox:
                    await sandbox.greet()
        except BaseException as error:
            await self.backend.destroy(name)
            if isinstance(error, ConnectionError | TimeoutError):
                raise Unavailable("a sandbox did not start") from error
            raise
        self.trouble = ""
        return name

    async def _make_room(self, *, may_evict: bool) -> None:
        """A run that waits for a person gives up its kernel to one that has work for it."""
        if len(living := await self.backend.sweep()) < self._settings.sandbox_sessions:
            return None
        for name in living if may_evict else ():
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(1), self.connect(name) as sandbox:
                    idle_seconds = await sandbox.idle_seconds()
                if idle_seconds > _IDLE_ENOUGH_TO_YIELD_SECONDS:
                    return await self.backend.destroy(name)
        raise Unavailable(f"all {self._settings.sandbox_sessions} sandboxes are in use")
