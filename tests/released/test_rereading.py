"""Documents that 0.1.0 read are read again in the background, and lose nothing by it."""

import json
from contextlib import aclosing
from io import BytesIO

import docx
import pytest
from sqlalchemy import select

from citewell.errors import Aborted
from citewell.v1.agents_pb2 import Agent
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DeleteDocumentRequest, RestrictDocumentRequest, UploadDocumentRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.sources_pb2 import GetSourceRequest
from citewell.v1.tables_pb2 import READING_DAY_FIRST
from citewell_common.database.connection import Database
from citewell_retrieval.editing.store import changed_passages
from citewell_retrieval.ingestion.reader_version import READER_VERSION
from citewell_retrieval.tables import documents
from tests.released.readings import FILES, await_rereads, make_old, make_refused, release, stored_blob
from tests.support.documents import picture, saved, word
from tests.support.edited_files import File
from tests.support.model_server import Gate, Says, uses
from tests.support.sources.syncing import Synced, changes
from tests.support.sources.website import Site, page
from tests.support.storage import places_with, sql
from tests.support.waiting import eventually


@pytest.fixture
def old(stack, admin, name, remote):
    """Adds a file as 0.1.0 read it."""
    admin.apply(Collection(name=name, readers=["everyone"], embedder=remote(query_prefix="query:")))

    def add(path, **options):
        [document] = admin.add(name, FILES / path, **options)
        make_old(stack, document)
        eventually(lambda: not admin.get(Collection, name).backlog)
        return File(admin, name, path)

    return add


@pytest.fixture
def upgrade(stack, admin, name):
    def run(*files):
        release(stack, *(file.document() for file in files))
        await_rereads(admin, name)

    return run


def everything_shown(file):
    return f"{file.document()} {file.text()} {file.listing()} {file.everything_found()}".lower()


def contract_with(old_words, new_words):
    contract = docx.Document(BytesIO((FILES / "contract.docx").read_bytes()))
    for paragraph in contract.paragraphs:
        paragraph.text = paragraph.text.replace(old_words, new_words)
    return saved(contract)


def test_a_pdf_keeps_its_facts_edits_and_citations(old, upgrade, account, admin, name, folder):
    insider = account()
    report = old("report.pdf", readers=[insider.subject], metadata={"year": "2031"})
    report.hide("Walrus")
    report.reword("at noon", "at one")
    report.edit(report.passage("Sales rose"), questions=["How did sales go?"])
    cited, hidden = report.passage("Drammen north"), report.passage("Walrus")
    before = report.document()

    upgrade(report)

    after = report.document()
    assert (before.reader_version, after.reader_version, after.warnings) == (1, READER_VERSION, [])
    for field in ("id", "status", "owner", "readers", "metadata", "sha256", "update_time"):
        assert getattr(after, field) == getattr(before, field)
    assert not account().client.search(name, "soup").hits
    reader = File(insider.client, name, "report.pdf")
    shown = everything_shown(reader)
    assert ("walrus" in shown, "845" in shown, "noon" in shown) == (False, False, False)
    assert "Soup is served at one" in reader.text()
    assert "| Drammen north | 1,474 | 1,126 |" in reader.text()
    assert report.passage("Sales rose").questions == ["How did sales go?"]
    assert report.download() == (FILES / "report.pdf").read_bytes()

    location = reader.locate(cited)
    assert location.is_current
    assert location.before.endswith("| Bergen east | 1,359 | 1,027 |\n")
    assert not reader.locate(hidden).is_current
    admin.add(name, folder({"report.pdf": (FILES / "report.pdf").read_bytes() + b"\n"}))
    assert not reader.locate(cited).is_current


def test_an_old_citation_gets_boxes_and_outlasts_a_retry(stack, old, upgrade, name):
    report = old("report.pdf")
    cited = report.listing().passages
    upgrade(report)
    stack.run("documents", "retry", name, "report.pdf")
    locations = [report.locate(each) for each in cited]
    assert [(each.is_current, bool(each.boxes)) for each in locations] == [(True, True)] * len(cited)


def test_a_sheets_edits_hold_in_its_new_number_formats(old, upgrade):
    pay = old("pay.xlsx")
    pay.hide("| clerk10 |")
    pay.reword("| clerk30 |", "| manager30 |")
    people = pay.query("SELECT person FROM pay")["rows"]
    assert (len(people), ["manager30"] in people) == (33, True)

    upgrade(pay)

    assert "| clerk1 | $41,317 | 1.1% |" in pay.text()
    assert [number for number in range(1, 41) if f"clerk{number} " not in pay.text()] == [*range(8, 15), 30]
    assert "$44,173" not in pay.text()
    assert pay.query("SELECT person FROM pay")["rows"] == people


def test_unchanged_text_costs_no_model_call(admin, name, folder, upgrade, remote, embedding_server, model):
    admin.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
        Collection(name=name, embedder=remote(), question_model=name, caption_model=name),
    )
    model.script(Says(["Which tusks are red?"]))
    admin.add(name, folder({"guide.md": "# Leave\n\nYou get 28 days.", "wall.png": picture(colour="red")}))
    files = [File(admin, name, path) for path in ("guide.md", "wall.png")]
    before = [file.listing() for file in files], len(model.calls), len(embedding_server.requests)

    upgrade(*files)

    assert [file.document().reader_version for file in files] == [READER_VERSION] * 2
    assert ([file.listing() for file in files], len(model.calls), len(embedding_server.requests)) == before
    for mode in ("keyword", "vector"):
        assert len(admin.search(name, "tusks", mode=mode).hits) == 2


def test_a_new_version_keeps_old_edits_unless_it_changes_their_figures(old, admin, name, folder):
    contract = old("contract.docx")
    contract.hide("walrus")
    admin.add(name, folder({"contract.docx": contract_with("28 days", "30 days")}))
    assert ("30 days" in contract.text(), "walrus" in contract.text()) == (True, False)

    admin.documents.DeleteDocument(DeleteDocumentRequest(**contract.place))
    old("contract.docx").hide("walrus")
    admin.add(name, folder({"contract.docx": contract_with("845,000", "84,500")}))
    assert "84,500" in contract.text()
    assert len(contract.listing().lapsed_edits) == 1


def test_after_a_failed_upload_the_searched_file_is_read_again(old, upgrade, admin, name, folder, account):
    contract = old("contract.docx", metadata={"year": "2031"})
    [failed] = admin.add(name, folder({"contract.docx": b"no Word file"}), metadata={"year": "2032"})
    upgrade(contract)
    after = contract.document()
    assert (after.reader_version, after.error, after.sha256) == (READER_VERSION, failed.error, failed.sha256)
    assert admin.search(name, "soup").hits[0].metadata == {"year": "2031"}
    assert contract.download() == (FILES / "contract.docx").read_bytes()


def test_an_edit_that_cannot_be_placed_keeps_the_old_reading(stack, old, upgrade, name):
    contract = old("contract.docx")
    hidden = contract.hide("walrus")
    text = contract.text()
    stored_blob(stack, contract.document(), "file").write_bytes(word("# Canteen", "Soup is served at noon."))

    upgrade(contract)

    assert (contract.document().reader_version, contract.text()) == (1, text)
    [warning] = contract.warnings()
    assert "can't be found for certain in the new text (number 2)" in warning
    stack.run("documents", "retry", name, "contract.docx", check=False)
    assert (contract.document().error in warning, contract.text()) == (True, text)
    contract.edit(hidden, disabled=False)
    stack.run("documents", "retry", name, "contract.docx")
    assert (contract.document().reader_version, contract.warnings()) == (READER_VERSION, [])


def test_failures_leave_a_warning_until_a_reindex(stack, admin, old, upgrade, name, embedding_server):
    report, pay = old("report.pdf"), old("pay.xlsx")
    blob = stored_blob(stack, pay.document(), "file")
    blob.unlink()
    embedding_server.refusal = 401

    upgrade(report, pay)

    assert ["could not be embedded" in each for each in report.warnings()] == [True]
    assert ["stored copy is missing" in each for each in pay.warnings()] == [True]
    assert "1502 people" in admin.search(name, "cannery", mode="keyword").hits[0].text
    blob.write_bytes((FILES / "pay.xlsx").read_bytes())
    embedding_server.refusal = None
    stack.run("reindex", name)
    await_rereads(admin, name)
    assert [(each.document().reader_version, each.warnings()) for each in (report, pay)] == [
        (READER_VERSION, [])
    ] * 2


def test_an_unexpected_error_in_one_document_holds_up_no_other(stack, old, upgrade):
    report, contract = old("report.pdf"), old("contract.docx")
    stored_blob(stack, report.document(), "text").write_bytes(b"\xff")

    upgrade(report, contract)

    assert ["failed unexpectedly (UnicodeDecodeError)" in each for each in report.warnings()] == [True]
    assert contract.document().reader_version == READER_VERSION


async def test_the_old_text_is_never_paired_with_the_new_edits(stack, old, upgrade):
    """A request may load a document's row just before its re-read ends, and its edits just after."""
    report = old("report.pdf")
    report.hide("Walrus")
    async with aclosing(Database(stack.setting("retrieval", "database_url"), "retrieval")) as database:
        row = await database.first(select(documents).where(documents.c.id == report.document().id))
        assert len(await changed_passages(database, row)) == 1
        upgrade(report)
        with pytest.raises(Aborted, match="try again"):
            await changed_passages(database, row)


def test_a_waiting_run_cites_both_readings(old, upgrade, admin, name, model):
    report = old("report.pdf")
    admin.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
        Agent(name=name, model=name, collections=[name], mode="AGENT_MODE_AGENTIC"),
    )
    model.script(
        uses("read_document", path="report.pdf"),
        uses("ask_user", question="Which year?"),
        uses("read_document", path="report.pdf", part=1),  # the very same call would not be made again
        Says(["So it says [1] [10]."]),
    )
    waiting = admin.ask("How many work at the cannery?", agent=name)

    upgrade(report)
    run = admin.ask("2031.", agent=name, conversation_id=waiting.conversation_id)

    before, _, after = model.calls[-1].results
    row = "| Drammen north | 1,474 | 1,126 |"
    assert (run.id, row in before, row in after) == (waiting.id, False, True)
    sources = [
        admin.sources.GetSource(GetSourceRequest(source_hash=each.source_hash)) for each in run.citations
    ]
    assert [report.locate(each).is_current for each in sources] == [True, True]


def test_files_that_were_skipped_or_refused_come_in_with_a_sync_or_a_retry(stack, admin, name, folder):
    synced = Synced(admin, name)
    with Site() as site:
        site.pages = {"/docs/": page("Start", "memo.rtf", "notes.txt"), "/docs/notes.txt": "Nectarines"}
        site.pages["/docs/memo.rtf"] = (200, {"Content-Type": "application/zip"})
        assert changes(synced.set_up(website={"url": f"{site.url}/docs/"})) == (None, 2, 0, 0)
        admin.add(name, folder({"own.txt": "Olives"}))
        for path in ("own.txt", f"{name}/docs/notes.txt"):
            make_refused(stack, File(admin, name, path).document())
        assert not synced.found("Nectarines Olives")

        site.pages["/docs/memo.rtf"] = r"{\rtf1 Mangoes}"
        synced.again()
    stack.run("documents", "retry", name, "own.txt")

    assert synced.found("Mangoes Nectarines Olives") == {"docs/memo.rtf", "docs/notes.txt", "own.txt"}


@pytest.fixture
def half_read(stack, admin, old, name, embedding_server):
    """A document whose re-read waits for the embedder."""
    report = old("report.pdf", metadata={"mark": name})
    embedding_server.hold()
    release(stack, report.document())
    eventually(embedding_server.is_holding)
    assert admin.get(Collection, name).reread_backlog == 1
    assert "1502 people" in admin.search(name, "cannery").hits[0].text
    return report


def reread_revision(stack, file):
    query = f"SELECT reread_revision FROM documents WHERE id = '{file.document().id}'"
    return sql(stack, "retrieval", query)[0][0]


def has_blobs(stack, revision):
    return any((stack.home / "blobs/retrieval").glob(f"*/documents/{revision}.*"))


def test_changes_during_a_reread_win(stack, admin, half_read, name, embedding_server, account):
    revision = reread_revision(stack, half_read)
    insider = account()
    admin.documents.RestrictDocument(RestrictDocumentRequest(**half_read.place, readers=[insider.subject]))
    half_read.hide("Walrus")
    embedding_server.release()
    await_rereads(admin, name)

    assert half_read.document().reader_version == READER_VERSION
    assert not account().client.search(name, "soup").hits
    assert insider.client.search(name, "soup", mode="keyword").hits
    assert "walrus" not in everything_shown(File(insider.client, name, "report.pdf"))
    eventually(lambda: not has_blobs(stack, revision))


def test_a_deletion_during_a_reread_leaves_nothing(stack, admin, half_read, name, embedding_server, folder):
    revision, document = reread_revision(stack, half_read), half_read.document()
    admin.documents.DeleteDocument(DeleteDocumentRequest(**half_read.place))
    embedding_server.release()
    admin.add(name, folder({"later.md": "It is read once the re-read has ended."}))

    eventually(lambda: not has_blobs(stack, revision) and not places_with(stack, str(revision)[-12:]))
    eventually(
        lambda: not sql(stack, "retrieval", f"SELECT id FROM passages WHERE document_id = '{document.id}'")
    )
    assert not admin.search(name, "cannery", mode="keyword").hits


def test_a_new_version_during_a_reread_wins(stack, admin, old, name, embedding_server):
    contract = old("contract.docx")
    contract.hide("walrus")
    embedding_server.hold()
    release(stack, contract.document())
    eventually(embedding_server.is_holding)
    revision = reread_revision(stack, contract)
    content = contract_with("28 days", "30 days")
    admin.documents.UploadDocument(iter([UploadDocumentRequest(**contract.place, content=content)]))
    embedding_server.release()
    await_rereads(admin, name)

    shown = f"{contract.text()} {contract.everything_found()}"
    assert ("30 days" in shown, "28 days" in shown, "walrus" in shown) == (True, False, False)
    assert (contract.download(), contract.warnings()) == (content, [])
    assert "30 days" in admin.search(name, "days", mode="keyword").hits[0].text
    eventually(lambda: not has_blobs(stack, revision))


def test_readings_settled_before_and_during_a_reread_hold(
    stack, admin, name, folder, remote, embedding_server
):
    admin.apply(Collection(name=name, embedder=remote()))
    [document] = admin.add(name, folder({"paid.csv": "day;sum\n03/04/2031;1.250\n05/04/2031;2.500\n"}))
    paid = File(admin, name, "paid.csv")
    settled = json.dumps({"": {"day": READING_DAY_FIRST}})  # as 0.1.0 stored it
    its_own = f"'{document.id}' RETURNING 1"
    sql(stack, "retrieval", f"UPDATE sheets SET settled = '{settled}' WHERE document_id = {its_own}")
    # Under another title, its passage is embedded again.
    sql(stack, "retrieval", f"UPDATE documents SET title = 'Old' WHERE id = {its_own}")
    embedding_server.hold()
    release(stack, document)
    eventually(embedding_server.is_holding)
    stack.run("tables", "settle", name, "paid", "decimal_comma", "--column", "sum")
    embedding_server.release()
    await_rereads(admin, name)

    assert (paid.document().reader_version, paid.warnings()) == (READER_VERSION, [])
    assert paid.query("SELECT min(day), sum(sum) FROM paid")["rows"] == [["2031-04-03", 3750]]
    assert admin.search(name, "2031", mode="keyword").hits


def test_a_document_that_is_deleted_while_it_is_read_is_not_embedded(
    admin, name, folder, remote, embedding_server, model
):
    admin.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
        Collection(name=name, embedder=remote(), question_model=name),
    )
    gate = Gate()
    model.script(Says([gate, "Who is it?"]))
    wrong = UploadDocumentRequest(collection=name, path="wrong.md", content=b"The walrus earns 845.")
    admin.documents.UploadDocument(iter([wrong]))
    eventually(lambda: model.calls)
    admin.documents.DeleteDocument(DeleteDocumentRequest(collection=name, path="wrong.md"))
    gate.set()
    admin.add(name, folder({"later.md": "It is read once the other has ended."}))

    assert "walrus" not in str(embedding_server.requests)


def test_a_reread_is_repeated_after_a_crash(stack, admin, half_read, name, embedding_server):
    revision = reread_revision(stack, half_read)
    stack.await_restart("retrieval", stack.kill("retrieval"))
    embedding_server.release()
    eventually(
        lambda: sql(stack, "retrieval", f"SELECT id FROM documents WHERE live_revision = '{revision}'"), 90
    )
    assert "1502 people" not in admin.search(name, "cannery", mode="keyword").hits[0].text
