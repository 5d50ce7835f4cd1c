"""Text that is typed into a picker, and not picked, is resolved or blocks the action."""

import pytest
from playwright.sync_api import expect

from citewell.v1.conversations_pb2 import GetConversationRequest
from tests.support.graphs import graph
from tests.support.model_server import Says
from tests.support.waiting import eventually


@pytest.fixture
def people(workspace):
    workspace.apply("Group", name="finance")
    workspace.apply("Group", name="finance-leads")
    workspace.apply("User", name="u1042", email="controller@example.com")
    workspace.apply("Group", name="intranet")
    workspace.apply("ServiceAccount", name="intranet")


def test_share_resolves_a_group_and_an_address(lead, people, model, folder):
    portal, client = lead
    client.add("notes", folder({"a.txt": "Parking is free."}))
    model.script(Says(["It is free."]))
    conversation = client.ask("Parking?", collections=["notes"]).conversation_id
    portal.page.goto(f"/chat/{conversation}")
    portal.button("Share").click()
    picker = portal.page.get_by_role("dialog").get_by_role("combobox")
    picker.fill("Finance")
    picker.blur()
    picker.fill("controller@example.com")
    picker.evaluate("input => input.form.requestSubmit()")
    expect(portal.page.get_by_role("dialog")).to_have_count(0)
    shared = client.conversations.GetConversation(GetConversationRequest(id=conversation))
    assert shared.readers == ["group:finance", "user:u1042"]


@pytest.mark.parametrize("text", ["finan", "intranet", "nobody@example.com"])
def test_text_that_names_no_single_subject_blocks_saving(portal, workspace, people, text):
    workspace.apply("Agent", name="desk")
    portal.page.goto("/agents?name=desk")
    portal.field("Description").fill("Answers.")
    portal.field("Readers").fill(text)
    portal.button("Save").click()
    expect(portal.page.get_by_role("alert")).to_contain_text(f"“{text}” is not the whole name")
    assert portal.violations() == []
    assert workspace.admin.get("Agent", "desk").description == ""

    portal.button(f"Remove: {text}").click()
    portal.field("Readers").fill("finance")
    portal.button("Save").click()
    portal.shows_saved()
    assert workspace.admin.get("Agent", "desk").readers == ["group:finance"]


def test_an_approver_is_resolved_and_a_template_is_kept(portal, workspace, people):
    workspace.apply(
        "Workflow", name="flow", **graph("start sign:approved end", sign={"approval": {"prompt": "Pay?"}})
    )
    portal.page.goto("/workflows/flow")
    portal.page.locator('.react-flow__node[data-id="sign"]').click()
    for text in ("finance", "user:{{ state.manager }}"):
        portal.field("Approvers").fill(text)
        portal.field("What to ask").focus()

    def approvers():
        portal.page.title()
        return workspace.admin.get("Workflow", "flow").nodes[1].approval.approvers

    eventually(lambda: approvers() == ["group:finance", "user:{{ state.manager }}"])


@pytest.mark.parametrize(("text", "suggestion_count"), [("ann@example.com", 1), ("intranet", 2)])
def test_enter_never_takes_a_suggestion_that_was_not_chosen(
    portal, workspace, people, text, suggestion_count
):
    workspace.apply("User", name="joann@example.com")
    workspace.apply("Agent", name="desk")
    portal.page.goto("/agents?name=desk")
    readers = portal.field("Readers")
    readers.fill(text)
    expect(portal.page.get_by_role("listbox").get_by_role("option")).to_have_count(suggestion_count)
    readers.press("Enter")
    expect(portal.page.get_by_role("alert")).to_contain_text(f"“{text}” is not the whole name")
    portal.button("Save").click()
    expect(readers).to_be_focused()
    assert workspace.admin.get("Agent", "desk").readers == []


def test_enter_takes_a_whole_name_or_the_suggestion_under_the_arrow_keys(portal, workspace, people):
    workspace.apply("Agent", name="desk")
    portal.page.goto("/agents?name=desk")
    readers = portal.field("Readers")
    readers.fill("fin")
    expect(portal.page.get_by_role("listbox").get_by_role("option")).to_have_text(
        ["finance (group)", "finance-leads (group)"]
    )
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        readers.press(key)
    readers.fill("controller@example.com")
    readers.press("Enter")
    portal.button("Save").click()
    portal.shows_saved()
    assert workspace.admin.get("Agent", "desk").readers == ["group:finance-leads", "user:u1042"]


def test_a_double_click_removes_one_name_and_opens_no_suggestions(portal, workspace):
    for group in ("team1", "team2"):  # equally wide, so that the second slides under the pointer
        workspace.apply("Group", name=group)
    workspace.apply("Agent", name="desk", readers=["group:team1", "group:team2"])
    portal.page.goto("/agents?name=desk")
    portal.button("Remove: team1 (group)").dblclick(delay=50)
    expect(portal.button("Remove: team2 (group)")).to_be_visible()
    portal.button("Remove: team2 (group)").dblclick(delay=50)
    expect(portal.field("Readers")).not_to_be_focused()
    portal.button("Save").click()
    portal.shows_saved()
    assert workspace.admin.get("Agent", "desk").readers == []


def test_an_action_closes_the_suggestions_for_what_was_typed(portal, workspace, people):
    workspace.apply("Agent", name="desk")
    portal.page.goto("/agents?name=desk")
    portal.field("Readers").fill("finance")
    expect(portal.page.get_by_role("listbox")).to_be_visible()
    portal.field("Readers").evaluate("input => input.form.requestSubmit()")
    portal.shows_saved()
    expect(portal.page.get_by_role("listbox")).to_have_count(0)
