"""Each kind of file, added to the real service and read back."""

import re
from email.message import EmailMessage
from io import BytesIO
from zipfile import ZipFile

import docx
import openpyxl
import pptx
import pytest

from citewell.v1.documents_pb2 import GetDocumentRequest, GetDocumentTextRequest
from citewell.v1.passages_pb2 import ListPassagesRequest
from tests.support.documents import pdf, picture, saved, zipped

SCAN = """The walrus sleeps on the ice all day.
It wakes when the tide comes in again.
Then it dives for clams and mussels."""


@pytest.fixture
def text_of(admin, name, folder):
    def read(path, content):
        [document] = admin.add(name, folder({path: content}))
        assert not document.error
        return admin.documents.GetDocumentText(GetDocumentTextRequest(collection=name, path=path)).text

    return read


@pytest.mark.parametrize(
    ("path", "form", "turned"), [("a.pdf", "PDF", 0), ("a.png", "PNG", 0), ("a.jpg", "JPEG", 90)]
)
def test_scans_and_pictures_go_through_ocr(admin, name, text_of, path, form, turned):
    assert "The walrus sleeps on the ice" in text_of(path, picture(SCAN, form=form, turned=turned))
    assert admin.search(name, "mussels", mode="keyword").hits[0].page == (form == "PDF")


def test_a_word_table_keeps_merged_cells_under_their_columns(text_of):
    document = docx.Document()
    table = document.add_table(4, 3)
    for (row, column), text in {
        (0, 0): "A",
        (0, 1): "B",
        (0, 2): "C",
        (1, 1): "b1",
        (1, 2): "c1",
        (2, 1): "b2",
        (2, 2): "c2",
        (3, 2): "c3",
    }.items():
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "tall"
    table.cell(3, 0).merge(table.cell(3, 1)).text = "wide"
    rows = ["| A | B | C |", "| - | - | - |", "| tall | b1 | c1 |", "| tall | b2 | c2 |", "| wide |  | c3 |"]
    assert text_of("a.docx", saved(document)).strip().splitlines() == rows


def test_a_formula_gives_its_saved_value_or_nothing(text_of):
    workbook = openpyxl.Workbook()
    for row in (["Ducks"], [], ["Name", "Sum", "Note"], ["saved", "=17+25", "x"], ["unsaved", "=1+1", "y"]):
        workbook.active.append(row)
    with ZipFile(BytesIO(saved(workbook))) as archive:
        parts = {
            part: re.sub(rb"(17\+25</f>)<v ?(/>|></v>)", rb"\1<v>42</v>", archive.read(part))
            for part in archive.namelist()
        }
    assert (
        text_of("a.xlsx", zipped(parts)) == "# Sheet\n\n## Ducks\n\n"
        "| Name | Sum | Note |\n| - | - | - |\n| saved | 42 | x |\n| unsaved |  | y |"
    )


@pytest.mark.parametrize(
    "content",
    [
        '姓名,金额,备注\n张三,"1,5",财务部门\n'.encode(),
        "姓名;金额;备注\r\n\r\n张三;1,5;财务部门\r\n;;\r\n".encode("gbk"),
        "姓名\t金额\t备注\n张三\t1,5\t财务部门".encode("utf-16"),
        "sep=|\n姓名|金额|备注\n张三|1,5|财务部门".encode("utf-8-sig"),
    ],
    ids=["clean", "gbk with semicolons", "tabs", "hinted"],
)
def test_a_csv_as_people_save_it_gives_the_same_table(text_of, content):
    assert text_of("a.csv", content) == "| 姓名 | 金额 | 备注 |\n| - | - | - |\n| 张三 | 1,5 | 财务部门 |"


def test_a_split_table_repeats_its_header_and_offsets_point_into_the_text(admin, name, text_of):
    rows = [f"pump {number},north" for number in range(200)]
    text = text_of("a.csv", "\n".join(["Stock list", "Item,Site", *rows]))
    parts = list(admin.items(admin.passages.ListPassages, ListPassagesRequest(collection=name, path="a.csv")))
    assert len(parts) > 3
    assert all(
        part.text.startswith("## Stock list\n\n| Item | Site |\n") and part.headings == ["Stock list"]
        for part in parts
    )
    assert all(part.text.endswith(text[part.start : part.end]) for part in parts)
    assert re.findall(r"pump (\d+)", " ".join(part.text for part in parts)) == list(map(str, range(200)))


def test_slides_are_pages_with_their_tables_and_notes(admin, name, text_of):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Zoo plan"
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Costs"
    slide.shapes.add_table(2, 1, 0, 0, 99, 99).table.cell(1, 0).text = "Herring"
    slide.notes_slide.notes_text_frame.text = "Mention the walrus."
    assert "| Herring |" in text_of("a.pptx", saved(deck))
    [hit] = admin.search(name, "walrus", mode="keyword").hits
    assert (hit.title, hit.headings, hit.page) == ("Zoo plan", ["Costs"], 2)


def test_a_book_is_read_in_the_order_of_its_spine(text_of):
    book = {
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/a.opf"/>'
        "</rootfiles></container>",
        "book/a.opf": '<package><manifest><item id="b" href="b.html"/>'
        '<item id="z" href="z%201.html"/></manifest>'
        '<spine><itemref idref="z"/><itemref idref="b"/></spine></package>',
        "book/b.html": "<p>Second.",
        "book/z 1.html": "<p>First.",
    }
    assert text_of("a.epub", zipped(book)).split() == ["First.", "Second."]


def test_a_mail_is_read_with_its_attachments(admin, name, text_of):
    mail = EmailMessage()
    mail["Subject"] = "Grüße"
    mail.set_content("<p>Schöne <b>Ferien</b>", subtype="html", charset="cp1252", cte="base64")
    mail.add_attachment(pdf("The walrus sleeps."), "application", "pdf", filename="zoo.pdf")
    mail.add_attachment(b"broken", "application", "pdf", filename="bad.pdf")
    text = text_of("a.eml", bytes(mail))
    assert "Schöne Ferien" in text
    [warning] = admin.documents.GetDocument(GetDocumentRequest(collection=name, path="a.eml")).warnings
    assert "bad.pdf was not read" in warning
    [hit] = admin.search(name, "walrus", mode="keyword").hits
    assert (hit.title, hit.headings, hit.page) == ("Grüße", ["zoo.pdf"], 1)


def test_json_names_the_place_of_each_value(text_of):
    assert (
        text_of("a.jsonl", '{"a": {"b": ["\\u00e9", 1.50]}}\n{"c": true}')
        == "a.b.0: é\na.b.1: 1.50\n\nc: true"
    )


def test_code_is_found_by_the_parts_of_its_names(admin, name, text_of):
    code = "def loadWalrusCount(max_depth):\n    # not a heading\n    return 1"
    assert text_of("a.py", code) == code
    for query in ("walrus", "loadWalrusCount", "max_depth"):
        assert [hit.headings for hit in admin.search(name, query, mode="keyword").hits] == [[]]


def test_files_past_a_limit_or_malformed_say_so(admin, name, folder):
    with ZipFile(expanding := BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "text")
        archive.getinfo("word/document.xml").file_size = 2**31
    bad = {
        "a.docx": (expanding.getvalue(), "expands to more than the limit of 1 GB"),
        "a.json": (
            '{"a": 1,\n oops}',
            "not valid JSON: Expecting property name enclosed in double quotes: line 2",
        ),
        "a.pdf": (pdf(*[""] * 5001), "5,001 pages, and the limit is 5,000"),
        "a.png": (b"no picture", "damaged, or not one of JPEG"),
    }
    for document in admin.add(name, folder({path: content for path, (content, _) in bad.items()})):
        assert bad[document.path][1] in document.error
