import re

import pytest
from playwright.sync_api import expect

from citewell.v1.runs_pb2 import RATING_BAD, ListRunsRequest
from tests.support.documents import pdf
from tests.support.model_protocols import Thought
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.waiting import eventually


@pytest.fixture
def chat(portal, workspace, model, tool_server):
    workspace.apply(
        "Model", name="main", provider="openai", model="m", base_url=f"{model.url}/v1", default=True
    )
    workspace.apply(
        "Tool",
        name="ticket",
        http={"method": "POST", "url": tool_server.url, "parameters": {"type": "object"}},
    )
    workspace.apply("Agent", name="desk", mode="agentic", tools=["ticket"])
    portal.page.goto("/chat")
    return portal


def test_a_first_visit_leads_to_an_answer_and_its_source(portal, model):
    portal.field("Model").fill("scripted")
    portal.field("Base URL").fill(f"{model.url}/v1")
    model.script(Refuses(401, "no such key"), Says(["OK"]), Says(["You get 28 days of paid vacation [1]."]))
    portal.button("Test the connection").click()
    portal.shows("no such key")
    portal.button("Test the connection").click()
    portal.shows("It works")
    portal.button("Save and continue").click()
    portal.button("New collection").click()
    files = {
        "leave.pdf": pdf("Parking is free.", "Staff get 28 days of paid vacation."),
        "torn.pdf": b"%PDF-1.4 torn",
        "empty.txt": b"",
    }
    portal.region("Add files").locator("[type=file]").set_input_files(
        [
            {"name": name, "mimeType": "application/octet-stream", "buffer": content}
            for name, content in files.items()
        ]
    )
    expect(portal.page.get_by_role("row", name="leave.pdf")).to_contain_text("Ready")
    expect(portal.page.get_by_role("row", name="torn.pdf")).to_contain_text("Failed")
    portal.shows("Couldn't add empty.txt: the file is empty")
    portal.was_refused(400)
    portal.button("Continue").click()
    portal.ask("How many days of paid vacation do I get?")
    portal.button("Try again").wait_for()
    portal.button("Source 1").click()
    source = portal.page.get_by_role("complementary", name="Source 1")
    expect(source.locator("mark")).to_contain_text("28 days of paid vacation")
    expect(source.get_by_role("img", name="page 2")).to_be_visible()
    assert portal.violations() == []


def test_reloading_in_mid_answer_loses_nothing(chat, model):
    gate = Gate()
    model.script(Says([Thought("Let me see."), "First half, ", gate, "second half."]))
    chat.ask("Well?")
    chat.shows("First half,")
    chat.page.reload()
    chat.shows("Let me see.")
    chat.shows("First half,")
    gate.set()
    expect(chat.page.locator(".prose")).to_have_text("First half, second half.")
    assert len(model.calls) == 1


def test_stopping_retrying_and_complaining(chat, model, workspace):
    model.script(Says(["Slowly", Gate()]), Says(["Quickly."]))
    chat.ask("Well?")
    chat.shows("Slowly")
    chat.button("Stop").click()
    chat.shows("Stopped.")
    chat.button("Try again").click()
    chat.shows("Quickly.")
    chat.button("Bad answer").last.click()
    chat.field("Comment").fill("Too quick.")
    chat.confirm("Send")
    user = workspace.stack.client(workspace.key_for(user="admin@example.com"))
    feedback = user.runs.ListRuns(ListRunsRequest()).runs[0].feedback
    assert (feedback.rating, feedback.comment) == (RATING_BAD, "Too quick.")


def test_a_call_is_corrected_and_approved_inline(chat, model, tool_server):
    model.script(uses("ticket", title="Printr"), Says(["Opened."]))
    chat.ask("Open a ticket.")
    chat.field("Arguments").fill('{"title": "Printer"}')
    assert chat.violations() == []
    chat.button("Approve").click()
    chat.shows("Opened.")
    assert [request.json for request in tool_server.requests] == [{"title": "Printer"}]


def test_an_attachment_reaches_the_model(chat, model):
    note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"The door code is 4711."}
    chat.page.locator("[type=file]").set_input_files(note)
    chat.shows("note.txt")
    chat.ask("What is the code?")
    expect(chat.link("note.txt")).to_be_visible()
    assert "4711" in eventually(lambda: model.calls)[0].text


def test_markup_stays_text_and_pictures_are_not_fetched(chat, model):
    markup = "<img src=x onerror=alert(1)>"
    model.script(Says([f"{markup} ![chart](http://pictures.invalid/a.png) [here](javascript:alert(1))"]))
    chat.ask(markup)
    expect(chat.page.locator(".prose")).to_have_text(f"{markup} chart here")
    expect(chat.page.locator("main img, main [href^=javascript]")).to_have_count(0)


def test_a_refused_question_stays_in_the_box(chat, workspace):
    chat.field("Question").fill("A long question")
    workspace.admin.delete("Agent", "desk")
    chat.button("Send").click()
    expect(chat.page.get_by_role("alert")).to_contain_text("desk")
    expect(chat.field("Question")).to_have_value("A long question")
    chat.was_refused(404)


def test_an_administrators_question_leaves_out_others_private_collections(portal, workspace, folder):
    notes = folder({"plan.txt": "The launch is in May."})
    workspace.user("member@example.com").add("private", notes)
    for name in ("plans", "rules"):
        workspace.apply("Collection", name=name, readers=["everyone"])
    workspace.admin.add("plans", notes)
    portal.page.goto("/chat")
    portal.ask("When is the launch?")
    portal.shows("The launch is in May.")
    expect(portal.page.get_by_role("option", name="private")).to_have_count(0)


def test_the_chat_and_the_runs_page_show_a_wait_until_the_run_goes_on(chat, model):
    model.script(
        Refuses(503, "overloaded", {"Retry-After": "5"}), Says([gate := Gate(), "Hello.", end := Gate()])
    )
    notice = chat.page.get_by_role("status").filter(has_text="Waiting to try again")
    chat.ask("Hello?")
    expect(notice).to_contain_text("overloaded")
    chat.shows(re.compile(r"The next try is in \d s"))
    chat.shows("Trying again…")
    [run] = chat.page.request.get("/api/v1/runs").json()["runs"]
    chat.page.goto(f"/runs/{run['id']}")
    expect(notice).to_contain_text("overloaded")
    assert chat.violations() == []
    gate.set()
    chat.shows("Hello.")
    expect(notice).to_have_count(0)
    end.set()
