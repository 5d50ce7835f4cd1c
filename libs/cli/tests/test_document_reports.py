"""What the command says of a document: its warnings, its progress by page, and its tables."""

import re

from citewell.v1.documents_pb2 import GetDocumentRequest, UploadDocumentRequest
from citewell.v1.evidence_pb2 import VERDICT_VERIFIED
from tests.support.paged_files import mail_with_damaged, scan, scanned
from tests.support.waiting import eventually

STATEMENT = """In € million

| | 2030 | 2031 |
|---|---|---|
| Dividends \\| paid | | (5,120) |
| Tax[^2] | 7 | 8 |
"""
ALIGNED = [
    "|                   | 2030 | 2031    |",
    "| ----------------- | ---- | ------- |",
    "| Dividends \\| paid |      | (5,120) |",
    "| Tax[^2]           | 7    | 8       |",
]


def test_warnings_are_shown_when_adding_and_can_be_found_later(stack, name, folder):
    files = folder({"offer.eml": mail_with_damaged("terms.pdf"), "note.txt": "Soup is at noon."})
    said = stack.run("add", name, str(files)).stderr
    assert re.search(r"offer.eml: .*\n  warning: .*terms.pdf", said)
    assert f"Warnings on 1 document. To see them: citewell documents list {name} --warnings" in said
    [_, row] = stack.run("documents", "list", name, "--warnings").stdout.splitlines()
    assert re.match(r"offer.eml +ready .*terms.pdf", row)
    assert re.search(r"\nwarning: .*terms.pdf", stack.run("documents", "get", name, "offer.eml").stdout)


def test_warnings_are_few_and_short_and_the_rest_are_counted(admin, name, folder):
    names = [f"{number}{'x' * 400}.pdf" for number in range(30)]
    [document] = admin.add(name, folder({"offer.eml": mail_with_damaged(*names)}))
    assert len(document.warnings) == 20
    assert max(map(len, document.warnings)) <= 300
    assert document.warnings[-1] == "11 more parts could not be read"


def test_a_long_scan_shows_its_page_until_it_is_read(stack, admin, name, folder):
    admin.add(name, folder({"note.txt": "Soup is at noon."}))
    content = scanned("PDF", *(scan(f"This is sheet {number} of the lease.") for number in range(10)))
    admin.documents.UploadDocument([UploadDocumentRequest(collection=name, path="a.pdf", content=content)])
    eventually(lambda: re.search(r"page \d+ of 10", stack.run("documents", "list", name).stdout))
    request = GetDocumentRequest(collection=name, path="a.pdf")
    eventually(lambda: admin.documents.GetDocument(request).progress == 1, seconds=120)
    assert not admin.documents.GetDocument(request).HasField("page_count")


def test_a_table_keeps_its_columns_in_hits_and_sources(stack, admin, name, folder):
    admin.add(name, folder({"cash.md": STATEMENT}))
    for command in (
        ["search", name, "dividends"],
        ["ask", "What dividends were paid?", "--collection", name],
    ):
        lines = [line.strip() for line in stack.run(*command).stdout.splitlines()]
        start = lines.index(ALIGNED[0])
        assert lines[start - 2 : start + 4] == ["In € million", "", *ALIGNED]


def test_without_a_model_a_quoted_row_comes_under_its_unit_and_header(admin, name, folder):
    admin.add(name, folder({"cash.md": STATEMENT}))
    run = admin.ask("What dividends were paid?", collections=[name])
    table = "|  | 2030 | 2031 |\n| - | - | - |\n| Dividends \\| paid |  | (5,120) |"
    assert run.output.startswith(f"In € million [1]\n{table}\n")
    assert run.evidence.verdict == VERDICT_VERIFIED
