"""What is shown as saved is there after a reload, and a save never undoes what the saver has not seen."""

import pytest
from playwright.sync_api import expect

from citewell.errors import NotFound
from tests.support.model_server import Says


def test_a_stale_form_says_so_and_loses_nobodys_change(portal, workspace):
    workspace.apply("Group", name="finance")
    workspace.apply("Group", name="legal")
    workspace.apply("Agent", name="desk", readers=["everyone"])
    portal.page.goto("/agents?name=desk")
    portal.field("Instructions").fill("Be brief.")
    portal.pick("Readers", "legal")
    narrowed = workspace.apply("Agent", name="desk", readers=["group:finance"], instructions="Be kind.")
    # The page reads the agent again when its tab comes back, which must not pass for having seen it.
    portal.page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")

    portal.button("Save").click()
    notice = portal.page.get_by_role("alert")
    expect(notice).to_contain_text("Not saved: someone else has changed")
    expect(notice).to_contain_text("Be kind.")
    expect(portal.field("Instructions")).to_have_value("Be brief.")
    portal.was_refused(409)
    assert portal.violations() == []
    assert workspace.admin.get("Agent", "desk") == narrowed

    portal.button("Save").click()
    portal.shows_saved()
    agent = workspace.admin.get("Agent", "desk")
    assert (agent.instructions, agent.readers) == ("Be brief.", ["group:finance", "group:legal"])


OLD_URL = "https://example.com/v1"
NEW_URL = "https://elsewhere.example.com/v1"
TOOL = {"http": {"url": OLD_URL}, "auth": {"type": "bearer", "secret": "old"}, "readers": ["everyone"]}
MODEL = {"provider": "openai", "model": "m", "base_url": OLD_URL, "api_key": "old"}


@pytest.mark.parametrize(
    ("kind", "stored", "theirs", "label", "typed"),
    [
        ("Tool", TOOL, {"http": {"url": NEW_URL}}, "Secret", "rotated"),
        ("Model", MODEL, {"base_url": NEW_URL, "api_key": "theirs"}, "API key", "rotated"),
        ("Agent", {}, {"instructions": f"Keep {NEW_URL} private."}, "Readers", "everyone"),
    ],
)
def test_a_secret_or_a_new_reader_waits_until_anothers_change_is_seen(
    portal, workspace, kind, stored, theirs, label, typed
):
    workspace.apply(kind, name="stock", **stored)
    portal.page.goto(f"/{kind.lower()}s?name=stock")
    portal.field(label).fill(typed)
    portal.field(label).blur()
    changed = workspace.apply(kind, name="stock", **stored | theirs)

    portal.button("Save").dblclick()
    notice = portal.page.get_by_role("alert")
    expect(notice).to_contain_text("Not saved: someone else has changed")
    expect(notice).to_contain_text(NEW_URL)
    portal.was_refused(409)
    assert workspace.admin.get(kind, "stock").etag == changed.etag

    portal.button("Save").click()
    portal.shows_saved()
    saved = workspace.admin.get(kind, "stock")
    assert saved.etag != changed.etag
    assert NEW_URL in str(saved)


def test_the_workspaces_form_keeps_anothers_change(portal, workspace):
    portal.page.goto("/admin/workspace")
    idle_seconds = portal.page.get_by_placeholder("14400")
    idle_seconds.fill("7200")
    with workspace.http(workspace.key) as http:
        http.patch("/api/v1/workspace", json={"retention_days": 400}).raise_for_status()
        portal.button("Save").click()
        portal.shows_saved()
        stored = http.get("/api/v1/workspace").json()
    assert (stored["retention_days"], stored["session_idle_seconds"]) == (400, 7200)


def test_a_header_without_a_name_is_not_dropped(portal, workspace):
    workspace.apply("Tool", name="stock", http={"url": "https://example.com/stock"}, readers=["everyone"])
    portal.page.goto("/tools?name=stock")
    portal.button("Add").last.click()
    portal.field("Value").fill("north")
    portal.button("Save").click()
    expect(portal.field("Name")).to_be_focused()
    portal.field("Name").fill("X-Region")
    portal.button("Save").click()
    portal.shows_saved()
    assert workspace.admin.get("Tool", "stock").http.headers == {"X-Region": "north"}


@pytest.mark.parametrize("is_new", [False, True])
def test_emptying_a_models_readers_makes_it_private(portal, workspace, is_new):
    builder = workspace.user("builder@example.com", role="builder")
    if is_new:
        portal.page.goto("/models?new=yes")
        portal.field("Name").fill("costly")
        portal.field("Model").fill("m")
    else:
        workspace.apply("Model", name="costly", provider="openai", model="m")
        portal.page.goto("/models?name=costly")
    portal.button("Remove: Everyone").click()
    portal.button("Create" if is_new else "Save").click()
    expect(
        portal.button("Delete") if is_new else portal.page.get_by_text("Saved", exact=True)
    ).to_be_visible()
    with pytest.raises(NotFound):
        builder.get("Model", "costly")
    assert "everyone" not in workspace.admin.get("Model", "costly").readers


def test_an_automatic_agent_offers_a_tool_that_is_added_later(lead, workspace, model):
    portal, client = lead
    workspace.apply("Tool", name="stock", http={"url": "https://example.com/stock"}, readers=["everyone"])
    portal.page.goto("/agents?new=yes")
    portal.field("Name").fill("desk")
    portal.button("Create").click()
    expect(portal.button("Delete")).to_be_visible()
    portal.pick("Tools", "stock")
    portal.button("Save").click()
    portal.shows_saved()
    portal.page.reload()
    expect(portal.field("Mode").locator("option:checked")).to_have_text("Automatic")
    model.script(Says(["Hello."]))
    client.ask("Hello?", agent="desk")
    assert "stock" in model.calls[-1].tools


def test_emptying_run_as_makes_the_runs_ones_own(portal, workspace):
    workspace.apply("ServiceAccount", name="robot")
    workspace.apply("Agent", name="desk", readers=["everyone"])
    schedule = {"name": "digest", "agent": "desk", "question": "News?", "cron": "0 9 1 1 *"}
    workspace.apply("Schedule", **schedule, run_as="service_account:robot")
    assert workspace.apply("Schedule", **schedule).run_as == "service_account:robot"
    portal.page.goto("/automation/schedules?name=digest")
    portal.page.get_by_text("More settings").click()
    portal.button("Remove: robot").click()
    portal.button("Save").click()
    portal.shows_saved()
    assert workspace.admin.get("Schedule", "digest").run_as == "user:admin@example.com"
