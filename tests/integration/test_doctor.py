import json

import pytest

from citewell_cli.local.ports import Ports
from citewell_cli.topology import SERVICES
from tests.support.broker import Broker
from tests.support.stack import Stack
from tests.support.waiting import eventually


def failures(stack, **variables):
    result = stack.run("doctor", "--json", check=False, **variables)
    found = {each["name"]: each for each in json.loads(result.stdout)["checks"] if not each["ok"]}
    assert result.returncode == bool(found)
    return {name: f"{each['detail']} | {each['advice']}" for name, each in found.items()}


def test_all_is_well_in_local_mode(stack):
    names = {each["name"] for each in stack.json("doctor")["checks"] if each["ok"]}
    assert names >= {
        *SERVICES,
        "postgres",
        "opensearch",
        "temporal",
        "nats",
        "blobs",
        "sandbox",
        "disk",
        "api",
    }


def test_a_stopped_home_and_a_wrong_key_are_named(stack, tmp_path):
    assert "run `citewell up`" in failures(Stack(tmp_path))["local mode"]
    assert (
        "CITEWELL_API_KEY"
        in failures(Stack(tmp_path), CITEWELL_URL=stack.url, CITEWELL_API_KEY="cw_no")["api"]
    )


def test_a_server_that_hangs_is_named(stack):
    with stack.frozen("opensearch"):
        [(name, finding)] = failures(stack).items()
    assert (name, "citewell logs opensearch" in finding) == ("opensearch", True)


def test_wrong_settings_are_named_without_their_passwords(stack, tmp_path):
    closed = f"127.0.0.1:{Ports()['closed']}"
    found = failures(
        stack,
        CITEWELL_DATABASE_URL="postgresql://citewell:hush@"
        + stack.setting("agent", "database_url").split("@")[1],
        CITEWELL_NATS_URL="nats://hush@" + stack.setting("gateway", "nats_url").split("@")[1],
        CITEWELL_OPENSEARCH_URL=f"http://admin:hush@{closed}",
        CITEWELL_TEMPORAL_ADDRESS=stack.setting("workflow", "temporal_address"),
        CITEWELL_TEMPORAL_PROXY_URL=stack.setting("workflow", "temporal_proxy_url"),
        CITEWELL_TEMPORAL_NAMESPACE="elsewhere",
        CITEWELL_BLOB_URL=(tmp_path / "missing").as_uri(),
        CITEWELL_AGENT_ADDRESS=closed,
    )
    assert found.keys() == {"postgres", "nats", "opensearch", "temporal", "blobs", "agent"}
    assert "password authentication failed" in found["postgres"]
    assert "Authorization Violation" in found["nats"]
    assert "elsewhere is not found" in found["temporal"]
    assert "hush" not in str(found)


@pytest.mark.timeout(120)
def test_a_sandbox_that_cannot_start_is_named(stack, tmp_path):
    with Broker(stack, tmp_path, prefix=tmp_path) as broker:
        address = f"127.0.0.1:{broker.environment['CITEWELL_GRPC_PORT']}"
        found = eventually(lambda: failures(stack, CITEWELL_SANDBOX_BROKER_ADDRESS=address))
    assert "no sandbox can be started" in found["sandbox"]
