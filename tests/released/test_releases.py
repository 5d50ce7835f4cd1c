"""Programs that were written against a release keep working, and what it stored opens whole."""

import json
import subprocess
from pathlib import Path

import pytest
from google.api import annotations_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.passages_pb2 import ListPassagesRequest
from citewell_cli.local.conda import conda_prefix
from tests.released.interfaces import breaks, interfaces
from tests.released.readings import await_rereads
from tests.released.record import DESCRIPTORS, EXAMPLES, SECRET
from tests.support.identity_fixtures import Workspace
from tests.support.runs import QUESTION

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/facts.json"))
ORDERS = EXAMPLES / "weekly-report/orders.csv"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def routes_in(descriptors):
    return {
        (service.name, method.name, str(method.options.Extensions[annotations_pb2.http]))
        for file in FileDescriptorSet.FromString(descriptors.read_bytes()).file
        for service in file.service
        for method in service.method
    }


def as_far_as(recorded, present):
    """The present value without the fields that have been added since."""
    if isinstance(recorded, dict) and isinstance(present, dict):
        return {key: as_far_as(recorded[key], value) for key, value in present.items() if key in recorded}
    if isinstance(recorded, list) and isinstance(present, list) and len(recorded) == len(present):
        return list(map(as_far_as, recorded, present))
    return present


def assert_has_every_order(admin):
    """A newer reader may cut a table elsewhere. Check each row, and return the number of passages."""
    request = ListPassagesRequest(collection="handbook", path="orders.csv")
    passages = admin.passages.ListPassages(request).passages
    header, *rows = (f"| {line.replace(';', ' | ')} |" for line in ORDERS.read_text().splitlines()[2:])
    above = f"## Orders, March 2031\n\n{header}\n| - | - | - | - | - |\n"
    assert [row for passage in passages for row in passage.text.removeprefix(above).split("\n")] == rows
    return len(passages)


@each_release
def test_the_protos_and_routes_break_nothing(release, pytestconfig):
    buf, config = conda_prefix(["buf==1.66.0"]) / "bin/buf", pytestconfig.rootpath / "protos/buf.yaml"
    options = (
        f"--against={release / 'descriptors.binpb'}",
        f"--config={config}",
        "--path=citewell",
        "--path=citewell_common",
    )
    result = subprocess.run([buf, "breaking", DESCRIPTORS, *options], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    assert routes_in(release / "descriptors.binpb") <= routes_in(DESCRIPTORS)


@each_release
def test_commands_the_sdk_other_routes_chart_values_and_settings_break_nothing(release):
    assert list(breaks(json.loads((release / "interfaces.json").read_text()), interfaces())) == []


def test_a_break_is_noticed():
    released = {"add": {"--reader": False, "--wait": False}, "gone": {}}
    assert list(breaks(released, {"add": {"--wait": True, "--new": False}})) == [
        "add no longer takes --reader",
        "add now needs --wait",
        "gone is gone",
    ]


@each_release
def test_exports_still_verify(release, second):
    key = json.loads((release / "facts.json").read_text())["replies"]["seal-key"]["public_key"]
    assert second.json("verify", release / "bundle.json", "--key", key)["key_is_known"]
    second.run("audit", "verify", release / "audit.jsonl")


@each_release
@pytest.mark.timeout(600)
def test_a_backup_is_restored_whole_and_its_run_goes_on(release, second, model):
    facts = json.loads((release / "facts.json").read_text())
    second.run("restore", release / "backup.zip")
    second.up()
    workspace = Workspace(second, "", facts["key"], admin := second.client(facts["key"]))
    await_rereads(admin, "handbook")
    for document in facts["replies"]["collections/handbook/documents"]["documents"]:
        if document["path"] == "orders.csv":
            document["passage_count"] = assert_has_every_order(admin)
    with workspace.http(workspace.key) as http:
        for path, recorded in facts["replies"].items():
            present = json.loads(http.get(f"/api/v1/{path}").text.replace(second.url, ""))
            assert as_far_as(recorded, present) == recorded, path
        http.patch("/api/v1/models/main", json={"base_url": f"{model.url}/v1"}).raise_for_status()
    assert workspace.command("runs", "export", facts["answer"]) == (release / "bundle.json").read_text()
    for mode in ("keyword", "vector"):
        assert admin.search("handbook", QUESTION, mode=mode).hits[0].document == "time-off.md"
    assert admin.ask(QUESTION, agent="desk").citations
    assert model.calls[-1].headers["authorization"] == f"Bearer {SECRET}"
    admin.approvals.Approve(ApproveRequest(run_id=facts["waiting"]))
    assert admin.wait(facts["waiting"]).output == "kept"
