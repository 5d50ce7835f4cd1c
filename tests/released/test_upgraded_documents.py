"""The edits and audit entries that 0.1.0 stored follow the present rules after an upgrade."""

import json
from contextlib import aclosing
from pathlib import Path

import pytest
from sqlalchemy import text

from citewell.codec import to_json
from citewell.v1.documents_pb2 import GetDocumentTextRequest, ListDocumentsRequest
from citewell.v1.passages_pb2 import ListPassagesRequest, Passage
from citewell.v1.tables_pb2 import Query, QueryTablesRequest
from citewell_cli.backups.archive import DUMP, pack, unpack
from citewell_cli.backups.postgres import run_tool
from citewell_cli.local import control
from citewell_cli.local.home import Home
from citewell_cli.local.services import database_url
from citewell_common.database.connection import Database
from citewell_retrieval.ingestion.reader_version import READER_VERSION
from tests.released.readings import await_rereads
from tests.support.identity_fixtures import Workspace
from tests.support.waiting import eventually

RELEASE = Path(__file__).with_name("0.1.0")
PASSAGES = text("""
    SELECT passages.id, passage FROM passages JOIN documents ON documents.id = document_id
    WHERE path = :path ORDER BY position
""")
STORE = text("UPDATE passages SET passage = :passage, disabled = :disabled WHERE id = :id")
NARROW = text("""
    UPDATE documents SET owner_id = id, readers = ARRAY[id], audience = ARRAY[id] WHERE path = 'expenses.md'
""")


async def edit_as_released(database):
    """Hides all of a sheet, rewords a passage and narrows a file, in the tables of 0.1.0."""
    for row in await database.all(PASSAGES, {"path": "orders.csv"}):
        passage = Passage.FromString(row.passage)
        passage.disabled = True
        await database.execute(
            STORE, {"id": row.id, "passage": passage.SerializeToString(), "disabled": True}
        )
    row, *_ = await database.all(PASSAGES, {"path": "time-off.md"})
    passage = Passage.FromString(row.passage)
    passage.MergeFrom(Passage(text="Ask the walrus.", edited=True))
    await database.execute(STORE, {"id": row.id, "passage": passage.SerializeToString(), "disabled": False})
    await database.execute(NARROW)


@pytest.fixture
def backup(tmp_path):
    files = tmp_path / "files"
    manifest = unpack(RELEASE / "backup.zip", files)
    (files / "citewell-backup.json").unlink()  # packing writes it again
    home = Home(tmp_path / "old")
    home.path.mkdir()

    async def change(ports):
        await run_tool(home, ports["postgres"], "pg_restore", "--exit-on-error", files / DUMP)
        async with aclosing(Database(database_url(home, ports), "retrieval")) as database:
            await edit_as_released(database)
        await run_tool(home, ports["postgres"], "pg_dump", "--format=custom", f"--file={files / DUMP}")

    control.run_briefly(home, ["postgres"], change)
    pack(files, manifest, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@pytest.mark.timeout(600)
def test_old_edits_hold_everywhere_and_old_entries_hide_a_narrowed_name(backup, second, tmp_path):
    second.run("restore", backup)
    second.up()
    key = json.loads((RELEASE / "facts.json").read_text())["key"]
    admin = second.client(key)
    workspace = Workspace(second, "", key, admin)
    await_rereads(admin, "handbook")
    documents = admin.documents.ListDocuments(ListDocumentsRequest(collection="handbook")).documents
    assert {each.reader_version for each in documents} == {READER_VERSION}
    # The release was recorded within minutes, so these are its times, and not that of the upgrade.
    assert all(0 <= each.modified_time.seconds - each.create_time.seconds < 600 for each in documents)
    [since] = (each.modified_time.ToJsonString() for each in documents if each.path == "time-off.md")
    assert admin.search("handbook", "walrus", mode="keyword", modified_after=since).hits
    assert not admin.search("handbook", "walrus", mode="keyword", modified_before=since).hits

    query = Query(sql="SELECT count(*) FROM orders", collections=["handbook"])
    assert to_json(admin.tables.QueryTables(QueryTablesRequest(query=query)))["rows"] == [[0]]
    place = {"collection": "handbook", "path": "time-off.md"}
    whole = admin.documents.GetDocumentText(GetDocumentTextRequest(**place)).text
    passages = admin.passages.ListPassages(ListPassagesRequest(**place)).passages
    assert whole.startswith("Ask the walrus.")
    assert [whole[each.start : each.end] for each in passages] == [each.text for each in passages]

    eventually(lambda: "handbook/time-off.md" in str(workspace.audited("document.upload")))
    export = workspace.command("audit", "export")
    assert "expenses.md" not in export
    (tmp_path / "audit.jsonl").write_text(export)
    assert "can't be checked" in second.refusal("audit", "verify", tmp_path / "audit.jsonl")
    accepted = second.json("audit", "verify", "--allow-unchecked", tmp_path / "audit.jsonl")
    assert len(accepted["withheld"]) == len(accepted["unchecked"]) == 1
