"""Office 97, OpenDocument and RTF files say the same as their newer relatives."""

import gzip
from email.message import EmailMessage
from pathlib import Path

import httpx2
import pytest

from citewell_retrieval.documents.fetching import ending_for
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.office.compound import read_stream, with_stream
from citewell_retrieval.parsing.rendering import render
from tests.support.documents import word, zipped
from tests.support.reading import parts_of, read_text, text_of

pytestmark = pytest.mark.usefixtures("picture_programs")

FILES = Path(__file__).with_name("files")
NAMES = ("policy.doc", "policy.odt", "deck.ppt.gz", "deck.odp", "notice.heic")
FONTS = r"{\fonttbl{\f0\froman Arial;}{\f1\fnil\fcharset2{\*\panose 05}Wingdings;}{\f2\fcharset2 Symbol;}}"
POLICY = [
    "# 7. Payment",
    "7.1 The hotel limit is 150[^1] euros.",
    "[^1]: Per night.",
    "(a) by post",
    "The count is 10^6 or 25 in Zürich.",  # 25 is in italics
    "Dinner is ~~45~~ 30.",
    "Notice is one month.",  # with hidden and deleted words before `one`
    "[x] Keys [ ] Laptop",
    "[x] Badge ≤5",
    "Beside it.",
    "In a box",
    "| Region | Plan | Actual |",
    "| - | - | - |",
    "| North |  | 11 |",
    "| South | 20 | 21 |",
    "The walrus sleeps on the ice all day.",  # a picture
    "Internal policy",  # the footer
]


def stored(name):
    data = (FILES / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def tick_box(state):
    return rf"{{\field{{\*\fldinst FORMCHECKBOX {{\*\formfield{{\fftype1{state}}}}}}}{{\fldrslt}}}}"


@pytest.mark.parametrize("ending", ["doc", "odt"])
def test_a_text_document_says_what_it_shows(ending):
    lines = [line.strip() for line in text_of(ending, stored(f"policy.{ending}")).splitlines() if line]
    assert lines[:10] == POLICY[:10]
    assert sorted(lines) == sorted(POLICY)  # in a .doc, text boxes come last


@pytest.mark.parametrize(("ending", "name"), [("ppt", "deck.ppt.gz"), ("odp", "deck.odp")])
def test_a_presentation_keeps_its_slide_numbers(ending, name):
    content = read(ending, File(stored(name)))
    pages = {block.text: block.page for block in content.blocks if hasattr(block, "text")}
    expected = {"Zoo plan": 1, "Costs": 4, "Herring": 4, "10^6": 4, "Mention the otter.": 4, "Notice": 6}
    assert pages.items() >= expected.items()
    assert "The walrus sleeps on the ice all day." in pages
    assert "Old prices" not in pages
    table = "| Region | Plan | Actual |\n| - | - | - |\n| North |  | 11 |\n| South | 20 | 10^3 |"
    assert table in render(content.blocks).text
    assert "Slide 2 is hidden, and was left out" in content.warnings


@pytest.mark.parametrize(
    ("ending", "name", "expected"),
    [
        ("doc", "review.doc.gz", "The fee is 1,200\n\nComment: It was 1,500 in März."),
        ("ppt", "steps.ppt.gz", "Leave\n\nComment by Legal: Pay first.\n\nLast"),
        ("odp", "steps.odp", "Leave\n\nComment by Legal: Pay first.\n\nLast"),
    ],
)
def test_comments_are_read(ending, name, expected):
    text, _ = read_text(ending, stored(name))
    assert text.endswith(expected)


def test_the_numbers_of_a_slides_list_are_read_or_named():
    assert "3. Sign\n4. Pay\n  a) Sub\n5. Leave" in text_of("odp", stored("steps.odp"))
    warning = "The numbers of lists were read as bullets; save it as .pptx"
    assert warning in read_text("ppt", stored("steps.ppt.gz"))[1]
    assert warning not in read_text("ppt", stored("deck.ppt.gz"))[1]


@pytest.mark.parametrize("ending", ["doc", "epub", "msg", "ipynb"])
def test_the_error_for_a_damaged_file_names_no_class_of_a_library(ending):
    with pytest.raises(UnreadableFile, match="it is damaged, or not") as raised:
        text_of(ending, "{}")
    assert type(raised.value.__cause__).__name__ not in str(raised.value)


def test_a_chart_is_read_or_named():
    text, _ = read_text("odp", stored("deck.odp"))
    assert "Chart: Customers\n\n|  | Lost |\n| - | - |\n| Oslo | 4 |\n| Lyon | 6 |" in text
    _, warnings = read_text("ppt", stored("deck.ppt.gz"))
    assert "Charts and other embedded objects (1) were not read; save it as .pptx" in warnings


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"is {\v three }\deleted two \deleted0 one", "is one"),
        (r"is \v\'e9\u8364?\plain one", "is one"),
        (r"10{\super 6} and 10\super -3\nosupersub  and CO{\sub 2}", "10^6 and 10^-3 and CO2"),
        (r"150{\up6 2} {\up6 euros}", "150^2 euros"),
        (r"Fee{\*\atnid L}\chatn{\*\annotation{\*\atnref 0}Too high.} due", "Fee due\n\nComment: Too high."),
        (r"{\striked1 45} 30", "~~45~~ 30"),
        (r"150{\super\chftn}{\footnote\pard\plain{\super\chftn} Per night.}", "150[^1]\n\n[^1]: Per night."),
        (tick_box(r"\ffres1") + "Keys " + tick_box(r"\ffres25\ffdefres0") + "Card", "[x] Keys [ ] Card"),
        (r"{\f1\'fe} Keys {\f2\u-3933\'a3}5 {\f2 m}g", "[x] Keys ≤5 μg"),
        (r'{\field{\*\fldinst SYMBOL 168 \\f "Wingdings" \\s 11}{\fldrslt\f1}} Keys', "[ ] Keys"),
        (r"{\header\pard Z\'fcrich\par}{\footerf\pard Z\'fcrich\par}Body", "Body\n\nZürich"),
        (r"a \{b\} \\v", r"a {b} \v"),
    ],
)
def test_rich_text_says_what_it_shows(source, expected):
    assert text_of("rtf", rf"{{\rtf1\ansi\ansicpg1252{FONTS}\pard {source}\par}}") == expected


def web_archive():
    message = EmailMessage()
    message["Subject"] = "Exported From Confluence"
    message.set_content("<p>Hello", subtype="html")
    return bytes(message)


@pytest.mark.parametrize(
    "data",
    [rb"{\rtf1 Hello}", b"<html><p>Hello", "<html><p>Hello".encode("utf-16"), web_archive(), word("Hello")],
    ids=["rtf", "html", "utf-16 html", "web archive", "docx"],
)
def test_a_doc_is_read_as_what_it_really_is(data):
    assert text_of("doc", data) == "Hello"


def test_encrypted_files_ask_for_a_copy_without_a_password():
    stream = bytearray(read_stream(stored("policy.doc"), "WordDocument"))
    stream[11] |= 1  # the flag fEncrypted
    manifest = "<manifest><file-entry><encryption-data/></file-entry></manifest>"
    files = {
        "doc": with_stream(stored("policy.doc"), "WordDocument", bytes(stream)),
        "odt": zipped(
            {**parts_of(stored("policy.odt")), "META-INF/manifest.xml": manifest, "content.xml": "?"}
        ),
    }
    for ending, data in files.items():
        with pytest.raises(UnreadableFile, match="needs a password"):
            text_of(ending, data)


def test_formulas_and_marked_numbers_are_found_by_keyword(admin, name, folder):
    page = (
        "<p>Less CO<sub>2</sub> earns <math><mn>0.08</mn><mo>×</mo><mi>salary</mi></math>, "
        "up to $150<sup><a href='#note'>2</a></sup>."
    )
    admin.add(name, folder({"bonus.html": page.encode()}))
    for query in ("CO2", "0.08", "salary", "$150"):
        [hit] = admin.search(name, query, mode="keyword").hits
        assert hit.text == r"Less CO2 earns \(0.08 × salary\), up to $150[^2]."


def test_the_service_reads_each_of_them(admin, name, folder):
    files = {each.removesuffix(".gz"): stored(each) for each in NAMES}
    assert [document.error for document in admin.add(name, folder(files))] == [""] * len(files)
    assert {hit.document for hit in admin.search(name, "walrus", mode="keyword").hits} == set(files)


@pytest.mark.parametrize(
    ("media_type", "ending"),
    [("application/msword", "doc"), ("text/RTF; charset=ascii", "rtf"), ("image/heic", "heic")],
)
def test_a_download_is_read_by_its_media_type(media_type, ending):
    request = httpx2.Request("GET", "https://example.com/download")
    assert ending_for(httpx2.Response(200, headers={"Content-Type": media_type}, request=request)) == ending
