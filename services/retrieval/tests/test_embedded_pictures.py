"""The text in a document's pictures is read, once, and a picture that can't be read is named."""

from base64 import b64encode
from email.message import EmailMessage
from io import BytesIO
from pathlib import Path

import docx
import pptx
import pytest
from PIL import Image

from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.images import as_jpeg
from tests.support.documents import picture, saved
from tests.support.reading import paragraph, read_text, text_of, word_file

pytestmark = pytest.mark.usefixtures("picture_programs")

NOTICE = "The walrus sleeps on the ice all day."


def web_page(*pictures):
    return "<p>Before " + "".join(
        f'<img src="data:image/png;base64,{b64encode(each).decode()}">' for each in pictures
    )


def test_a_scan_with_16_bits_of_grey_is_read():
    grey = Image.open(BytesIO(picture(NOTICE))).convert("L").convert("I")
    scan = BytesIO()
    grey.point(lambda value: value * 200 + 8000).convert("I;16").save(scan, "TIFF")
    assert text_of("tiff", scan.getvalue()) == NOTICE


def test_a_repeated_picture_is_read_once_where_it_stands():
    document = docx.Document()
    for text in ("Before", "After"):
        document.add_paragraph(text)
        document.add_picture(BytesIO(picture(NOTICE)))
    assert text_of("docx", saved(document)) == f"Before\n\n{NOTICE}\n\nAfter"


def test_a_slide_gives_only_the_part_of_a_picture_that_it_shows():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_picture(
        BytesIO(picture(f"{NOTICE}\n\n\n\n\n\n\nThe password is herring.")), 0, 0
    ).crop_bottom = 0.5
    [block] = read("pptx", File(saved(deck))).blocks
    assert (block.text, block.page, block.boxes) == (NOTICE, 2, ())


def test_pictures_in_web_pages_and_mail_are_read():
    assert text_of("html", web_page(picture(NOTICE))) == f"Before\n\n{NOTICE}"
    message = EmailMessage()
    message.set_content('<p>Before <img src="cid:notice">', subtype="html")
    message.add_related(picture(NOTICE), "image", "png", cid="<notice>")
    assert text_of("eml", bytes(message)) == f"Before\n\n{NOTICE}"


def test_without_ocr_a_picture_is_a_warning_and_an_icon_is_not(monkeypatch, tmp_path):
    monkeypatch.setenv("CITEWELL_TESSERACT", str(tmp_path / "missing"))
    text, [warning] = read_text("html", web_page(saved(Image.new("RGB", (48, 48)), "PNG"), picture(NOTICE)))
    assert text == "Before"
    assert warning.startswith("The picture number 2 was not read: it needs OCR")


def test_pictures_past_the_deadline_cost_no_text():
    message = EmailMessage()
    message.add_attachment(web_page(picture(NOTICE)), subtype="html", filename="a.html")
    content = read("eml", File(bytes(message), picture_deadline=0))
    assert content.blocks[-1].text == "Before"
    assert content.warnings == (
        "In the attachment a.html: The picture number 1 was not read: "
        "the time for the document's pictures ran out",
    )


def test_pictures_that_cannot_be_read_are_named():
    parts = [
        ("image", "a.emf", b"\1\0\0\0"),
        ("image", "b.png", picture(NOTICE)[:200]),
        ("image", "c.png", None),
    ]
    drawings = (f'<w:r><w:drawing><a:blip r:embed="{name}"/></w:drawing></w:r>' for _, name, _ in parts)
    text, warnings = read_text("docx", word_file(paragraph("Text", *drawings), parts=parts))
    assert text == "Text"
    assert [each.partition(" was not read")[0] for each in warnings] == [
        f"The picture {name}" for _, name, _ in parts
    ]


def test_a_heic_picture_is_read_and_can_be_shown():
    data = (Path(__file__).with_name("files") / "notice.heic").read_bytes()
    assert text_of("heic", data) == NOTICE
    assert Image.open(BytesIO(as_jpeg(data, longest_side=500))).size == (500, 90)
    with pytest.raises(UnreadableFile, match="HEIC picture that is damaged"):
        text_of("heic", data[:200])
