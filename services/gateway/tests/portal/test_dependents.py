"""Before a resource is deleted, those that use it can be listed."""

import pytest
from playwright.sync_api import expect

from tests.support.graphs import graph
from tests.support.identity_fixtures import Workspace
from tests.support.publishing import publish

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


def dependents_of(workspace, kind, name, key=None):
    """Return the kind, name and version of each visible dependent, and the number of hidden ones."""
    with workspace.http(key or workspace.key) as http:
        reply = http.get("/api/v1/dependents", params={"kind": kind, "name": name}).raise_for_status().json()
    visible = [(each["kind"], each["name"], each["version"]) for each in reply["dependents"]]
    return sorted(visible), reply["hidden_count"]


def test_a_live_version_is_named_after_its_draft_has_let_go(stack, visit):
    workspace = Workspace.create(stack)
    apply = workspace.apply
    admin = workspace.admin
    builder = workspace.key_for(user=apply("User", name=BUILDER, role="builder").name)
    apply("Model", name="main", provider="openai", model="m", default=True)
    apply("Tool", name="stock", http={"url": "https://example.com/stock"}, **EVERYONE)
    apply("Workflow", name="inner", **graph("start call end", call={"tool": {"name": "stock"}}), **EVERYONE)
    apply("Workflow", name="outer", **graph("start call end", call={"workflow": {"name": "inner"}}))
    for workflow in ("inner", "outer"):
        publish(admin, workflow)
    for agent in ("changed", "deleted", "unchanged"):
        apply("Agent", name=agent, tools=["stock"])
        publish(admin, agent=agent)
    apply("Workflow", name="inner", **graph("start end"), **EVERYONE)
    apply("Agent", name="changed")
    with workspace.http(workspace.key) as http:
        http.delete("/api/v1/agents/deleted").raise_for_status()

    agents = [("Agent", "changed", 1), ("Agent", "unchanged", None)]
    inner = ("Workflow", "inner", 1)
    outer = ("Workflow", "outer", 1)
    assert dependents_of(workspace, "Tool", "stock") == ([*agents, inner, outer], 0)
    assert dependents_of(workspace, "Tool", "stock", builder) == ([inner], 3)

    portal = visit(workspace, apply("User", name="admin@example.com", role="admin").name)
    portal.page.goto("/tools?name=stock")
    portal.button("Delete").click()
    expect(portal.page.get_by_role("dialog")).to_contain_text("Workflow inner (live version 1)")

    publish(admin, "inner")  # the outer workflow still pins the first version
    assert dependents_of(workspace, "Tool", "stock") == ([*agents, outer], 0)


def test_a_widgets_key_is_named_until_it_is_revoked(stack):
    workspace = Workspace.create(stack)
    workspace.apply("Agent", name="desk", **EVERYONE)
    workspace.apply("ServiceAccount", name="site")
    builder = workspace.role_key("builder")
    widget = {"service_account": "site", "agent": "Desk", "origins": ["https://example.com"]}
    with workspace.http(workspace.key) as http:
        key = http.post("/api/v1/keys", json=widget).raise_for_status().json()
        named = ([("Key", key["prefix"], None)], 0)
        assert dependents_of(workspace, "Agent", "desk") == named
        assert dependents_of(workspace, "ServiceAccount", "site") == named
        assert dependents_of(workspace, "Agent", "desk", builder) == ([], 1)
        http.post(f"/api/v1/keys/{key['id']}:revoke").raise_for_status()
    assert dependents_of(workspace, "Agent", "desk") == ([], 0)


def test_each_field_that_names_a_subject_is_searched(stack):
    workspace = Workspace.create(stack)
    apply = workspace.apply
    apply("User", name="u1042", email="controller@example.com")
    apply("Agent", name="desk", **EVERYONE)
    apply("Collection", name="notes")
    by_address = "user:controller@example.com"
    apply("Schedule", name="digest", agent="desk", question="News?", cron="0 9 1 1 *", run_as=by_address)
    apply("Webhook", name="hook", agent="desk", secret="a secret of some length", run_as=by_address)
    apply("Quota", name="cap", subject=by_address, monthly_tokens=1000)
    source = {
        "confluence": {
            "url": f"{stack.url}/wiki",
            "email": "a@example.com",
            "api_token": "t",
            "spaces": ["A"],
        }
    }
    apply("Connector", name="wiki", collection="notes", paused=True, subjects={"42": by_address}, **source)
    sign = {"approval": {"prompt": "Pay?", "approvers": ["user:{{ state.manager }}", by_address]}}
    apply("Workflow", name="flow", **graph("start sign:approved end", sign=sign))

    found, _ = dependents_of(workspace, "User", "u1042")
    assert [kind for kind, _, _ in found] == ["Connector", "Quota", "Schedule", "Webhook", "Workflow"]
