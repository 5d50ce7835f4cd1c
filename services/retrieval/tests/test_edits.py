"""Hiding or editing a passage holds wherever the document is read, and through its later versions."""

from dataclasses import dataclass

import openpyxl
import pytest
from google.protobuf.field_mask_pb2 import FieldMask

from citewell import Client
from citewell.codec import to_json
from citewell.errors import FailedPrecondition, PermissionDenied
from citewell.v1 import documents_pb2, passages_pb2, tables_pb2
from citewell.v1.collections_pb2 import Collection
from tests.support.documents import picture, saved
from tests.support.http_server import LoopbackServer
from tests.support.sources.syncing import Synced
from tests.support.waiting import eventually

GUIDE = (
    "# Leave\nYou get 28 days.\n# Pay\nThe walrus earns 845.\n# Canteen\nSoup is at noon.\n# Wifi\nAsk IT."
)
ROWS = [f"item{number},{number}\n" for number in range(1, 91)]
ORDERS = "".join(["item,amount\n", *ROWS, "Total,4095\n"])


@dataclass
class File:
    """One document, as one account sees it."""

    client: Client
    collection: str
    path: str

    @property
    def place(self):
        return {"collection": self.collection, "path": self.path}

    def listing(self):
        return self.client.passages.ListPassages(passages_pb2.ListPassagesRequest(**self.place))

    def passage(self, words):
        [found] = [each for each in self.listing().passages if words in each.text]
        return found

    def edit(self, passage, **fields):
        request = passages_pb2.UpdatePassageRequest(
            collection=self.collection,
            passage=passages_pb2.Passage(id=passage.id, **fields),
            update_mask=FieldMask(paths=list(fields)),
        )
        return self.client.passages.UpdatePassage(request)

    def hide(self, words):
        return self.edit(self.passage(words), disabled=True)

    def reword(self, old, new):
        passage = self.passage(old)
        return self.edit(passage, text=passage.text.replace(old, new))

    def text(self):
        return self.client.documents.GetDocumentText(documents_pb2.GetDocumentTextRequest(**self.place)).text

    def download(self):
        pieces = self.client.documents.DownloadDocument(documents_pb2.DownloadDocumentRequest(**self.place))
        return b"".join(piece.content for piece in pieces)

    def warnings(self):
        return list(
            self.client.documents.GetDocument(documents_pb2.GetDocumentRequest(**self.place)).warnings
        )

    def everything_found(self):
        searches = (
            self.client.search(self.collection, "walrus soup", mode=mode) for mode in ("keyword", "vector")
        )
        return " ".join(hit.text for found in searches for hit in found.hits)

    def query(self, sql):
        query = tables_pb2.Query(sql=sql, collections=[self.collection])
        return to_json(self.client.tables.QueryTables(tables_pb2.QueryTablesRequest(query=query)))

    def tables(self):
        return self.client.tables.DescribeTables(
            tables_pb2.DescribeTablesRequest(collections=[self.collection])
        )


@pytest.fixture
def add(admin, name, folder):
    admin.apply(Collection(name=name, readers=["everyone"]))

    def add(path, content):
        [document] = admin.add(name, folder({path: content}))
        assert not document.error
        return File(admin, name, path)

    return add


def test_a_reader_gets_the_hidden_and_old_text_in_no_way(add, account, name):
    guide = add("guide.md", GUIDE)
    reader = File(account().client, name, "guide.md")
    guide.edit(guide.passage("Ask IT"), questions=["Is there wifi?"])
    assert reader.download() == GUIDE.encode()
    guide.hide("walrus")
    guide.reword("28 days", "30 working days")

    [hit] = reader.client.search(name, "soup", limit=1).hits
    request = passages_pb2.LocatePassageRequest(**reader.place, text=hit.text)
    around = reader.client.passages.LocatePassage(request)
    assert around.before.strip() == "# Leave\nYou get 30 working days."
    for shown in (reader.text(), str(reader.listing()), str(around), reader.everything_found()):
        assert "walrus" not in shown
        assert "28 days" not in shown
    for placed in (hit, *reader.listing().passages):
        assert reader.text()[placed.start : placed.end] == placed.text
    with pytest.raises(PermissionDenied, match="only its editors may download"):
        reader.download()
    assert guide.download() == GUIDE.encode()

    guide.edit(guide.passage("walrus"), disabled=False)
    guide.reword("30 working days", "28 days")
    assert reader.download() == GUIDE.encode()


def test_edits_outlast_a_new_version_a_retry_a_reindex_and_another_embedder(stack, admin, add, name, remote):
    guide = add("guide.md", GUIDE)
    guide.hide("walrus")
    guide.reword("noon", "one")

    def change_embedder():
        admin.apply(Collection(name=name, embedder=remote()))
        eventually(lambda: not admin.get(Collection, name).backlog)

    for change in (
        lambda: add("guide.md", f"# News\nWe have moved.\n{GUIDE}"),
        lambda: stack.run("documents", "retry", name, "guide.md"),
        lambda: stack.run("reindex", name),
        change_embedder,
    ):
        change()
        for shown in (guide.text(), guide.everything_found()):
            assert ("walrus" in shown, "noon" in shown, "Soup is at one" in shown) == (False, False, True)
        last = guide.passage("Ask IT")
        assert guide.text()[last.start : last.end] == last.text
        assert guide.warnings() == []


def test_an_editor_is_told_of_a_lapsed_edit_until_they_dismiss_it(admin, add, account, name):
    guide = add("guide.md", GUIDE)
    guide.reword("noon", "one")
    add("guide.md", GUIDE.replace("Soup", "Stew"))
    add("guide.md", GUIDE.replace("Soup", "Pie"))
    assert "Pie is at noon" in guide.text()
    assert ["that edit no longer holds" in each for each in guide.warnings()] == [True]
    assert [each.text for each in guide.listing().lapsed_edits] == ["# Canteen\nSoup is at one."]
    assert not File(account().client, name, "guide.md").listing().lapsed_edits

    admin.passages.DismissLapsedEdits(passages_pb2.DismissLapsedEditsRequest(**guide.place))
    assert (guide.warnings(), list(guide.listing().lapsed_edits)) == ([], [])


def test_an_edit_is_refused_while_a_new_version_is_being_read(stack, admin, add, name):
    guide = add("guide.md", GUIDE)
    passage = guide.passage("walrus")
    file = documents_pb2.SmallFile(path="guide.md", content=f"{GUIDE} Or ask Ann.".encode())
    with stack.frozen("opensearch"):
        admin.documents.BatchUploadDocuments(
            documents_pb2.BatchUploadDocumentsRequest(collection=name, files=[file])
        )
        with pytest.raises(FailedPrecondition, match="is being read"):
            guide.edit(passage, disabled=True)


class OnePage(LoopbackServer):
    html = "<h1>Leave</h1><p>You get 28 days.</p><h1>Pay</h1><p>The walrus earns 845.</p>"

    def respond(self, request, body):
        request.start(200 if request.path == "/" else 404, {"Content-Type": "text/html"})
        request.wfile.write(self.html.encode())


def test_hiding_outlasts_a_connectors_sync(admin, name):
    synced = Synced(admin, name)
    with OnePage() as site:
        synced.set_up(website={"url": f"{site.url}/"})
        [path] = synced.paths()
        page = File(admin, name, f"{name}/{path}")
        page.hide("walrus")
        site.html = site.html.replace("28", "30")
        assert synced.again()["updated"] == 1
    assert "30 days" in page.text()
    assert "walrus" not in page.text() + page.everything_found()


def test_a_pictures_caption_lapses_with_the_picture(stack, add, name):
    photo = add("photo.png", picture(colour="red"))
    photo.edit(photo.passage(""), caption="A red wall.")
    stack.run("documents", "retry", name, "photo.png")
    assert photo.passage("").caption == "A red wall."
    add("photo.png", picture(colour="blue"))
    assert photo.passage("").caption == ""
    assert [each.caption for each in photo.listing().lapsed_edits] == ["A red wall."]


def test_sql_follows_hidden_and_edited_rows_also_when_a_new_row_moves_them(add):
    orders = add("orders.csv", ORDERS)
    hidden = orders.hide("| item45 |").text
    orders.reword("| item90 | 90 |", "| item90 | 900 |\n| extra | 7 |")
    kept = [number for number in range(1, 90) if f"| item{number} |" not in hidden]
    assert 1 < len(kept) < 88
    wanted = [[f"item{number}", number] for number in kept] + [["item90", 900], ["extra", 7]]
    assert orders.query("FROM orders")["rows"] == wanted
    assert "item45" not in str(orders.tables())

    add("orders.csv", ORDERS.replace("item1,", "item0,0\nitem1,"))
    assert orders.query("FROM orders")["rows"] == [["item0", 0], *wanted]
    assert orders.warnings() == []
    assert all(each.text.startswith("| item | amount |\n") for each in orders.listing().passages)
    orders.edit(orders.passage("| item45 |"), disabled=False)
    assert orders.query("SELECT count(*) FROM orders")["rows"] == [[92]]


def test_an_edit_touches_only_its_own_sheet_and_keeps_the_types(add):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Copy")):
        for row in (["Secret plan"], [], ["who", "pay", "note"], ["Ann", 1.234, "a|b\nc"], ["Bob", 2.5, "d"]):
            sheet.append(row)
    pay = add("pay.xlsx", saved(book))
    first, second = pay.listing().passages
    pay.edit(second, text=second.text.replace("Ann", "Amy"))
    pay.edit(first, disabled=True)
    assert pay.query("SELECT count(*), sum(pay) FROM pay_sheet")["rows"] == [[0, None]]
    assert pay.query("FROM pay_copy")["rows"] == [["Amy", 1.234, "a|b\nc"], ["Bob", 2.5, "d"]]
    assert [table.description for table in pay.tables().tables] == ["", "Secret plan"]

    pay.edit(second, text="Ask HR about pay, since the figures\nare being revised.")
    result = pay.query("FROM pay_copy")
    assert result["rows"] == []
    assert "not rows with the header's columns" in result["warnings"][0]
    assert pay.warnings() == result["warnings"]


def test_sql_follows_the_edits_of_questions_and_answers(add):
    faq = add("faq.csv", "Topic,Question,Answer\nIT,How do I print?,Use the kiosk.\nHR,Payday?,The 25th.\n")
    faq.hide("kiosk")
    faq.reword("25th", "28th")
    assert faq.query("FROM faq")["rows"] == [["HR", "Payday?", "The 28th."]]
