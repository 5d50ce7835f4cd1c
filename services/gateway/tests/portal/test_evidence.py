"""The badge, the marks in an answer, and what each statement opens. With SCREENSHOTS set, views are saved."""

import json
import os
import re

import pytest
from playwright.sync_api import expect

from citewell.v1.documents_pb2 import DeleteDocumentRequest
from tests.support.documents import pdf
from tests.support.model_server import Gate, Says, uses
from tests.support.office import ADMIN
from tests.support.portal import PHONE
from tests.support.tool_server import Reply

RULES = """# Staff rules

Full-time staff get 28 days of paid vacation each year. Staff may not work for a competitor.
Parking at the office is free for staff. Laptops are replaced every 3 years.

The travel budget is €1,200. The training budget is €800.
"""
QUESTION = "What are the staff rules on vacation, parking and budgets?"
MIXED = """Full-time staff get **28 days** of paid vacation each year [1].
Staff may work for a competitor [1].

- 🚗 Parking at the office is free for staff [1].
- Every newcomer receives a **welcome bicycle** from the [mayor](https://town.example.com).
- Laptops are replaced every 3 years [1]."""


@pytest.fixture
def answer(lead, model, folder):
    """Opens a conversation in which the model has said something about the rules."""
    portal, client = lead
    client.add("rules", folder({"rules.md": RULES}))

    def open_answer(*replies, **target):
        model.script(*(Says([reply]) for reply in replies))
        run = client.ask(QUESTION, **(target or {"collections": ["rules"]}))
        portal.page.goto(f"/chat/{run.conversation_id}")
        return portal

    return open_answer


def statement(portal, words):
    return portal.page.locator(".statement", has_text=words)


def click_start(locator):
    """The middle of a statement may be a number or a link, which opens something else."""
    locator.click(position={"x": 4, "y": 10})


def panel(portal):
    return portal.page.locator("aside").filter(has=portal.button("Close"))


def assert_accessible(portal, view):
    for theme in ("light", "dark"):
        portal.page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        assert portal.violations() == []
        if folder := os.environ.get("SCREENSHOTS"):
            portal.page.screenshot(path=f"{folder}/evidence-{view}-{theme}.png")


def test_doubtful_statements_are_marked_and_each_opens_its_words(answer):
    portal = answer(MIXED)
    portal.shows("3 of 5 statements match the sources")
    contradicted = statement(portal, "competitor")
    expect(contradicted.get_by_role("img")).to_have_accessible_name("A source says otherwise")
    expect(statement(portal, "bicycle").get_by_role("img")).to_have_accessible_name(
        "Not found in the sources"
    )
    expect(portal.page.locator(".prose .sign")).to_have_count(2)
    assert_accessible(portal, "answer")

    click_start(contradicted)
    expect(panel(portal)).to_contain_text("The marked words contradict this statement.")
    expect(panel(portal).locator("mark")).to_have_text("Staff may not work for a competitor.")
    assert_accessible(portal, "contradicted")

    click_start(statement(portal, "Parking"))
    expect(panel(portal)).to_contain_text("The marked words support this statement.")
    expect(panel(portal).locator("mark")).to_have_text("Parking at the office is free for staff.")

    click_start(statement(portal, "bicycle"))
    expect(panel(portal).get_by_role("heading", name="Not found in the sources")).to_be_visible()
    expect(panel(portal)).not_to_contain_text("support this statement")
    assert_accessible(portal, "unsupported")


def test_the_keyboard_reaches_statements_through_the_badge(answer):
    portal = answer(MIXED)
    badge = portal.page.locator("summary", has_text="3 of 5")
    badge.press("Enter")
    expect(portal.page.locator(".statement[tabindex]")).to_have_count(0)
    listed = portal.page.get_by_role("list", name="Statements").get_by_role("button")
    expect(listed).to_have_count(5)
    assert_accessible(portal, "list")

    for key in ("Tab", "Tab", "Enter"):
        portal.page.keyboard.press(key)
    expect(panel(portal).locator("mark")).to_have_text("Staff may not work for a competitor.")
    portal.page.keyboard.press("Escape")
    expect(listed.nth(1)).to_be_focused()


def test_selecting_words_opens_nothing_and_a_number_opens_its_own_place(answer):
    portal = answer(MIXED)
    portal.page.clock.install()
    statement(portal, "Laptops").dblclick(position={"x": 10, "y": 10})
    portal.page.clock.run_for(1000)
    assert portal.page.evaluate("getSelection().toString()").strip() == "Laptops"
    expect(panel(portal)).to_have_count(0)

    portal.button("28").press("Enter")
    expect(panel(portal).locator("mark")).to_have_text("28")


def test_a_tap_opens_a_statement_on_a_phone(answer, visit, workspace):
    address = answer(MIXED).page.url
    phone = visit(workspace, ADMIN, **PHONE)
    phone.page.goto(address)
    phone.shows("3 of 5 statements match the sources")
    assert_accessible(phone, "phone")
    statement(phone, "competitor").get_by_role("img").tap()
    expect(panel(phone).locator("mark")).to_be_in_viewport()
    assert_accessible(phone, "phone-source")


def test_the_badge_claims_no_more_than_was_checked(answer):
    portal = answer("Parking at the office is free for staff.")
    portal.shows("Not verified. The statement matches the sources, but no source is cited")

    answer("Die Mitarbeiter dürfen nicht für einen Wettbewerber arbeiten, und das Parken ist frei [1].")
    portal.shows("The statement could not be checked")
    click_start(statement(portal, "Mitarbeiter"))
    expect(panel(portal)).to_contain_text("It may be right or wrong.")
    assert_accessible(portal, "unchecked")

    answer("Hello! How can I help you?")
    portal.shows("Nothing to check")
    expect(portal.page.locator(".statement")).to_have_count(0)


def test_a_recomputed_number_opens_its_calculation_and_each_operand(answer):
    portal = answer("The travel budget and the training budget are €2,000 in total [1].")
    portal.page.get_by_title("Show the calculation").click()
    calculation = portal.region("Calculation")
    expect(calculation).to_contain_text(re.compile(r"\+ .*= €?2,000"))
    for operand in ("800", "1,200"):
        calculation.get_by_role("button", name=operand).click()
        expect(panel(portal).locator("mark")).to_contain_text(operand)
    assert_accessible(portal, "calculation")


def test_what_a_judge_objects_to_is_shown_once(answer, workspace):
    workspace.apply("Agent", name="judged", collections=["rules"], judge_model="main", readers=["everyone"])
    opinion = [{"sentence": 1, "supported": False, "reason": "It holds only on weekdays."}]
    portal = answer("Parking at the office is free for staff [1].", json.dumps(opinion), agent="judged")
    portal.page.get_by_text("The statement doesn't match the sources").click()
    expect(portal.page.get_by_text("It holds only on weekdays.")).to_have_count(1)
    expect(portal.page.get_by_text("The judge has doubts")).to_have_count(0)


def test_a_statement_whose_source_is_gone_says_so(answer, lead):
    portal = answer("Parking at the office is free for staff [1].")
    lead[1].documents.DeleteDocument(DeleteDocumentRequest(collection="rules", path="rules.md"))
    portal.page.reload()
    click_start(statement(portal, "Parking"))
    expect(panel(portal)).to_contain_text("This source can't be opened.")
    expect(panel(portal)).not_to_contain_text("marked words")
    portal.was_refused(404)


def test_a_statement_opens_the_words_of_a_tools_result(lead, workspace, model, tool_server):
    portal, client = lead
    tool_server.replies["/"] = Reply('{"id": "A", "note": "The printer on the top floor is broken."}')
    http = {"method": "GET", "url": f"{tool_server.url}/"}
    workspace.apply("Tool", name="status", http=http, approval="none", readers=["everyone"])
    workspace.apply("Agent", name="desk", mode="agentic", tools=["status"], readers=["everyone"])
    model.script(uses("status"), Says(["The printer on the top floor is broken [1]."]))
    portal.page.goto(f"/chat/{client.ask('What is wrong?', agent='desk').conversation_id}")
    click_start(statement(portal, "printer"))
    expect(panel(portal).locator("mark")).to_contain_text("The printer on the top floor is broken")


def test_a_row_of_a_table_opens_its_cell_of_a_result(lead, model, folder):
    portal, client = lead
    client.add("sales", folder({"orders.csv": "region,amount\nNorth,120\nNorth,250\nSouth,410\n"}))

    def table(call):
        marker = re.search(r"^\[\d+\]", call.results[0], re.MULTILINE)[0]
        return Says([f"| Region | Total |\n|-|-|\n| North | 370 {marker} |\n| South | 999 {marker} |"])

    model.script(uses("query", sql="SELECT region, sum(amount) AS total FROM orders GROUP BY 1"), table)
    portal.page.goto("/chat")
    portal.ask("What is the total amount of each region?")
    portal.shows("1 of 2 statements matches the sources")
    expect(portal.page.get_by_role("row", name="999").get_by_role("img")).to_have_count(1)
    statement(portal, "North").click()
    expect(panel(portal)).to_contain_text("The marked words support this statement.")
    expect(panel(portal).locator("mark").first).to_contain_text(re.compile("North|370"))
    assert_accessible(portal, "table")


def test_a_statements_words_are_in_view_above_the_picture_of_their_page(lead, model, folder):
    portal, client = lead
    client.add("rules", folder({"rules.pdf": pdf("Parking is free. Staff may not work for a competitor.")}))
    model.script(Says(["Staff may work for a competitor [1]."]))
    portal.page.goto("/chat")
    portal.ask("May staff work for a competitor?")
    click_start(statement(portal, "competitor"))
    expect(panel(portal).locator("[data-highlight]").first).to_be_in_viewport()
    expect(portal.region("Statement").locator("mark")).to_have_text("Staff may not work for a competitor.")
    assert_accessible(portal, "page")


def test_an_attachment_is_cited_and_opened(lead, workspace, model):
    portal, _ = lead
    workspace.apply("Agent", name="desk", readers=["everyone"])
    model.script(Says(["The key is under the blue pot [1]."]))
    portal.page.goto("/chat")
    note = b"Welcome to the flat. The key is under the blue pot."
    portal.page.locator("[type=file]").set_input_files(
        {"name": "note.txt", "mimeType": "text/plain", "buffer": note}
    )
    portal.shows("note.txt")
    portal.ask("Where is the key?")
    portal.page.get_by_role("list", name="Sources").get_by_role("button", name="note.txt").click()
    expect(panel(portal)).to_contain_text("Attachment")
    expect(panel(portal).locator("mark")).to_contain_text("The key is under the blue pot.")
    assert_accessible(portal, "attachment")


def test_other_forms_of_markers_are_buttons_while_the_answer_streams(lead, model, folder):
    portal, client = lead
    client.add("rules", folder({"rules.md": RULES}))
    gate = Gate()
    model.script(Says(["Parking is free 【1†L1-L2】. So is [Source 1] it [1, p", gate, ". 3]."]))
    portal.page.goto("/chat")
    portal.ask(QUESTION)
    expect(portal.page.locator(".prose")).to_have_text("Parking is free1. So is1 it")
    expect(portal.button("Source 1")).to_have_count(2)
    gate.set()
    expect(portal.button("Source 1")).to_have_count(3)
