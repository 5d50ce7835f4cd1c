"""Stopping, sharing and deleting what was said."""

from playwright.sync_api import expect

from citewell.v1.conversations_pb2 import GetConversationRequest
from citewell.v1.documents_pb2 import DeleteDocumentRequest
from tests.support.graphs import ends, graph
from tests.support.model_server import Gate, Says


def test_a_stopped_answer_is_still_there_after_the_next_one(lead, workspace, model):
    portal, _ = lead
    workspace.apply("Agent", name="desk", readers=["everyone"])
    model.script(Says(["First half, ", 0.1, "and more", Gate()]), Says(["Quickly."]))
    portal.page.goto("/chat")
    portal.ask("Well?")
    portal.shows("and more")
    portal.button("Stop").click()
    portal.shows("Stopped.")
    portal.ask("And now?")
    portal.shows("Quickly.")
    expect(portal.page.locator(".prose")).to_have_text(["First half, and more", "Quickly."])

    portal.page.reload()

    expect(portal.page.locator(".prose")).to_have_text(["First half, and more", "Quickly."])


def test_the_share_dialog_says_which_answers_disclose_what(lead, workspace, model, folder):
    portal, client = lead
    workspace.apply("Group", name="hr")
    workspace.apply("User", name="clerk@example.com", groups=["hr"])
    workspace.apply("Collection", name="staff", readers=["everyone"])
    client.add("staff", folder({"parking.txt": "Parking is free."}))
    client.add("staff", folder({"pay.txt": "The salary of the director is 90,000."}), readers=["group:hr"])
    workspace.apply("Agent", name="desk", mode="classic", collections=["staff"], readers=["everyone"])
    model.script(Says(["It is free [1]."]), Says(["It is 90,000 [1]."]))
    first = client.ask("Is parking free?", agent="desk")
    client.ask("What is the salary of the director?", agent="desk", conversation_id=first.conversation_id)
    portal.page.goto(f"/chat/{first.conversation_id}")

    portal.button("Share").click()

    disclosures = portal.region("These answers disclose limited sources")
    expect(disclosures.get_by_role("listitem")).to_have_count(1)
    expect(disclosures).to_contain_text("What is the salary of the director?")
    expect(disclosures).to_contain_text("pay.txt")
    assert portal.violations() == []
    portal.pick("Shared with", "clerk@example.com")
    portal.settle()
    expect(disclosures).to_have_count(0)
    portal.confirm("Save")

    # Someone who is typed in at the last moment doesn't get it before the warning has been seen.
    workspace.apply("User", name="intern@example.com")
    portal.page.reload()
    portal.button("Share").click()
    portal.settle()
    portal.field("Shared with").fill("intern@example.com")
    portal.page.get_by_role("dialog").locator("form").evaluate("form => form.requestSubmit()")
    portal.shows("then save again")
    expect(disclosures).to_contain_text("intern@example.com")
    request = GetConversationRequest(id=first.conversation_id)
    assert client.conversations.GetConversation(request).readers == ["user:clerk@example.com"]

    client.documents.DeleteDocument(DeleteDocumentRequest(collection="staff", path="pay.txt"))
    portal.page.reload()
    portal.button("Share").click()
    expect(disclosures).to_contain_text("a source that you can no longer open")


def test_the_share_dialog_names_a_source_that_an_answer_rests_on_without_citing_it(lead, model, folder):
    portal, client = lead
    client.add("staff", folder({"plans.txt": "The Leeds office will be closed."}))
    model.script(Says(["The Leeds office will be closed."]))
    run = client.ask("Which office will be closed?", collections=["staff"])
    assert not run.citations
    portal.page.goto(f"/chat/{run.conversation_id}")

    portal.button("Share").click()

    expect(portal.region("These answers disclose limited sources")).to_contain_text("plans.txt")


def test_deleted_conversations_and_runs_leave_the_list_of_runs(lead, workspace):
    portal, client = lead
    workspace.apply("Agent", name="desk", readers=["everyone"])
    workspace.apply("Workflow", name="greet", readers=["everyone"], **graph(end=ends("Hello")))
    client.ask("A question to keep", agent="desk")
    doomed = client.ask("A private question", agent="desk")
    run = client.run("greet")

    portal.page.goto(f"/chat/{doomed.conversation_id}")
    portal.button("Delete: A private question").click()
    portal.confirm("Delete")
    portal.page.goto(f"/runs/{run.id}")
    portal.button("Delete").click()
    portal.confirm("Delete")

    portal.shows("A question to keep")
    expect(portal.page.locator("main tbody tr")).to_have_count(1)
