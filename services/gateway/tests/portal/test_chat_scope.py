"""A chat that is limited to a folder or a file."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.documents import set_modified
from tests.support.office import ADMIN

FILES = {
    "hr/parking.md": "---\nowner: Facilities\n---\nParking is free for staff.",
    "hr/visitors.md": "Parking for visitors is behind the canteen.",
    "it/vans.md": "Parking of vans needs a permit.",
}


@pytest.fixture
def portal(lead, visit, workspace, folder):
    _, client = lead
    client.add("policies", folder(FILES))
    return visit(workspace, ADMIN, timezone_id="Asia/Tokyo")


def documents_sent(portal, model, act):
    """Return the documents that the model gets for the question that `act` sends."""
    answered = portal.button("Try again").count()
    model.calls.clear()
    act()
    expect(portal.button("Try again")).to_have_count(answered + 1)
    return {path for path in FILES if path in model.calls[-1].text}


def save_picture(portal, name):
    if folder := os.environ.get("SCREENSHOTS"):
        portal.page.screenshot(path=f"{folder}/{name}.png")


def test_a_scope_lasts_through_follow_ups_and_reloads_until_it_is_removed(portal, model):
    def ask():
        portal.ask("Where can I park?")

    portal.page.goto("/chat")
    portal.button("Limit to a folder or file").dblclick()
    expect(portal.button("it/vans.md")).to_be_visible()
    assert portal.violations() == []
    save_picture(portal, "scope-picker")
    portal.button("hr").dblclick()
    portal.shows("Only in hr")
    portal.page.reload()
    portal.shows("Only in hr")
    in_folder = {"hr/parking.md", "hr/visitors.md"}
    assert documents_sent(portal, model, ask) == in_folder
    assert "Asia/Tokyo" in model.calls[-1].text
    portal.page.reload()
    expect(portal.button("Try again")).to_have_count(1)
    assert documents_sent(portal, model, ask) == in_folder
    assert documents_sent(portal, model, portal.button("Try again").last.click) == in_folder
    assert portal.violations() == []
    save_picture(portal, "scope-chat")

    portal.button("Remove the limit").dblclick()
    portal.page.reload()
    expect(portal.button("Try again")).to_have_count(3)
    expect(portal.button("Remove the limit")).to_have_count(0)
    assert documents_sent(portal, model, ask) == set(FILES)


def test_a_collection_shows_dates_and_leads_to_a_chat_about_a_folder_or_file(portal, model, folder):
    root = folder({"bikes.md": "Bikes go in the shed."})
    set_modified(root / "bikes.md", "2021-03-04T03:00Z")
    portal.page.goto("/knowledge/policies")
    portal.region("Add files").locator("[type=file]").set_input_files(root / "bikes.md")
    expect(portal.page.get_by_role("row", name="bikes.md")).to_contain_text("Mar 4, 2021")
    save_picture(portal, "scope-documents")
    portal.link("Ask about it/vans.md").dblclick()
    portal.shows("Only in it/vans.md")
    assert documents_sent(portal, model, lambda: portal.ask("Where can I park?")) == {"it/vans.md"}

    portal.page.goto("/knowledge/policies")
    portal.link("hr").click()
    portal.shows("Only in hr")
    portal.page.goto("/knowledge/policies?path=hr/parking.md")
    portal.shows("Facilities")
    save_picture(portal, "scope-document")

    portal.page.goto("/knowledge/policies?tab=search")
    portal.field("Search for").fill("bikes")
    portal.page.get_by_text("More settings").click()
    portal.field("Only if modified before").fill("2022-01-01T00:00")
    portal.button("Search").click()
    expect(portal.page.get_by_role("article")).to_have_count(1)
    portal.shows("Modified Mar 4, 2021")
    save_picture(portal, "scope-search")
