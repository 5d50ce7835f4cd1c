"""Hiding or editing a passage holds wherever the document is read, and through its later versions."""

import openpyxl
import pytest

from citewell.errors import FailedPrecondition, PermissionDenied
from citewell.v1 import documents_pb2, passages_pb2
from citewell.v1.collections_pb2 import Collection
from tests.support.documents import picture, saved
from tests.support.edited_files import File
from tests.support.http_server import LoopbackServer
from tests.support.sources.syncing import Synced
from tests.support.waiting import eventually

GUIDE = (
    "# Leave\nYou get 28 days.\n# Pay\nThe walrus earns 845.\n# Canteen\nSoup is at noon.\n# Wifi\nAsk IT."
)
ROWS = [f"item{number},{number}\n" for number in range(1, 91)]
ORDERS = "".join(["item,amount\n", *ROWS, "Total,4095\n"])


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
    assert around.before.strip() == "# Leave\n\nYou get 30 working days."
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
    assert [each.text for each in guide.listing().lapsed_edits] == ["# Canteen\n\nSoup is at one."]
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


STOCK_ROWS = "\n".join(f"| item{number} | {number} |" for number in range(90))
STOCK = f"Stock of the walrus project\n\n| item | tins |\n|-|-|\n{STOCK_ROWS}"


def test_a_tables_caption_is_repeated_only_while_it_is_shown(stack, add, name):
    stock = add("stock.md", STOCK)
    first, *others = stock.listing().passages
    assert all(each.prefix.startswith("Stock of the walrus project\n\n| item |") for each in others)

    for change in (
        lambda: stock.edit(first, text=first.text.replace("walrus", "new")),
        lambda: stock.edit(first, text=first.text, disabled=True),
        lambda: stack.run("documents", "retry", name, "stock.md"),
        lambda: add("stock.md", f"{STOCK}\n| last | 1 |"),
    ):
        change()
        shown = [each for each in stock.listing().passages if not each.disabled]
        assert "walrus" not in str(shown) + stock.everything_found()
        assert shown[-1].text.startswith("| item | tins |\n")

    stock.edit(stock.passage("| item0 |"), disabled=False)
    assert all("walrus" in each.text for each in stock.listing().passages)


def test_a_reworded_prefix_stays_with_its_passage(add):
    stock = add("stock.md", STOCK)
    passage = stock.passage("| item50 |")
    stock.edit(passage, text=passage.text.replace("tins", "cans").replace("| 50 |", "| 500 |"))
    for _ in ("as edited", "in a new version"):
        edited = stock.passage("| item50 | 500 |")
        assert edited.prefix == passage.prefix.replace("tins", "cans")
        assert (stock.text().count("| item |"), "cans" in stock.text()) == (1, False)
        assert edited.prefix + stock.text()[edited.start : edited.end] == edited.text
        add("stock.md", f"# News\n\nWe have moved.\n\n# Stock\n\n{STOCK}")
