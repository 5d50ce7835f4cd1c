"""The life of a service's process: start its parts, wait for a signal, drain, stop them in reverse."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any, TypeVar

import uvloop
from opentelemetry import metrics
from opentelemetry.metrics import Observation

from citewell.errors import FailedPrecondition, Unavailable
from citewell_common.periodic import PeriodicJob
from citewell_common.settings import Settings
from citewell_common.telemetry import configure_export, configure_logs

T = TypeVar("T")
S = TypeVar("S", bound=Settings)

_RETRY_SECONDS = 2
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # by then most of a request's have been freed

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self, name: str, settings: Settings, tasks: asyncio.TaskGroup, parts: AsyncExitStack
    ) -> None:
        self.name = name
        self.settings = settings
        self.is_ready = False
        self._drains: list[Callable[[], Awaitable[object]]] = []
        self._background: set[asyncio.Task[None]] = set()
        self._tasks = tasks
        self._parts = parts

    async def enter(self, part: AbstractAsyncContextManager[T]) -> T:
        return await self._parts.enter_async_context(part)

    def on_stop(self, callback: Callable[[], Awaitable[object]]) -> None:
        self._parts.push_async_callback(callback)

    def on_drain(self, callback: Callable[[], Awaitable[object]]) -> None:
        """It takes no new work, and lets what is in hand end. All run together, before anything stops."""
        self._drains.append(callback)

    async def drain(self) -> None:
        self.is_ready = False
        await asyncio.gather(*(drain() for drain in self._drains))

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """If the work fails, the process ends, and whatever supervises it starts it afresh."""
        task = self._tasks.create_task(work)

        async def stop() -> None:
            task.cancel()
            await asyncio.wait([task])

        self.on_stop(stop)

    def in_background(self, work: Coroutine[Any, Any, object]) -> None:
        """Do something that nobody waits for, and that the reconciler makes up for if it fails."""

        async def log_failure() -> None:
            try:
                await work
            except Exception as error:
                log.warning("left to the reconciler: %s", error, exc_info=not isinstance(error, Unavailable))

        task = asyncio.create_task(log_failure())
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def every(
        self,
        name: str,
        seconds: float,
        work: Callable[[], Awaitable[object]],
        wake: asyncio.Event | None = None,
    ) -> None:
        """Start a periodic loop. `docs/architecture.md` lists them all. `wake` starts a round early."""
        job = PeriodicJob(name, seconds, work)
        woken = wake or asyncio.Event()

        async def repeat() -> None:
            while True:
                await job.run()
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), job.seconds_until_due)
                woken.clear()

        self.spawn(repeat())


async def once_available(reach: Callable[[], Awaitable[T]]) -> T:
    """In a cluster, a service may start before what it needs."""
    while True:
        try:
            return await reach()
        except Unavailable as error:
            log.warning("waiting, since %s", ": ".join(map(str, filter(None, (error, error.__cause__)))))
        await asyncio.sleep(_RETRY_SECONDS)


def run_service(name: str, settings_type: type[S], start: Callable[[Service, S], Awaitable[None]]) -> None:
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # its handlers stall the start of a child for seconds
    settings = settings_type.from_environment()
    configure_logs(name, settings.log_level)
    configure_export(name)

    async def live() -> None:
        async with asyncio.TaskGroup() as tasks, AsyncExitStack() as parts:
            service = Service(name, settings, tasks, parts)
            metrics.get_meter(__name__).create_observable_gauge(
                "citewell.ready", [lambda _: [Observation(int(service.is_ready))]]
            )
            if port := settings.probe_port:
                from citewell_common.probes import serving_probes  # slow to import

                await service.enter(serving_probes(settings.listen_host, port, lambda: service.is_ready))
            try:
                await start(service, settings)
                gc.freeze()  # spares each full collection a walk through every imported module
                gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
                service.is_ready = True
                log.info("ready")
                await asyncio.Event().wait()
            finally:
                await service.drain()

    try:
        uvloop.run(_until_signalled(live()))
    except Exception as failure:
        cause = failure.exceptions[0] if isinstance(failure, ExceptionGroup) else failure
        log.error("stopped by an error: %s", cause, exc_info=not isinstance(cause, FailedPrecondition))
        raise SystemExit(1) from None


async def _until_signalled(work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        await task
    log.info("stopped")
