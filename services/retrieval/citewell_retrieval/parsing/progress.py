"""Carries a reader's progress out of the child process, as datagrams on a local socket."""

import asyncio
import logging
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio

log = logging.getLogger(__name__)

OnProgress = Callable[[int, int], Awaitable[None]]  # takes the pages read, and their total

_SECONDS_BETWEEN_REPORTS = 1.0  # each is a write to Postgres; a file that is read faster causes none
_REPORT = struct.Struct("II")


@asynccontextmanager
async def relayed_to(on_progress: OnProgress) -> AsyncIterator[Callable[[int, int], None]]:
    """Give a function for the child to call. The latest of its calls is passed on, at a bounded rate."""
    loop = asyncio.get_running_loop()
    relay = _Relay()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("")  # Linux picks a free address that needs no file
        receiver.setblocking(False)
        loop.add_reader(receiver.fileno(), relay.receive, receiver)
        relaying = asyncio.create_task(relay.run(on_progress))
        try:
            yield partial(_send, receiver.getsockname())
        finally:
            loop.remove_reader(receiver.fileno())
            relay.stop()
            await relaying  # so that no report lands after the caller's next step


class _Relay:
    def __init__(self) -> None:
        self._latest = (0, 0)
        self._has_news = asyncio.Event()
        self._scope = anyio.CancelScope()

    def receive(self, receiver: socket.socket) -> None:
        self._latest = _REPORT.unpack(receiver.recv(_REPORT.size))
        self._has_news.set()

    async def run(self, on_progress: OnProgress) -> None:
        with self._scope:
            while True:
                await self._has_news.wait()
                await anyio.sleep(_SECONDS_BETWEEN_REPORTS)
                self._has_news.clear()
                with anyio.CancelScope(shield=True):
                    await self._report(on_progress)

    def stop(self) -> None:
        self._scope.cancel()

    async def _report(self, on_progress: OnProgress) -> None:
        try:
            await on_progress(*self._latest)
        except Exception:  # a lost report isn't worth the minutes of reading so far
            log.exception("a file's progress could not be stored")


def _send(address: bytes, pages_read: int, page_count: int) -> None:
    # It waits while the service's queue is full. If the service has gone, nobody wants the report.
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(_REPORT.pack(pages_read, page_count), address)
