"""Stops processes, whether or not their supervisor is still there."""

import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from citewell_cli.local.process import stop_signal
from citewell_cli.local.state import ProcessState
from citewell_cli.topology import SERVICES

_GRACE_SECONDS = 20
# Callers before those they call, so that work in hand can end.
_ORDER = (("gateway",), ("workflow",), tuple(SERVICES))


def stop_processes(processes: Sequence[ProcessState]) -> None:
    for names in _ORDER:
        stop_together([process for process in processes if process.name in names], _GRACE_SECONDS)
    stop_together(processes, _GRACE_SECONDS)


def stop_together(states: Sequence[ProcessState], grace_seconds: float) -> None:
    """Asks them to stop. Kills them, and what they started, if they haven't in time."""
    leaders: list[psutil.Process] = []
    helpers: list[psutil.Process] = []
    for state in states:
        if process := state.find():
            with suppress(psutil.NoSuchProcess):
                helpers += process.children(recursive=True)
                leaders.append(process)
                process.send_signal(stop_signal(state.name))
    _wait(leaders, grace_seconds)
    for process in leaders + helpers:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    _wait(leaders + helpers, grace_seconds)


def _wait(processes: list[psutil.Process], seconds: float) -> None:
    """psutil's own would wait on for a dead process that nothing reaps, as in a container with no init."""
    deadline = time.monotonic() + seconds
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
