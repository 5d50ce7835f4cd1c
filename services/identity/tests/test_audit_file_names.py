"""The audit log shows a file's name only to those who may see the file, and none of its text."""

import json

import pytest

from citewell.v1.audit_pb2 import ListAuditEntriesRequest
from citewell.v1.documents_pb2 import DeleteDocumentRequest, RestrictDocumentRequest
from citewell.v1.passages_pb2 import ListPassagesRequest, Passage, UpdatePassageRequest
from citewell.v1.tables_pb2 import READING_DAY_FIRST, SettleTableRequest

CLERK = "clerk@example.com"


@pytest.fixture
def clerk(workspace):
    client = workspace.user(CLERK, role="admin")
    workspace.apply("Collection", name="hr", readers=["everyone"], editors=[f"user:{CLERK}"])
    return client


def entries(client, **filters):
    return list(client.audit.ListAuditEntries(ListAuditEntriesRequest(**filters)).audit_entries)


def verified(workspace, export, tmp_path):
    (file := tmp_path / "audit.jsonl").write_text(export)
    return workspace.stack.json("audit", "verify", file)


def test_a_narrowed_files_name_and_text_never_enter_the_log(workspace, clerk, folder, tmp_path):
    clerk.add("hr", folder({"layoffs.csv": "walrus day,n\n01/02/2031,1\n"}), readers=[f"user:{CLERK}"])
    [passage] = clerk.passages.ListPassages(ListPassagesRequest(collection="hr", path="layoffs.csv")).passages
    settling = {"table": "layoffs", "column": "walrus_day", "reading": READING_DAY_FIRST}
    clerk.tables.SettleTable(SettleTableRequest(collection="hr", **settling))
    edited = Passage(id=passage.id, questions=["When is walrus day?"])
    clerk.passages.UpdatePassage(UpdatePassageRequest(collection="hr", passage=edited))
    clerk.documents.DeleteDocument(DeleteDocumentRequest(collection="hr", path="layoffs.csv"))
    workspace.command("audit", "export", "--target", "hr/layoffs.csv")
    workspace.audited("document.delete")
    workspace.audited("audit.export")

    export = workspace.command("audit", "export")
    shown = export + workspace.command("audit", "export", "--format", "csv") + str(entries(workspace.admin))
    assert "layoffs" not in shown
    assert "walrus" not in shown
    assert entries(workspace.admin, target="hr/layoffs.csv") == []
    assert verified(workspace, export, tmp_path)["withheld"] == []
    assert [(each.action, each.document) for each in entries(clerk, target="hr/layoffs.csv")] == [
        (action, "hr/layoffs.csv")
        for action in ("document.delete", "passage.update", "table.settle", "document.upload")
    ]


def test_earlier_entries_are_withheld_while_their_file_is_narrowed(workspace, clerk, folder, tmp_path):
    def restrict(*readers):
        clerk.documents.RestrictDocument(
            RestrictDocumentRequest(collection="hr", path="pay.txt", readers=readers)
        )

    clerk.add("hr", folder({"pay.txt": "Salaries.", "menu.txt": "Soup."}))
    restrict(f"user:{CLERK}")
    workspace.audited("document.update")
    export = workspace.command("audit", "export")
    assert "pay.txt" not in export + workspace.command("audit", "list")
    assert "hr/menu.txt" in export
    [withheld] = [each for each in entries(workspace.admin) if each.withheld]
    assert (withheld.action, withheld.actor, withheld.id) == ("document.upload", f"user:{CLERK}", "")
    assert verified(workspace, export, tmp_path)["withheld"] == [withheld.sequence]
    assert entries(workspace.admin, target="hr/pay.txt") == []
    for forgery in ({"actor": "user:nobody"}, {"action": "document.delete"}, {"digest": "0" * 64}):
        lines = [json.loads(line) for line in export.splitlines()]
        lines[withheld.sequence - 1] |= forgery
        (file := tmp_path / "forged.jsonl").write_text("\n".join(map(json.dumps, lines)))
        assert f"broken at entry {withheld.sequence}" in workspace.stack.refusal("audit", "verify", file)
    file.write_text(export.replace("hr/menu.txt", "hr/other.txt"))
    assert "broken at entry" in workspace.stack.refusal("audit", "verify", file)

    restrict()
    workspace.audited("document.update", 2)
    assert len(entries(workspace.admin, target="hr/pay.txt")) == 3


def test_calling_another_entry_withheld_fails_the_check(workspace, tmp_path):
    workspace.audited("workspace")
    first, *rest = workspace.command("audit", "export").splitlines()
    file = tmp_path / "audit.jsonl"

    def refusal(**fields):
        forged = json.loads(first) | {"withheld": True, "id": "", "target": "", "details": {}} | fields
        file.write_text("\n".join([json.dumps(forged), *rest]))
        return workspace.stack.refusal("audit", "verify", file)

    assert "broken at entry 1" in refusal()
    assert "broken at entry 1" in refusal(action="document.upload", digest="0" * 64)
    assert "can't be checked: 1." in refusal(action="document.upload", actor="user:nobody")
    accepted = workspace.stack.run("audit", "verify", "--allow-unchecked", file).stdout
    assert "could not be checked: 1" in accepted
    assert "whole" not in accepted
