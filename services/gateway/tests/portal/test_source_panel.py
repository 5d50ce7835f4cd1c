"""Cited passages on their pages, tables wherever passages are shown, and what couldn't be read."""

from base64 import b64decode

import pytest
from playwright.sync_api import expect

from citewell.v1.documents_pb2 import UploadDocumentRequest
from tests.support.documents import saved
from tests.support.paged_files import (
    CITED,
    ink_in,
    mail_with_damaged,
    scan,
    scanned,
    sideways_photo,
    typed_pdf,
)

FILES = {
    "typed.pdf": typed_pdf,
    "turned.pdf": lambda: typed_pdf(is_rotated=True, is_cropped=True),
    "scan.pdf": lambda: scanned("PDF", scan("Parking is free.", 100, 100), scan(CITED)),
    "fax.tiff": lambda: scanned("TIFF", scan("Parking is free.", 100, 100), scan(CITED)),
    "photo.jpg": sideways_photo,
    "shot.png": lambda: saved(scan(CITED), "PNG"),
}
AS_PNG = """(image) => {
    const canvas = document.createElement("canvas");
    Object.assign(canvas, { width: image.naturalWidth, height: image.naturalHeight });
    canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL().split(",")[1];
}"""
ROWS = [f"| Item {number} | {number} | {number + 1} |" for number in range(40)]
STATEMENT = "\n".join(
    [
        "## Cash flows\n\nIn € million\n\n| | 2030 | 2031 |\n|---|---|---|",
        *ROWS[:20],
        "| Dividends <b>paid</b>[^2] | | (5,120) |",
        *ROWS[20:],
    ]
)
CLAUSES = "5. Vacation is 28 days[^2], or 10^6 seconds.\n8.1 [x] ~~45~~ *50* <b>days</b>\n\n[^2]: gross"


@pytest.fixture
def staff(portal, workspace):
    workspace.apply("Collection", name="staff", readers=["everyone"])
    return workspace.stack.client(workspace.key_for(user="admin@example.com"))


def ask(portal, question):
    portal.page.goto("/chat")
    portal.ask(question)
    portal.button("Try again").wait_for()


def open_source(portal):
    portal.page.get_by_role("list", name="Sources").get_by_role("button").first.click()
    return portal.page.get_by_role("complementary").filter(has=portal.button("Close"))


def assert_highlight_is_on_the_words(source):
    """Compare the highlight's place with the dark pixels of the page, as the browser shows both."""
    highlight = source.locator("[data-highlight]")
    expect(highlight).to_be_in_viewport(ratio=0.9)
    image = source.locator("img")
    page, box = image.bounding_box(), highlight.bounding_box()
    left = (box["x"] - page["x"]) / page["width"]
    top = (box["y"] - page["y"]) / page["height"]
    edges = [left, top, left + box["width"] / page["width"], top + box["height"] / page["height"]]
    assert edges == pytest.approx(ink_in(b64decode(image.evaluate(AS_PNG))), abs=0.02)


@pytest.mark.parametrize("path", FILES)
def test_the_highlight_lies_on_the_cited_words(portal, staff, folder, path):
    staff.add("staff", folder({path: FILES[path]()}))
    ask(portal, "How many days of paid vacation do staff get?")
    source = open_source(portal)
    assert_highlight_is_on_the_words(source)
    for action in ("Zoom in", "Zoom out"):
        portal.button(action).click()
        assert_highlight_is_on_the_words(source)
    source.get_by_role("button", name="Close").click()

    portal.page.set_viewport_size({"width": 800, "height": 400})
    portal.page.reload()
    assert_highlight_is_on_the_words(open_source(portal))
    assert portal.violations() == []


def assert_shows_the_dividends(place):
    row = place.get_by_role("row", name="Dividends")
    table = place.get_by_role("table").filter(has=row.page.get_by_role("row", name="Dividends"))
    expect(row.get_by_role("cell")).to_have_text(["Dividends <b>paid</b>[^2]", "", "(5,120)"])
    expect(table.locator("thead tr > *")).to_have_text(["", "2030", "2031"])
    expect(place).to_contain_text("In € million")


def test_a_piece_of_a_table_is_a_table_wherever_it_is_shown(portal, staff, folder):
    staff.add("staff", folder({"cash.md": STATEMENT}))
    ask(portal, "What dividends were paid?")
    source = open_source(portal)
    assert_shows_the_dividends(source)
    expect(source).not_to_contain_text("|")
    last_rows = source.get_by_role("table").filter(has_text="Item 39")
    expect(last_rows.get_by_role("columnheader")).to_have_text(["2030", "2031"])
    assert portal.violations() == []

    portal.page.goto("/knowledge/staff?path=cash.md")
    assert_shows_the_dividends(portal.page.get_by_role("article").filter(has_text="Dividends"))
    portal.page.goto("/knowledge/staff?tab=search")
    portal.field("Search for").fill("divdends")
    portal.button("Search").click()
    portal.shows("Searched for: dividends")
    hit = portal.page.get_by_role("article").filter(has_text="Dividends")
    assert_shows_the_dividends(hit)
    expect(hit.locator("mark")).to_have_text("Dividends")
    assert portal.violations() == []


def test_numbering_marks_and_markup_in_a_source_stay_as_written(portal, staff, folder):
    staff.add("staff", folder({"terms.txt": CLAUSES}))
    ask(portal, "How long is vacation?")
    expect(open_source(portal)).to_contain_text(CLAUSES)
    expect(portal.button("Source 2")).to_have_count(0)


def test_a_markdown_source_keeps_its_footnote_and_where_its_list_starts(portal, staff, folder):
    staff.add("staff", folder({"terms.md": CLAUSES}))
    ask(portal, "How long is vacation?")
    source = open_source(portal)
    expect(source.get_by_role("list")).to_have_attribute("start", "5")
    expect(source).to_contain_text("28 days[^2], or 10^6 seconds. 8.1 [x] ~~45~~ 50 <b>days</b> [^2]: gross")


def test_a_long_quotation_wraps_with_its_line_and_opens_by_keyboard(portal, staff, folder):
    staff.add("staff", folder({"fees.txt": f"The fee is due {'in spring and in autumn, ' * 10}by transfer."}))
    ask(portal, "When is the fee due?")
    quotation = portal.page.get_by_title("Show where this comes from")
    assert quotation.evaluate("words => words.getClientRects().length") > 1
    quotation.press("Enter")
    expect(portal.page.get_by_role("complementary", name="Source 1")).to_contain_text("by transfer")


def test_a_double_click_opens_and_closes_the_source_that_was_meant(portal, staff, folder):
    staff.add(
        "staff", folder({f"{town}.txt": f"The fee in {town} is low." for town in ("Oslo", "Lima", "Rome")})
    )
    ask(portal, "What is the fee?")
    portal.page.get_by_role("list", name="Sources").get_by_role("button").first.dblclick()
    source = portal.page.get_by_role("complementary", name="Source 1")
    expect(source).to_contain_text("is low")
    source.get_by_role("button", name="Close").dblclick()
    expect(source).to_have_count(0)
    expect(portal.page.get_by_role("dialog")).to_have_count(0)


def test_a_document_with_warnings_is_found_among_many(portal, staff, folder):
    notes = {f"note-{number}.txt": "Soup is at noon." for number in range(11)}
    files = folder({**notes, "offer.eml": mail_with_damaged("terms.pdf")})
    staff.add("staff", files)
    portal.page.goto("/knowledge/staff")
    rows = portal.page.locator("tbody tr")
    for count in (1, 12, 1):
        portal.field("Only with warnings").click()
        expect(rows).to_have_count(count)
    expect(rows).to_contain_text("terms.pdf")
    portal.link("offer.eml").click()
    portal.page.reload()
    expect(portal.region("Warnings")).to_contain_text("terms.pdf")
    assert portal.violations() == []

    portal.page.goto("/chat")
    portal.page.locator("[type=file]").set_input_files(files / "offer.eml")
    expect(portal.region("Warnings")).to_contain_text("offer.eml: ")


def test_a_long_scan_shows_its_page_in_the_list(portal, staff):
    content = scanned("PDF", *(scan(f"This is sheet {number} of the lease.") for number in range(10)))
    staff.documents.UploadDocument([UploadDocumentRequest(collection="staff", path="a.pdf", content=content)])
    portal.page.goto("/knowledge/staff")
    portal.shows(" of 10")
    expect(portal.page.get_by_role("row", name="a.pdf")).to_contain_text("Ready", timeout=120_000)
