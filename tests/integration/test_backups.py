import json
import subprocess
import zipfile
from contextlib import contextmanager

import pytest

from citewell.codec import from_json, to_json
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.artifacts_pb2 import ListArtifactsRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.schedules_pb2 import Schedule
from citewell.v1.workflows_pb2 import Workflow
from tests.support.collector import Collector
from tests.support.graphs import ends, graph, status_of
from tests.support.processes import alive
from tests.support.runs import QUESTION
from tests.support.stack import COMMAND, Stack
from tests.support.waiting import eventually

LARGE_SHEET = "\n".join(["Order,Amount", *(f"ORD-{number},2" for number in range(10_100))])


def searches(client):
    modes = "hybrid", "keyword", "vector"
    return [
        to_json(client.search("handbook", query, mode=mode)) for query in (QUESTION, "VPN") for mode in modes
    ]


@contextmanager
def in_the_foreground(stack):
    """Started with no `--detach`. Checks that `down` ends that command, and every process."""
    command = [COMMAND, "up", "--port", str(stack.port)]
    with subprocess.Popen(command, env=stack.environment, stdout=subprocess.PIPE, text=True) as up:
        try:
            assert up.stdout.readline() == f"Citewell is ready at {stack.url}\n"
            yield
            processes = stack.every_process()
        finally:
            stack.run("down")
    assert (up.returncode, alive(processes)) == (0, [])
    assert "can't reach Citewell" in stack.refusal("search", "handbook", "VPN")


@pytest.fixture
def first(tmp_path):
    """Not yet started. Checks that, given only an endpoint, `up` has its services export both signals."""
    with Collector() as collector:
        yield Stack(tmp_path / "first", OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    assert ("citewell-retrieval", "rpc.server.call.duration") in collector.metrics
    assert any(
        ("citewell-retrieval", "citewell.v1.SearchService/Search") in spans
        for spans in collector.traces.values()
    )


@pytest.mark.timeout(600)
def test_a_restored_home_searches_the_same_and_its_runs_go_on(
    tmp_path, stack, first, second, model, folder, pytestconfig
):
    nodes = {
        "write": {"code": {"python": "open('note.txt', 'w').write('kept')"}},
        "sign": {"approval": {"prompt": "OK?"}},
        "read": {"code": {"python": "open('note.txt').read()", "save_as": "note"}},
        "end": ends("{{ state.note }}"),
    }
    with in_the_foreground(first), first.client() as client:
        assert first.admin_key != stack.admin_key
        client.add("handbook", pytestconfig.rootpath / "examples/handbook")
        client.add("orders", folder({"orders.csv": LARGE_SHEET}))
        client.apply(
            Model(
                name="m",
                provider=PROVIDER_OPENAI,
                model="m",
                base_url=f"{model.url}/v1",
                api_key="hush",
                default=True,
            ),
            from_json(Workflow, {"name": "note", **graph("start write sign:approved read end", **nodes)}),
            Schedule(name="yearly", workflow="note", cron="0 9 1 1 *"),
        )
        waiting, found = client.run("note"), searches(client)
        file = first.json("backup", tmp_path / "nightly")["file"]
        assert "already has data" in first.refusal("restore", file)
    first.run("backup", tmp_path / "stopped.zip")
    with zipfile.ZipFile(file) as running, zipfile.ZipFile(tmp_path / "stopped.zip") as stopped:
        assert sorted(running.namelist()) == sorted(stopped.namelist())
    assert (tmp_path / "stopped.zip").stat().st_mode & 0o077 == 0

    second.run("restore", file)
    second.up()
    with second.client(first.admin_key) as client:
        assert searches(client) == found
        assert client.search("orders", "ORD-9000").hits[0].text.endswith("| ORD-9000 | 2 |")
        assert status_of(client.wait(waiting.id)) == "waiting"
        client.approvals.Approve(ApproveRequest(run_id=waiting.id))
        assert client.wait(waiting.id).output == "kept"
        [note] = client.artifacts.ListArtifacts(ListArtifactsRequest(run_id=waiting.id)).artifacts
        assert b"".join(client.download(waiting.id, note)) == b"kept"
        assert client.ask(QUESTION, collections="handbook").citations
        assert model.calls[-1].headers["authorization"] == "Bearer hush"
        eventually(lambda: client.get("Schedule", "yearly").HasField("next_time"))


def test_what_is_no_whole_backup_is_refused_and_leaves_the_home_empty(tmp_path, second):
    def archive(name, files):
        with zipfile.ZipFile(tmp_path / name, "w") as file:
            for path, text in files.items():
                file.writestr(path, text)
        return tmp_path / name

    manifest = {"format": 1, "version": "9.0", "time": "2030-01-31T00:00:00Z"}
    whole = {"citewell-backup.json": json.dumps(manifest), "secrets.json": "{}", "database.dump": "no dump"}
    (cut := tmp_path / "cut.zip").write_bytes(archive("whole.zip", whole).read_bytes()[:-30])
    for file, cause in {
        tmp_path / "missing.zip": "No such file",
        cut: "cut short",
        archive("photos.zip", {"a.jpg": ""}): "not a backup",
        archive("later.zip", {"citewell-backup.json": json.dumps(manifest | {"format": 2})}): "Citewell 9.0",
        tmp_path / "whole.zip": "not appear to be a valid archive",
    }.items():
        assert cause in second.refusal("restore", file)
    assert [path.name for path in second.home.iterdir()] == ["locks"]
    (second.home / "blobs").mkdir()
    assert "already has data (blobs)" in second.refusal("restore", tmp_path / "whole.zip")
    assert "nothing to back up" in second.refusal("backup", tmp_path)
