"""Text in a PDF that only OCR can read, and pictures that are not worth it."""

import ctypes
import random
import string
from itertools import product

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFilter
from pypdfium2 import raw

from citewell_retrieval.parsing.pdf import read_picture
from citewell_retrieval.parsing.rendering import render
from tests.support.pdfs import BODY, EMBEDDED, HEIGHT, Drawing, content_of, scan, text_of, with_letters_mapped

PARAGRAPH = " ".join(BODY)
NOTICE = (
    "The water will be turned off on the ninth of June for repairs, and so",
    "tenants should fill bottles on the evening before the work begins at",
    "the main door. The lift will be running, and the laundry room will",
    "stay shut until the caretaker has checked the pipes.",
)

pytestmark = pytest.mark.usefixtures("picture_programs")


@pytest.fixture
def without_ocr(picture_programs, monkeypatch, tmp_path):
    """Any attempt at OCR gives a warning."""
    monkeypatch.setenv("CITEWELL_TESSERACT", str(tmp_path / "missing"))


@pytest.mark.parametrize("angle", [0, 2, 90, 180, 270])
def test_a_scan_has_its_lines_boxes_however_it_was_turned(angle):
    image = scan(*NOTICE, size=(1500, 1500)).rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")
    drawing = Drawing()
    drawing.paste(image)
    [paragraph] = drawing.blocks()
    left, top, right, bottom = (edge / 1500 for edge in image.point(lambda shade: 255 - shade).getbbox())
    boxes = paragraph.boxes
    assert (paragraph.text, paragraph.page, len(boxes)) == (" ".join(NOTICE), 1, 4)
    assert min(box.left for box in boxes) == pytest.approx(left, abs=0.015)
    assert max(box.right for box in boxes) == pytest.approx(right, abs=0.015)
    assert min(box.top for box in boxes) == pytest.approx(top * 0.75, abs=0.015)
    assert max(box.bottom for box in boxes) == pytest.approx(bottom * 0.75, abs=0.015)


@pytest.mark.parametrize("strips", [1, 30])
def test_a_pasted_scan_is_read_in_its_place_between_typed_text(strips):
    drawing = Drawing()
    drawing.write(100, *BODY * 3)
    image = scan(*NOTICE, size=(1500, 600))
    for top in range(0, 600, 600 // strips):
        drawing.paste(image.crop((0, top, 1500, top + 600 // strips)), left=50, top=250 + top / 3, width=500)
    drawing.write(500, *BODY)
    assert drawing.text().split("\n\n") == [*[PARAGRAPH] * 3, " ".join(NOTICE), PARAGRAPH]


def test_a_stamp_on_a_scan_is_read_once():
    drawing = Drawing()
    drawing.paste(scan(*NOTICE))
    drawing.write(400, "Received on Monday by the front desk")
    assert drawing.text() == f"{' '.join(NOTICE)}\n\nReceived on Monday by the front desk"


@pytest.mark.parametrize(("has_grid", "skew"), [(False, 0), (True, 0), (True, 0.7)])
def test_a_table_in_a_picture_keeps_its_columns(has_grid, skew):
    rows = ["Item\tDebit\tCredit", "Roof repair\t900\t", "Grant\t\t400", "Deposit\t\t250", "Paint\t120\t"]
    image = scan(*NOTICE, "", *rows)
    for row, column in product(range(5), range(3)) if has_grid else ():
        left, top = 140 + 400 * column, 416 + 44 * row
        ImageDraw.Draw(image).rectangle((left, top, left + 401, top + 45), outline="black", width=2)
    image = image.rotate(skew, Image.Resampling.BICUBIC, fillcolor="white")
    text = render(read_picture(image, ["eng"])).text
    assert "| Roof repair | 900 |  |\n| Grant |  | 400 |" in text


def test_a_font_that_gives_no_letters_is_read_by_ocr():
    drawing = Drawing()
    drawing.write(drawing.write(100, *BODY), *NOTICE, font=EMBEDDED)
    private_use = {letter: chr(0xE000 + ord(letter)) for letter in string.ascii_letters}
    assert text_of(with_letters_mapped(drawing.data(), private_use)) == f"{PARAGRAPH}\n\n{' '.join(NOTICE)}"


def draw_outlines(drawing, top, lines, size=11):
    """Draw each letter as a filled shape, as a print shop's file does."""
    document = pypdfium2.PdfDocument.new()
    font = raw.FPDFText_LoadStandardFont(document, b"Helvetica")
    x, y = ctypes.c_float(), ctypes.c_float()
    for row, line in enumerate(lines):
        for index, letter in enumerate(line):
            left = 60 + drawing.stringWidth(line[:index], "Helvetica", size)
            glyph = raw.FPDFFont_GetGlyphPath(font, ord(letter), size)
            path = drawing.beginPath()
            points = []
            for number in range(raw.FPDFGlyphPath_CountGlyphSegments(glyph)):
                segment = raw.FPDFGlyphPath_GetGlyphPathSegment(glyph, number)
                raw.FPDFPathSegment_GetPoint(segment, x, y)
                points += [left + x.value * size, HEIGHT - top - 14 * row + y.value * size]
                kind = raw.FPDFPathSegment_GetType(segment)
                if kind != raw.FPDF_SEGMENT_BEZIERTO or len(points) == 6:
                    {raw.FPDF_SEGMENT_MOVETO: path.moveTo, raw.FPDF_SEGMENT_LINETO: path.lineTo}.get(
                        kind, path.curveTo
                    )(*points)
                    points = []
            drawing.drawPath(path, stroke=0, fill=1)
    raw.FPDFFont_Close(font)


@pytest.mark.parametrize("typed", [(), BODY * 3], ids=["alone", "beside typed text"])
def test_text_that_is_drawn_as_outlines_is_read(typed):
    drawing = Drawing()
    drawing.write(100, *typed)
    draw_outlines(drawing, 400, NOTICE)
    assert drawing.text().endswith(" ".join(NOTICE))


@pytest.mark.usefixtures("without_ocr")
def test_a_scan_with_a_text_layer_is_not_read_again():
    drawing = Drawing()
    drawing.paste(scan(*NOTICE))
    layer = drawing.beginText(60, HEIGHT - 95)
    layer.setTextRenderMode(3)
    layer.textLines(NOTICE)
    drawing.drawText(layer)
    content = content_of(drawing.data())
    assert (render(content.blocks).text, content.warnings) == (" ".join(NOTICE), ())


@pytest.mark.usefixtures("without_ocr")
def test_logos_and_photos_beside_typed_text_are_not_read():
    grain = Image.frombytes("L", (60, 40), random.Random(1).randbytes(2400))
    drawing = Drawing()
    drawing.paste(scan("Walrus", size=(400, 300)), left=480, top=10, width=80)
    drawing.write(100, *BODY * 4)
    drawing.paste(grain.resize((900, 600)).filter(ImageFilter.SMOOTH), left=50, top=350, width=500)
    assert content_of(drawing.data()).warnings == ()


@pytest.mark.usefixtures("without_ocr")
def test_pages_whose_ocr_fails_are_named_and_the_rest_is_read():
    drawing = Drawing()
    for is_scan in (False, True, True, False, True):
        if is_scan:
            drawing.paste(scan(*NOTICE))
        else:
            drawing.write(300, *BODY)
        drawing.showPage()
    content = content_of(drawing.data())
    [warning] = content.warnings
    assert [block.page for block in content.blocks] == [1, 4]
    assert warning.startswith("Pages 2 to 3, 5 could not be read in full: it needs OCR")


def test_handwriting_is_a_warning_and_a_blank_scan_is_none():
    randomness = random.Random(1)
    scribbles = scan()
    for top in range(200, 1200, 70):
        stroke = [(x + randomness.randrange(12), top + randomness.randrange(36)) for x in range(150, 1300, 9)]
        ImageDraw.Draw(scribbles).line(stroke, "black", 3)
    drawing = Drawing()
    for image in (scan(), scribbles):
        drawing.paste(image)
        drawing.showPage()
    [warning] = content_of(drawing.data()).warnings
    assert warning.startswith("Page 2 could not be read in full: OCR could read little or none of it")
