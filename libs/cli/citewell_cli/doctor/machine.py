"""Checks of local mode and its machine, and of the server that commands talk to."""

import asyncio
import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx2
import psutil

from citewell import Client
from citewell.errors import Unauthenticated
from citewell.v1.keys_pb2 import GetCallerRequest
from citewell_cli.doctor.dependencies import dependency_checks
from citewell_cli.doctor.findings import Check, Trouble
from citewell_cli.local.home import Home
from citewell_cli.local.isolation import NOT_ISOLATED
from citewell_cli.local.ports import Ports
from citewell_cli.local.programs import Programs
from citewell_cli.local.services import services
from citewell_cli.local.state import ORPHANS_ADVICE, State

_LEAST_DISK_BYTES, _LEAST_MEMORY_BYTES = 10**9, 3.5 * 10**9
_LOG_OF = {"blobs": "retrieval", "entailment": "retrieval", "sandbox": "sandbox-broker"}


def local_checks(home: Home) -> list[Check]:
    machine = [
        Check("disk", partial(_check_disk, home.path), "check CITEWELL_HOME"),
        Check("memory", _check_memory, ""),
    ]
    if not ((state := State.read(home)) and (state.supervisor.find() or state.orphans())):
        return [*machine, Check("local mode", partial(_explain_stop, home, state), "")]
    for service in services(home, Programs.install(), Ports(state.ports), is_isolated=state.is_isolated):
        os.environ.update(service.environment)
    restart = "then restart with `citewell down` and `citewell up`"
    parts = [
        replace(check, advice=f"read `citewell logs {_LOG_OF.get(check.name, check.name)}`, {restart}")
        for check in dependency_checks()
    ]
    supervisor = Check("supervisor", partial(_check_supervisor, state), "")
    isolation = Check("isolation", partial(_describe_isolation, state), "")
    return [*machine, supervisor, isolation, *parts, key_check()]


def key_check() -> Check:
    return Check(
        "api", partial(asyncio.to_thread, _check_api), "check CITEWELL_URL, and that the gateway runs"
    )


def _check_api() -> str:
    try:
        with Client(timeout=10) as client:
            if not (ready := httpx2.get(f"{client.url}/readyz")).is_success:
                raise Trouble(
                    f"{client.url} answers {ready.text[:200]}", "run `citewell doctor` beside the gateway"
                )
            caller = client.keys.GetCaller(GetCallerRequest())
    except Unauthenticated as error:
        raise Trouble(str(error), "set CITEWELL_API_KEY, or run `citewell login`") from None
    return f"{client.url} knows you as {caller.principal}"


async def _check_disk(path: Path) -> str:
    free = shutil.disk_usage(next(each for each in (path, *path.parents) if each.exists())).free
    detail = f"{free / 1e9:,.1f} GB free for {path}"
    if free < _LEAST_DISK_BYTES:
        raise Trouble(detail, "free some space: Postgres stops on a full disk")
    return detail


async def _check_memory() -> str:
    detail = f"{(total := psutil.virtual_memory().total) / 1e9:.1f} GB"
    if total < _LEAST_MEMORY_BYTES:
        raise Trouble(detail, "use a machine with 4 GB or more")
    return detail


async def _check_supervisor(state: State) -> str:
    if state.orphans():
        raise Trouble(state.describe_orphans(), ORPHANS_ADVICE)
    return "it restarts any process that stops"


async def _describe_isolation(state: State) -> str:
    return "OpenSearch and Temporal have private networks" if state.is_isolated else NOT_ISOLATED


async def _explain_stop(home: Home, state: State | None) -> str:
    if state and state.error:
        raise Trouble(f"its last start failed: {state.error}", "remove that cause, and run `citewell up`")
    raise Trouble(f"it is not running in {home.path}", "run `citewell up`")
