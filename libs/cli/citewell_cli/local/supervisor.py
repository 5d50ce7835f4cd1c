"""Starts local mode's processes, restarts those that die, and stops them all when it is signalled."""

import asyncio
import logging
import os
import shutil
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from citewell.connection import Connection
from citewell.errors import CitewellError, FailedPrecondition
from citewell_cli.local.home import Home, write_privately
from citewell_cli.local.isolation import choose_isolation, isolated
from citewell_cli.local.ports import Ports
from citewell_cli.local.process import Process
from citewell_cli.local.programs import Programs
from citewell_cli.local.servers import servers
from citewell_cli.local.services import admin_key, services
from citewell_cli.local.state import ProcessState, State
from citewell_cli.local.stopping import stop_processes

_TRIES_AT_FIRST_START = 3
_LONGEST_PAUSE_SECONDS = 10
_HEALTHY_SECONDS = 5  # a process that was ready for this long is restarted at once
_SECONDS_BETWEEN_SAVES = 1  # while the state can't be written
_SECONDS_BETWEEN_REPAIRS = 10
_MAX_LOG_BYTES = 20 * 2**20

log = logging.getLogger("supervisor")


class Supervisor:
    def __init__(self, home: Home, state: State, processes: Sequence[Process]) -> None:
        self._home = home
        self._state = state
        self._processes = processes
        self._has_been_ready = {process.name: asyncio.Event() for process in processes}
        self._stop = asyncio.Event()
        self._is_unsaved = asyncio.Event()
        state.processes = [ProcessState(name=process.name) for process in processes]

    async def run(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, self._stop.set)
        try:
            async with asyncio.TaskGroup() as group:
                upkeep = self._repair(), self._retry_saving(), self._rotate_logs()
                jobs = [*map(self._keep_running, self._processes), *upkeep]
                tasks = [group.create_task(job) for job in jobs]
                await self._stop.wait()
                for task in tasks:
                    task.cancel()
        finally:
            log.info("stopping")
            await asyncio.to_thread(stop_processes, self._state.processes)

    async def run_for(self, job: Callable[[], Awaitable[None]]) -> None:
        """Does the job once all are ready, and then stops them."""

        async def when_ready() -> None:
            for has_been_ready in self._has_been_ready.values():
                await has_been_ready.wait()
            await job()

        work = asyncio.create_task(when_ready())
        work.add_done_callback(lambda _: self._stop.set())
        await self.run()
        if work.cancel():
            raise FailedPrecondition(self._state.error or "it was interrupted")
        await work

    async def _keep_running(self, process: Process) -> None:
        for need in process.needs:
            await self._has_been_ready[need].wait()
        failures = 0
        while True:
            failures = 0 if await self._run_once(process) > _HEALTHY_SECONDS else failures + 1
            if failures >= _TRIES_AT_FIRST_START and not self._has_been_ready[process.name].is_set():
                self._state.error = (
                    f"{process.name} won't start. Its log ends:\n{_tail(self._home.log(process.name))}"
                )
                self._save()
                self._stop.set()
                return
            await asyncio.sleep(min(0.1 * 2 ** min(failures, 10), _LONGEST_PAUSE_SECONDS))

    async def _run_once(self, process: Process) -> float:
        """Return for how many seconds the process was ready."""
        try:
            child = await self._spawn(process)
        except OSError as error:
            log.warning("%s can't be started: %s", process.name, error)
            return 0
        state = ProcessState.of(process.name, child.pid)
        self._record(state)
        while child.returncode is None and not await _is_ready(process):  # noqa: ASYNC110 - a poll
            await asyncio.sleep(0.1)
        ready_since = time.monotonic()
        if child.returncode is None:
            self._record(state.model_copy(update={"ready": True}))
            self._has_been_ready[process.name].set()
        log.warning("%s exited with %d", process.name, await child.wait())
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # its helpers
        self._record(ProcessState(name=process.name))
        return time.monotonic() - ready_since

    async def _spawn(self, process: Process) -> asyncio.subprocess.Process:
        with self._home.log(process.name).open("ab") as output:
            return await asyncio.create_subprocess_exec(
                *process.command,
                env={**os.environ, **process.environment},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def _record(self, new: ProcessState) -> None:
        self._state.processes = [new if old.name == new.name else old for old in self._state.processes]
        self._save()

    def _save(self) -> None:
        """Write the state for other commands. Supervision goes on without it, as on a full disk."""
        try:
            self._state.write(self._home)
        except OSError as error:
            if not self._is_unsaved.is_set():
                log.warning("the state can't be saved for now: %s", error)
            self._is_unsaved.set()
        else:
            self._is_unsaved.clear()

    async def _retry_saving(self) -> None:
        while await self._is_unsaved.wait():
            await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
            self._save()

    async def _repair(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_REPAIRS)
            for process in self._processes:
                if process.repair:
                    await process.repair()

    async def _rotate_logs(self) -> None:
        while True:
            for path in self._home.logs.glob("*.log"):
                with suppress(OSError):
                    _rotate(path)
            await asyncio.sleep(60)


async def _is_ready(process: Process) -> bool:
    try:
        return await process.is_ready()
    except OSError:  # a probe that runs a program may be short of memory or of files
        return False


def _rotate(path: Path) -> None:
    if path.stat().st_size > _MAX_LOG_BYTES:
        try:
            shutil.copyfile(path, path.with_suffix(".old"))
        finally:
            os.truncate(path, 0)  # also when there is no room for the copy, since this frees some


def _tail(path: Path) -> str:
    try:
        return "\n".join(path.read_text(errors="replace").splitlines()[-5:])[-2000:]
    except OSError as error:
        return str(error)


def all_processes(home: Home, ports: Ports, *, is_isolated: bool) -> list[Process]:
    programs = Programs.install()
    processes = [*servers(home, programs, ports), *services(home, programs, ports, is_isolated=is_isolated)]
    return [isolated(process, home, ports) for process in processes] if is_isolated else processes


def main(home: Home, port: int) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    os.umask(0o077)
    state = State(port=port, supervisor=ProcessState.of("supervisor", os.getpid()), processes=[])
    state.write(home)
    ports = Ports(http=port, gateway=port + 1)
    try:
        state.is_isolated = choose_isolation()
        processes = all_processes(home, ports, is_isolated=state.is_isolated)
    except CitewellError as error:
        state.error = str(error)
        state.write(home)
        return
    state.ports = ports
    write_privately(*Connection(state.url, admin_key(home)).as_file(home.path))
    asyncio.run(Supervisor(home, state, processes).run())


if __name__ == "__main__":
    main(Home(Path(sys.argv[1])), int(sys.argv[2]))
