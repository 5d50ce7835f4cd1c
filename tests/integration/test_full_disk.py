"""A Citewell whose home is on a small disk of its own, which fills up and is freed again."""

import os
import subprocess
from pathlib import Path

import httpx2
import pytest

from citewell.codec import from_json
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.v1.workflows_pb2 import Workflow
from tests.support.graphs import ends, graph
from tests.support.processes import alive, where
from tests.support.stack import Stack
from tests.support.waiting import eventually

DISK_MB = 256


@pytest.fixture
def small(tmp_path_factory):
    """A running Citewell on a tmpfs, in a mount namespace that ends with the test."""
    disk = tmp_path_factory.mktemp("disk")
    is_root = os.geteuid() == 0
    unshare = ["unshare", "--mount", *([] if is_root else ["--map-current-user", "--keep-caps"])]
    script = f'mount -t tmpfs -o size={DISK_MB}m disk "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*unshare, "sh", "-c", script, disk], **pipes) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        stack = Stack(disk)
        stack.home = Path(f"/proc/{holder.pid}/root{disk}")
        stack.launcher = ["nsenter", f"--target={holder.pid}", "--mount"]
        if not is_root:
            stack.launcher += ["--user", "--preserve-credentials"]
        with stack:
            yield stack


def fill(ballast):
    with ballast.open("ab", buffering=0) as file, pytest.raises(OSError, match="No space left"):
        file.writelines(bytes(2**20) for _ in range(DISK_MB + 1))


def pids_of(supervisor, service):
    """Ask the system, since the state file can't be written while the disk is full."""
    return {each.pid for each in where(supervisor.children(), lambda each: each.cmdline()[-1:] == [service])}


@pytest.mark.timeout(600)
def test_the_supervisor_outlasts_a_full_disk_and_all_recover_with_the_space(small, folder):
    admin = small.client()
    small.run("add", "notes", folder({"before.txt": "The walrus sleeps."}))
    asks = graph("start ask:approved end", ask={"approval": {"prompt": "Go on?"}}, end=ends("Done"))
    admin.apply(from_json(Workflow, {"name": "asks", **asks}))
    waiting = admin.wait(admin.runs.CreateRun(CreateRunRequest(workflow="asks")).id)
    supervisor = small.every_process()[0]
    ballast = small.home / "ballast"

    fill(ballast)
    index = f"{small.setting('retrieval', 'opensearch_url')}/citewell-passages"
    entry = httpx2.post(f"{index}/_doc?refresh=true", json={"words": "w" * 99}, timeout=90, trust_env=False)
    assert "No space left" in entry.text
    fill(ballast)
    killed = {name: small.kill(name) for name in ("agent", "nats", "postgres", "temporal")}
    eventually(lambda: pids_of(supervisor, "agent") - {killed["agent"]})
    ballast.unlink()

    for name, pid in killed.items():
        small.await_restart(name, pid)
    eventually(lambda: small.run("doctor", check=False).stdout.count("FAILED") == 1, 120)  # the disk is small
    assert alive([supervisor])
    small.run("add", "notes", folder({"after.txt": "The walrus wakes."}))
    assert len(admin.search("notes", "walrus", mode="keyword").hits) == 2
    admin.approvals.Approve(ApproveRequest(run_id=waiting.id))
    assert admin.wait(waiting.id).output == "Done"


def test_a_shard_that_opensearch_gave_up_comes_back_once_it_can_be_written(stack, name):
    url = stack.setting("retrieval", "opensearch_url")
    with httpx2.Client(base_url=url, timeout=60, trust_env=False) as http:
        http.put(f"/{name}", json={"settings": {"number_of_replicas": 0}}).raise_for_status()
        index_id = http.get(f"/_cat/indices/{name}?h=uuid").text.strip()
        shard = {"index": name, "shard": 0, "primary": True}

        def is_given_up():
            explanation = http.post("/_cluster/allocation/explain", json=shard).json()
            return explanation.get("unassigned_info", {}).get("failed_allocation_attempts", 0) >= 5

        [translog] = stack.home.glob(f"opensearch/data/nodes/0/indices/{index_id}/0/translog")
        http.post(f"/{name}/_close").raise_for_status()
        translog.chmod(0o500)
        try:
            http.post(f"/{name}/_open?wait_for_active_shards=0").raise_for_status()
            eventually(is_given_up)
            translog.chmod(0o700)
            eventually(lambda: http.get(f"/_cat/indices/{name}?h=health").text.strip() == "green", 60)
        finally:
            translog.chmod(0o700)
            http.delete(f"/{name}")
