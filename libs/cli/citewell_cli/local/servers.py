"""The servers, set up for one machine."""

import json
import shutil
import subprocess

from citewell.errors import FailedPrecondition
from citewell_cli.local.home import Home, write_privately
from citewell_cli.local.isolation import server_url
from citewell_cli.local.opensearch import opensearch
from citewell_cli.local.ports import Ports
from citewell_cli.local.process import HOST, Process, answers_at, listens_on, succeeds
from citewell_cli.local.programs import Programs


def servers(home: Home, programs: Programs, ports: Ports) -> list[Process]:
    return [make(home, programs, ports) for make in (opensearch, _postgres, _temporal, _nats)]


def _postgres(home: Home, programs: Programs, ports: Ports) -> Process:
    data, tools = home.path / "postgres", programs.prefix / "bin"
    if not data.exists():
        _create_cluster(home, programs)
    # None of this home's processes is alive now, but after a reboot another may have the pid in this file.
    (data / "postmaster.pid").unlink(missing_ok=True)
    address = ["-h", HOST, "-p", str(ports["postgres"])]
    options = [
        "--unix_socket_directories=",
        "--shared_buffers=256MB",
        "--max_connections=200",
        "--random_page_cost=1.1",
    ]
    command = [*programs.not_as_root, str(tools / "postgres"), "-D", str(data), *address, *options]
    return Process(
        "postgres", command, succeeds(tools / "pg_isready", *address, "-U", "citewell", "-d", "postgres")
    )


def _create_cluster(home: Home, programs: Programs) -> None:
    draft = home.path / "postgres.new"  # an interrupted start leaves no half-made cluster
    shutil.rmtree(draft, ignore_errors=True)
    password = home.path / "postgres.password"
    write_privately(password, home.secret("postgres"))
    login = ["--username=citewell", "--auth=scram-sha-256", f"--pwfile={password}"]
    command = [
        *programs.not_as_root,
        str(programs.prefix / "bin/initdb"),
        *login,
        "--encoding=UTF8",
        "--locale=C",
        # Stretching adds nothing to a random password, and would stall a service for each new connection.
        "--set=scram_iterations=1",
    ]
    result = subprocess.run([*command, draft], capture_output=True, text=True)
    password.unlink()
    if result.returncode:
        raise FailedPrecondition(f"can't create the database: {result.stderr.strip()}")
    draft.rename(home.path / "postgres")


def _temporal(home: Home, programs: Programs, ports: Ports) -> Process:
    quick_on_one_machine = {
        "matching.numTaskqueueReadPartitions": 1,
        "matching.numTaskqueueWritePartitions": 1,
        "history.transferProcessorMaxPollRPS": 1000,
        "history.hostLevelCacheMaxSize": 500,  # by default it keeps every run of the last hour in memory
        "system.enableActivityEagerExecution": "true",
        "matching.autoEnableV2": "true",  # honours the keys by which workspaces share ingestion
    }
    options = [
        f"--db-filename={home.folder('temporal') / 'temporal.db'}",
        f"--ip={HOST}",
        f"--port={ports['temporal']}",
        f"--http-port={ports['temporal-http']}",
        f"--metrics-port={ports['temporal-metrics']}",
        "--headless",
        "--sqlite-pragma=journal_mode=WAL",
        # A power cut may lose the last commits. Postgres knows what was running, so that starts again.
        "--sqlite-pragma=synchronous=NORMAL",
        *(f"--dynamic-config-value={name}={value}" for name, value in quick_on_one_machine.items()),
    ]
    ready = answers_at(server_url(home, "temporal", ports["temporal-http"]), "/api/v1/namespaces/default")
    return Process(
        "temporal",
        [programs.prefix / "bin/temporal", "server", "start-dev", *options],
        ready,
        {"GOGC": "300"},
    )


def _nats(home: Home, programs: Programs, ports: Ports) -> Process:
    folder = home.folder("nats")
    settings = {
        "listen": f"{HOST}:{ports['nats']}",
        "authorization": {"token": home.secret("nats")},
        "jetstream": {"store_dir": str(folder)},
    }
    write_privately(folder / "nats.conf", json.dumps(settings, indent=2, ensure_ascii=False))
    return Process("nats", [programs.nats, "--config", folder / "nats.conf"], listens_on(ports["nats"]))
