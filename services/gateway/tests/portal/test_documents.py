"""Uploading new versions of documents, and opening citations of documents that have changed."""

import pytest
from playwright.sync_api import expect

from citewell.v1.documents_pb2 import ListDocumentsRequest
from citewell.v1.passages_pb2 import ListPassagesRequest, Passage, UpdatePassageRequest
from tests.support.documents import pdf, word
from tests.support.waiting import eventually

FINANCE = ["group:finance"]
DROP = """(zone) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["Bonuses."], "bonus.txt"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def staff(portal, workspace):
    """The signed-in user's client, for a collection that everyone may read."""
    workspace.apply("Group", name="finance")
    workspace.apply("Collection", name="staff", readers=["everyone"])
    return workspace.stack.client(workspace.key_for(user="admin@example.com"))


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def choose(portal, *files):
    portal.region("Add files").locator("[type=file]").set_input_files(list(files))


def readers_by_path(client):
    listed = client.documents.ListDocuments(ListDocumentsRequest(collection="staff"))
    return {each.path: list(each.readers) for each in listed.documents}


def await_text(client, words):
    eventually(lambda: any(words in hit.text for hit in client.search("staff", words).hits))


def open_source(portal):
    portal.button("Source 1").first.click()
    return portal.page.get_by_role("complementary", name="Source 1")


def test_a_matching_name_asks_first_and_a_replacement_keeps_its_readers(portal, staff, folder):
    staff.add("staff", folder({"hr/pay.docx": word("Pay is 100.")}), readers=FINANCE)
    portal.page.goto("/knowledge/staff")
    choose(portal, file("pay.docx", word("Pay is 200.")))
    dialog = portal.page.get_by_role("dialog")
    expect(dialog).to_contain_text("Replace hr/pay.docx Only for finance")
    assert portal.violations() == []
    portal.button("Upload").click()
    expect(dialog.get_by_role("radio").first).to_be_focused()
    dialog.get_by_role("radio", name="Replace hr/pay.docx").check()
    portal.confirm("Upload")
    await_text(staff, "Pay is 200")
    assert readers_by_path(staff) == {"hr/pay.docx": FINANCE}

    portal.button("Replace: hr/pay.docx").click()
    portal.field("New version").set_input_files(file("pay.pdf", pdf("Pay is 300.")))
    portal.button("Replace").click()
    portal.shows("the same ending")
    portal.field("New version").set_input_files(file("pay (final).docx", word("Pay is 300.")))
    portal.confirm("Replace")
    await_text(staff, "Pay is 300")
    assert readers_by_path(staff) == {"hr/pay.docx": FINANCE}


def test_an_upload_goes_into_its_folder_for_the_readers_that_were_typed(portal, staff):
    portal.page.goto("/knowledge/staff")
    portal.page.get_by_text("More settings").click()
    portal.field("Folder").fill(" hr\\2031/ ")
    portal.field("Only for").fill("nobody-of-that-name")
    choose(portal, file("lost.txt", b"Salaries."))
    portal.shows("Nothing was uploaded")

    portal.button("Remove: nobody-of-that-name").click()
    portal.field("Only for").fill("finance")
    portal.region("Add files").evaluate(DROP)
    expect(portal.link("hr/2031/bonus.txt")).to_be_visible()
    portal.button("Remove: finance (group)").click()
    portal.field("Only for").fill("finance")
    choose(portal, file("pay.txt", b"Salaries."))
    expect(portal.link("hr/2031/pay.txt")).to_be_visible()
    assert readers_by_path(staff) == {"hr/2031/bonus.txt": FINANCE, "hr/2031/pay.txt": FINANCE}


def test_an_old_citation_of_a_replaced_pdf_shows_the_text_as_it_was(portal, staff, folder):
    staff.add("staff", folder({"leave.pdf": pdf("Parking is free.", "Staff get 28 days of vacation.")}))
    portal.page.goto("/chat")
    portal.ask("How many days of vacation do staff get?")
    portal.button("Try again").wait_for()
    source = open_source(portal)
    expect(source.get_by_role("img", name="page 2")).to_be_visible()
    expect(source).not_to_contain_text("Earlier version")
    source.get_by_role("button", name="Close").click()

    staff.add("staff", folder({"leave.pdf": pdf("Staff get 30 days of vacation.", "Soup is at noon.")}))
    source = open_source(portal)
    expect(source).to_contain_text("Earlier version")
    expect(source).to_contain_text("Staff get 28 days of vacation.")
    expect(source.get_by_role("img", name="page 2")).to_have_count(0)
    expect(source.get_by_role("link", name="Download")).to_have_count(0)


@pytest.mark.parametrize("path", ["guide.md", "guide.pdf"])
def test_a_hidden_passage_is_not_shown_beside_its_neighbour_and_its_lapse_is(portal, staff, folder, path):
    def add(pay):
        parts = ["# Leave\nStaff get 28 days of vacation.", f"# Pay\n{pay}", "# Canteen\nSoup is at noon."]
        staff.add("staff", folder({path: pdf(*parts) if path.endswith(".pdf") else "\n".join(parts)}))

    add("The walrus earns 845.")
    _, pay, _ = staff.passages.ListPassages(ListPassagesRequest(collection="staff", path=path)).passages
    hidden = Passage(id=pay.id, disabled=True)
    staff.passages.UpdatePassage(UpdatePassageRequest(collection="staff", passage=hidden))
    portal.page.goto("/chat")
    portal.ask("How many days of vacation do staff get?")
    portal.button("Try again").wait_for()
    source = open_source(portal)
    expect(source).to_contain_text("Soup is at noon.")
    expect(source).not_to_contain_text("walrus")

    add("The walrus earns 900.")
    portal.page.goto("/knowledge/staff")
    portal.shows("that edit no longer holds")
    portal.link(path).click()
    expect(portal.region("Edits that no longer hold")).to_contain_text("The walrus earns 845.")
    assert portal.violations() == []
    portal.button("Dismiss").click()
    expect(portal.region("Edits that no longer hold")).to_have_count(0)


def test_a_waiting_document_says_what_it_waits_for(portal, workspace, embedding_server):
    url = f"{embedding_server.url}/v1"
    workspace.apply("Model", name="far", provider="openai", purpose="embedding", model="64", base_url=url)
    workspace.apply("Collection", name="staff", readers=["everyone"], embedder="far")
    embedding_server.refusal = 503
    portal.page.goto("/knowledge/staff")
    choose(portal, file("pay.txt", b"Pay is 100."))
    row = portal.page.get_by_role("row").filter(has_text="pay.txt")
    expect(row).to_contain_text("Waiting for the embedding model")
    expect(row).to_contain_text("answered HTTP 503")
    assert portal.violations() == []
    embedding_server.refusal = None
    expect(row).to_contain_text("Ready")
