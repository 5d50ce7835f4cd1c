"""How to run one process, and how to tell that it is ready."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

HOST = "127.0.0.1"

Probe = Callable[[], Awaitable[bool]]


@dataclass(frozen=True)
class Process:
    name: str
    command: Sequence[str | Path]
    is_ready: Probe
    environment: Mapping[str, str] = field(default_factory=dict)
    needs: Sequence[str] = ()
    repair: Callable[[], Awaitable[None]] | None = None  # called now and then, for what it won't mend itself


def stop_signal(name: str) -> signal.Signals:
    return (
        signal.SIGINT if name == "postgres" else signal.SIGTERM
    )  # on SIGTERM, Postgres waits for its clients


def listens_on(port: int) -> Probe:
    async def probe() -> bool:
        try:
            _, writer = await asyncio.open_connection(HOST, port)
        except OSError:
            return False
        writer.close()
        return True

    return probe


def answers_at(url: str, path: str) -> Probe:
    http = httpx2.AsyncClient(base_url=url, trust_env=False)

    async def probe() -> bool:
        try:
            return (await http.get(path)).is_success
        except httpx2.TransportError:
            return False

    return probe


def succeeds(*command: str | Path) -> Probe:
    async def probe() -> bool:
        child = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL)
        return await child.wait() == 0

    return probe
