"""`up` and `down`, on the tests' own home and on a second one."""

import json
import os
import signal
import socket
import subprocess

import httpx2
import psutil
import pytest

from citewell_cli.topology import SERVICES
from tests.support.processes import alive, of_each
from tests.support.waiting import eventually


def test_status_lists_each_process_and_all_listen_on_loopback(stack):
    processes = {process["name"]: process for process in stack.json("status")["processes"]}
    assert set(processes) == {*SERVICES, "postgres", "opensearch", "nats", "temporal"}
    assert all(process["ready"] for process in processes.values())
    sockets = [
        each for process in processes.values() for each in psutil.Process(process["pid"]).net_connections()
    ]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"} == {
        "127.0.0.1"
    }


def test_secrets_are_readable_only_by_their_owner(stack):
    for name in ("secrets.json", "connection.json", "nats/nats.conf"):
        assert (stack.home / name).stat().st_mode & 0o077 == 0
    secrets = json.loads((stack.home / "secrets.json").read_text()).values()
    commands = " ".join(
        word for words in of_each(stack.every_process(), psutil.Process.cmdline) for word in words
    )
    assert "citewell" in commands
    assert not any(secret in commands for secret in secrets)


def test_opensearch_is_warmed_up_and_keeps_nothing_of_it(stack):
    assert "was not warmed up" not in (stack.home / "logs/supervisor.log").read_text()
    assert "[warming-up] creating index" in (stack.home / "logs/opensearch.log").read_text()
    url = f"{stack.setting('retrieval', 'opensearch_url')}/_cat/indices?h=index"
    assert "warming-up" not in httpx2.get(url, trust_env=False).raise_for_status().text


def test_a_second_up_changes_nothing(stack):
    before = stack.processes()
    status, invitation = stack.run("up").stdout.splitlines()
    assert status == f"Citewell is already running at {stack.url}"
    assert f"{stack.url}/login/link?token=" in invitation
    assert "run `citewell down` first" in stack.refusal("up", "--port", stack.port + 2)
    assert stack.processes() == before


@pytest.mark.parametrize("offset", [0, 1], ids=["http", "grpc"])
def test_a_taken_port_is_named(second, offset):
    with socket.create_server(("127.0.0.1", second.port + offset)):
        message = second.refusal("up", "--port", second.port)
    assert f"port {second.port + offset}" in message
    assert "already in use" in message


def test_a_stale_pid_is_never_signalled(second):
    second.home.mkdir()
    with subprocess.Popen(["sleep", "60"]) as bystander:
        stale = {"name": "gateway", "pid": bystander.pid, "birth": "an earlier boot", "ready": True}
        (second.home / "state.json").write_text(
            json.dumps({"port": 1, "supervisor": stale, "processes": [stale]})
        )
        assert "not running" in second.refusal("status")
        assert "not running" in second.run("down").stdout
        assert bystander.poll() is None
        bystander.kill()


def test_a_service_that_cannot_start_is_named_with_its_cause(second):
    message = second.refusal("up", "--port", second.port, CITEWELL_SANDBOX_SESSIONS="many")
    assert "sandbox-broker won't start" in message
    assert "CITEWELL_SANDBOX_SESSIONS: Input should be a valid integer" in message


def test_after_a_killed_supervisor_commands_say_what_is_so_and_data_survives(stack, name, folder, tmp_path):
    stack.run("add", name, folder({"a.txt": "The walrus sleeps."}))
    orphans = stack.every_process()
    os.kill(orphans[0].pid, signal.SIGKILL)
    try:
        broker = psutil.Process(stack.processes()["sandbox-broker"]["pid"])
        broker.kill()
        eventually(lambda: not alive([orphans[0], broker]))
        status = stack.run("status", check=False)
        states = {line.split()[0]: line.split()[-1] for line in status.stdout.splitlines()[2:]}
        assert states == dict.fromkeys(stack.processes(), "running") | {"sandbox-broker": "stopped"}
        assert status.returncode == 1
        assert "the supervisor has died, so nothing restarts" in status.stderr
        assert "run `citewell up`" in status.stderr
        assert stack.json("status", check=False)["supervised"] is False

        checks = stack.json("doctor", check=False)["checks"]
        assert {each["name"] for each in checks if not each["ok"]} >= {"supervisor", "sandbox-broker"}
        assert {each["name"] for each in checks if each["ok"]} >= {"postgres", "gateway", "retrieval"}
        assert stack.json("env")["CITEWELL_URL"] == stack.url
        stack.run("backup", tmp_path)
        assert stack.client().search(name, "walrus").hits
    finally:
        restart = stack.run("up", "--detach")
    assert f"Citewell is ready at {stack.url}" in restart.stdout
    assert alive(orphans) == []
    assert "“The walrus sleeps.” [1]" in stack.run("ask", "Who sleeps?", "--collection", name).stdout
