import os
import shlex
import signal
import time
from collections import deque
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from citewell import Client
from citewell.connection import LOGIN_FILE, Connection
from citewell.errors import CitewellError, FailedPrecondition, NotFound
from citewell.v1.sessions_pb2 import CreateSignInLinkRequest
from citewell_cli.local import control
from citewell_cli.local.home import Home
from citewell_cli.local.isolation import NOT_ISOLATED
from citewell_cli.local.services import admin_key
from citewell_cli.local.state import ORPHANS_ADVICE, ProcessState, State
from citewell_cli.output import AsJson, show, show_json, show_table, tell


def up(
    detach: Annotated[
        bool, typer.Option("--detach", help="Return once it is ready, and leave it running.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65534, help="For HTTP; gRPC is on the next. By default 8420.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Its data is kept in CITEWELL_HOME, by default ~/.local/share/citewell."""
    home = Home.default()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    supervisor = control.start(home, port)
    state = control.running_state(home)
    if not state.is_isolated:
        tell(f"Note: {NOT_ISOLATED}.")
    if as_json:
        show_json(_status(state))
    else:
        show(f"Citewell is {'ready' if supervisor else 'already running'} at {state.url}")
        _offer_to_sign_in(home, state)
    if supervisor and not detach:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        tell("Press Ctrl-C to stop it.")
        control.attend(home, supervisor)


def _offer_to_sign_in(home: Home, state: State) -> None:
    with suppress(CitewellError):  # the local administrator's key may have been revoked
        link = Client(state.url, admin_key(home)).sessions.CreateSignInLink(CreateSignInLinkRequest())
        show(f"Sign in, once and within 30 minutes: {link.url}")
    if (login := Connection.local(home.path, LOGIN_FILE)) and login.url != state.url:
        tell(f"Commands still talk to {login.url}, until `citewell logout`.")


def down(as_json: AsJson = False) -> None:
    was_running = control.stop(Home.default())
    if as_json:
        show_json({"stopped": was_running})
    else:
        show("Citewell has stopped" if was_running else "Citewell is not running")


def rotate_master_key() -> None:
    """Citewell restarts, and runs in flight go on."""
    home = Home.default()
    state = control.running_state(home)
    if supervisor := state.supervisor.find():
        os.environ.update(supervisor.environ())  # it restarts with the settings that it has now
    control.stop(home)
    home.replace_master_key()
    control.start(home, state.port)  # identity is ready only once every secret is under the new key
    home.forget_old_master_keys()
    show("The master key has been replaced")


def status(as_json: AsJson = False) -> None:
    """It exits with 1 unless Citewell is running under its supervisor."""
    home = Home.default()
    if (state := State.read(home)) and state.orphans():
        _show_status(state, as_json=as_json)
        raise FailedPrecondition(f"{state.describe_orphans()}; {ORPHANS_ADVICE}")
    _show_status(control.running_state(home), as_json=as_json)


def _show_status(state: State, *, as_json: bool) -> None:
    if as_json:
        show_json(_status(state))
        return
    show(f"Citewell is at {state.url}")
    is_supervised = bool(state.supervisor.find())
    rows = (_status_row(each, is_supervised=is_supervised) for each in state.processes)
    show_table(("NAME", "PID", "STATE"), rows)


def _status_row(process: ProcessState, *, is_supervised: bool) -> tuple[object, ...]:
    if is_supervised:
        return process.name, process.pid or "-", "ready" if process.is_ready() else "starting"
    return (process.name, process.pid, "running") if process.find() else (process.name, "-", "stopped")


def _status(state: State) -> dict[str, object]:
    processes = [{"name": each.name, "pid": each.pid, "ready": each.is_ready()} for each in state.processes]
    return {"url": state.url, "supervised": bool(state.supervisor.find()), "processes": processes}


def env(as_json: AsJson = False) -> None:
    """Use it as: eval "$(citewell env)" """
    home = Home.default()
    connection = Connection.local(home.path)
    if connection is None:
        raise FailedPrecondition(f"Citewell has never been started in {home.path}; run `citewell up`")
    variables = {"CITEWELL_URL": connection.url, "CITEWELL_API_KEY": connection.api_key}
    if as_json:
        show_json(variables)
    else:
        show("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))


def logs(
    name: Annotated[str | None, typer.Argument(help="One process; by default all.")] = None,
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=0, help="How many of each one's last lines.")
    ] = 100,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new lines.")] = False,
) -> None:
    home = Home.default()
    paths = {path.stem: path for path in sorted(home.logs.glob("*.log"))}
    if not paths:
        raise FailedPrecondition(f"there are no logs in {home.path}; run `citewell up`")
    if name and name not in paths:
        raise NotFound(f"there is no log of {name!r}; use one of {', '.join(paths)}")
    with ExitStack() as stack:
        files = {
            each: stack.enter_context(paths[each].open(errors="replace"))
            for each in ([name] if name else paths)
        }
        keep: int | None = lines
        while True:
            for each, file in files.items():
                for line in deque(file, keep):
                    show(line.rstrip() if name else f"{each} | {line.rstrip()}")
            if not follow:
                return
            keep = None
            time.sleep(0.2)
