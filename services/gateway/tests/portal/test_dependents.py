"""Before a resource is deleted, those that use it can be listed."""

import pytest
from playwright.sync_api import expect

from tests.support.graphs import graph
from tests.support.identity_fixtures import Workspace

BUILDER = "builder@example.com"
EVERYONE = {"readers": ["everyone"]}


@pytest.fixture(scope="module")
def workspace(stack):
    workspace = Workspace.create(stack)
    apply = workspace.apply
    apply("Group", name="finance")
    apply("Model", name="spare", provider="openai", model="m")
    apply("Model", name="main", provider="openai", model="m", fallback="spare", readers=["group:finance"])
    apply("Channel", name="desk", emails=["desk@example.com"])
    builder = workspace.key_for(user=apply("User", name=BUILDER, role="builder").name)
    with workspace.http(builder) as http:
        http.post("/api/v1/collections", json={"name": "notes", **EVERYONE}).raise_for_status()
    apply("Collection", name="scans", caption_model="spare")
    apply("Agent", name="open", collections=["Notes"], **EVERYONE)
    apply("Agent", name="secret", collections=["notes"], model="spare")
    apply("Agent", name="notes", **EVERYONE)
    sign = {"approval": {"prompt": "Pay?", "approvers": ["group:finance"], "notify": ["desk"]}}
    find = {"search": {"collections": ["notes"], "query": "pay", "save_as": "found"}}
    apply("Workflow", name="flow", **graph("start find sign:approved end", find=find, sign=sign), **EVERYONE)
    apply("Schedule", name="digest", agent="open", question="News?", cron="0 9 1 1 *")
    return workspace


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("Collection", "notes", {"Agent open", "Agent secret", "Workflow flow"}),
        ("Model", "spare", {"Model main", "Collection scans", "Agent secret"}),
        ("Group", "finance", {"Model main", "Workflow flow"}),
        ("Channel", "desk", {"Workflow flow"}),
        ("Agent", "open", {"Schedule digest"}),
        ("Agent", "notes", set()),
    ],
)
def test_dependents_are_found_in_every_service(workspace, kind, name, expected):
    with workspace.http(workspace.key) as http:
        found = http.get("/api/v1/dependents", params={"kind": kind, "name": name}).json()
    assert {f"{each['kind']} {each['name']}" for each in found["dependents"]} == expected
    assert found["hidden_count"] == 0


def test_nothing_is_said_of_a_resource_that_the_caller_cannot_see(workspace):
    with workspace.http(workspace.key_for(user=BUILDER)) as http:
        assert http.get("/api/v1/dependents", params={"kind": "Model", "name": "main"}).status_code == 404


def test_the_dialog_names_the_dependents_that_one_may_see_and_counts_the_rest(visit, workspace):
    portal = visit(workspace, BUILDER)
    portal.page.goto("/knowledge/notes?tab=settings")
    portal.button("Delete").dblclick()
    items = portal.page.get_by_role("dialog").get_by_role("listitem")
    expect(items).to_have_text(["Agent open", "Workflow flow", "1 that you can't see"])
    assert portal.violations() == []
    assert workspace.admin.get("Collection", "notes")
