"""All of a machine's accounts share its loopback, so nothing there may answer without a secret."""

import json
import os
import socket
import subprocess
from base64 import b64encode
from pathlib import Path

import httpx2
import psutil
import pytest
from temporalio.client import Client
from temporalio.service import HttpConnectProxyConfig

from citewell_cli.topology import SERVICES
from tests.support.docs import samples_in
from tests.support.processes import alive, of_each
from tests.support.waiting import eventually

# A user namespace in which no further one can be made, as on a machine that forbids them.
WITHOUT_NAMESPACES = [
    *("unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps", "sh", "-c"),
    'echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"',
    "sh",
]


def listening_ports(stack, name):
    """Return the ports on which a process or its children listen, in the machine's own network."""
    top = psutil.Process(stack.processes()[name]["pid"])
    sockets = of_each([top, *top.children(recursive=True)], psutil.Process.net_connections)
    return {each.laddr.port for group in sockets for each in group if each.status == psutil.CONN_LISTEN}


def reply_to(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline()


@pytest.mark.parametrize("server", ["opensearch", "temporal"])
def test_no_port_of_a_server_answers_without_its_password(stack, server):
    wrong = b"Basic " + b64encode(b"citewell:wrong")
    requests = [
        b"GET /_search HTTP/1.1\r\nHost: localhost\r\n\r\n",
        b"GET /_search HTTP/1.1\r\nHost: localhost\r\nAuthorization: " + wrong + b"\r\n\r\n",
        b"CONNECT localhost HTTP/1.1\r\nProxy-Authorization: " + wrong + b"\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ]
    replies = {reply_to(port, request) for port in listening_ports(stack, server) for request in requests}
    assert replies == {b"HTTP/1.1 401 Unauthorized\r\n"}


def test_the_index_is_read_only_with_the_password(stack, handbook):
    url = httpx2.URL(f"{stack.setting('retrieval', 'opensearch_url')}/_count?q=words:vacation")
    assert httpx2.get(url, trust_env=False).json()["count"] > 0
    assert httpx2.get(url.copy_with(userinfo=b""), trust_env=False).status_code == 401
    assert not any(url.password in log.read_text() for log in (stack.home / "logs").iterdir())


async def test_temporals_client_is_refused_without_the_password(stack):
    address = stack.setting("workflow", "temporal_address")
    for proxy in (None, HttpConnectProxyConfig(address)):
        with pytest.raises(RuntimeError, match="Failed client connect"):
            await Client.connect(address, http_connect_proxy_config=proxy)


def test_temporals_cli_shows_a_history_as_the_docs_say(stack, handbook):
    [sample] = [text for text in samples_in("local-mode.md", "sh") if "HTTPS_PROXY" in text]
    [server] = psutil.Process(stack.processes()["temporal"]["pid"]).children()
    path = os.pathsep.join([str(Path(server.cmdline()[0]).parent), os.environ["PATH"]])
    script = f"""{{ {sample} }} >&2
        id=$(temporal workflow list --limit 1 --output json | jq -r '.[0].execution.workflowId')
        temporal workflow show --workflow-id "$id" --output json"""
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=stack.environment | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["events"][0]["eventType"] == "EVENT_TYPE_WORKFLOW_EXECUTION_STARTED"


def test_the_other_processes_open_only_the_ports_that_check_credentials(stack):
    """`test_doctor.py` tries wrong credentials on Postgres and NATS, and `test_access.py` on the services."""
    expected = {name: {int(stack.setting(name, "grpc_port"))} for name in SERVICES}
    expected["gateway"].add(stack.port)
    expected["postgres"] = {httpx2.URL(stack.setting("identity", "database_url")).port}
    expected["nats"] = {httpx2.URL(stack.setting("gateway", "nats_url")).port}
    assert {name: listening_ports(stack, name) for name in expected} == expected


def test_nothing_in_the_home_is_open_to_others(stack):
    assert [path.name for path in stack.home.iterdir() if path.stat().st_mode & 0o077] == []


def test_a_server_that_dies_behind_its_proxy_is_restarted(stack):
    proxy = psutil.Process(stack.processes()["temporal"]["pid"])
    [server] = proxy.children()
    server.kill()
    stack.await_restart("temporal", proxy.pid)
    eventually(lambda: not alive([proxy, server]))


def test_without_namespaces_it_starts_only_for_one_who_trusts_the_machine(second, folder):
    second.launcher = WITHOUT_NAMESPACES
    message = second.refusal("up", "--detach", "--port", second.port)
    assert "doesn't allow user namespaces" in message
    assert "CITEWELL_TRUST_LOCAL_ACCOUNTS=true" in message
    assert not (second.home / "postgres").exists()

    started = second.run("up", "--detach", "--port", second.port, CITEWELL_TRUST_LOCAL_ACCOUNTS="true")
    assert "other accounts can reach OpenSearch" in started.stderr
    second.launcher = []
    second.run("add", "notes", folder({"a.txt": "The walrus sleeps."}))
    assert second.client().search("notes", "walrus", mode="keyword").hits
