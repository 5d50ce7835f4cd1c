"""Starts and stops a home's supervisor. One command at a time does either."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from citewell.errors import DeadlineExceeded, FailedPrecondition
from citewell_cli.local.home import Home
from citewell_cli.local.isolation import ISOLATED_SERVERS, choose_isolation
from citewell_cli.local.ports import Ports, why_unusable
from citewell_cli.local.programs import Programs
from citewell_cli.local.state import ORPHANS_ADVICE, ProcessState, State
from citewell_cli.local.stopping import stop_processes, stop_together
from citewell_cli.local.supervisor import Supervisor, all_processes
from citewell_cli.output import tell
from citewell_common.onnx_files import entailment_files, onnx_files
from citewell_common.settings import EntailmentSettings

_DEFAULT_PORT = 8420
_START_SECONDS = 300
_STOP_SECONDS = 90


def running_state(home: Home) -> State:
    state = State.read(home)
    if state and state.orphans():
        raise FailedPrecondition(f"{state.describe_orphans()}; {ORPHANS_ADVICE}")
    if not (state and state.supervisor.find()):
        raise FailedPrecondition(f"Citewell is not running in {home.path}; start it with `citewell up`")
    return state


def start(home: Home, port: int | None) -> subprocess.Popen[bytes] | None:
    """Returns once everything is ready: the new supervisor, or nothing if one was running."""
    with home.lock("control"):
        state = State.read(home)
        if state and state.supervisor.find():
            if port not in (None, state.port):
                raise FailedPrecondition(
                    f"Citewell is already running at {state.url}; run `citewell down` first"
                )
            _await_ready(home, state.supervisor.pid, lambda: bool(state.supervisor.find()))
            return None
        if state and state.orphans():
            tell("The supervisor has died. Stopping the processes that it left, to start them anew.")
            port = port or state.port  # where their clients expect them
        _stop(home)
        port = port or _DEFAULT_PORT
        for each, use in ((port, "HTTP"), (port + 1, "gRPC")):
            if reason := why_unusable(each):
                raise FailedPrecondition(
                    f"can't use port {each} for {use}: {reason}; choose another with --port"
                )
        choose_isolation()  # so that a refusal comes before the downloads
        Programs.install()
        onnx_files()
        if not EntailmentSettings.from_environment().entailment_model:
            entailment_files()
        supervisor = _spawn(home, port)
        try:
            _await_ready(home, supervisor.pid, lambda: supervisor.poll() is None)
        except (KeyboardInterrupt, DeadlineExceeded):
            supervisor.terminate()
            _stop(home)
            raise
        return supervisor


def run_briefly(home: Home, names: Collection[str], job: Callable[[Ports], Awaitable[None]]) -> None:
    """Supervises some of a stopped home's processes for one job. The caller holds the control lock."""
    _stop(home)
    home.folder("logs")
    ports = Ports()
    is_isolated = any(name in ISOLATED_SERVERS for name in names) and choose_isolation()
    processes = [each for each in all_processes(home, ports, is_isolated=is_isolated) if each.name in names]
    state = State(port=ports["http"], supervisor=ProcessState(name="supervisor"), processes=[])
    asyncio.run(Supervisor(home, state, processes).run_for(partial(job, ports)))


def attend(home: Home, supervisor: subprocess.Popen[bytes]) -> None:
    """Stays until Ctrl-C, or until `down` is run elsewhere."""
    try:
        if supervisor.wait():
            raise FailedPrecondition(
                "the supervisor died; see `citewell status` and `citewell logs supervisor`"
            )
    except KeyboardInterrupt:
        stop(home)


def stop(home: Home) -> bool:
    """Whether anything was running."""
    if State.read(home) is None:
        return False
    with home.lock("control"):
        return _stop(home)


def _stop(home: Home) -> bool:
    state = State.read(home)
    if not (state and any(process.find() for process in (state.supervisor, *state.processes))):
        return False
    stop_together([state.supervisor], _STOP_SECONDS)
    stop_processes((State.read(home) or state).processes)
    return True


def _spawn(home: Home, port: int) -> subprocess.Popen[bytes]:
    tell(f"Starting Citewell in {home.path}")
    home.folder("logs")
    with home.log("supervisor").open("ab") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "citewell_cli.local.supervisor", str(home.path), str(port)],
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def _await_ready(home: Home, supervisor_pid: int | None, is_alive: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    waiting: set[str] = set()
    while time.monotonic() < deadline:
        alive, state = is_alive(), State.read(home)
        state = state if state and state.supervisor.pid == supervisor_pid else None
        if not alive:
            raise FailedPrecondition((state and state.error) or "it stopped; see `citewell logs supervisor`")
        if state and state.processes:
            unready = {process.name for process in state.processes if not process.is_ready()}
            for name in sorted(waiting - unready):
                tell(f"  {name} is ready")
            waiting = unready
            if not waiting:
                return
        time.sleep(0.1)
    raise DeadlineExceeded(
        f"{', '.join(sorted(waiting))} didn't start in {_START_SECONDS} s; see `citewell logs`"
    )
