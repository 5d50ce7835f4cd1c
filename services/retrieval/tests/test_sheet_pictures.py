"""The text in a sheet's pictures is read, and a picture that isn't read is named."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from services.retrieval.tests.test_sheet_edits import edited
from tests.support.documents import picture
from tests.support.reading import read_text
from tests.support.workbooks import ods, queried, xlsx

pytestmark = pytest.mark.usefixtures("picture_programs")

NOTICE = "The walrus sleeps on the ice all day."


def workbook_with_picture():
    def insert(book, sheet):
        sheet.insert_image("D2", "notice.png", {"image_data": BytesIO(picture(NOTICE))})

    return xlsx([["Team", "Budget"], ["Design", 4], ["Support", 6]], insert)


def test_a_picture_is_read_and_rows_can_still_be_hidden():
    content = workbook_with_picture()
    text, warnings = read_text("xlsx", content)
    assert text.endswith(f"| Support | 6 |\n\n# Pictures in Data\n\n{NOTICE}")
    assert not warnings
    [found] = queried(content, text=edited(text, "| Design | 4 |"))
    assert found.rows == [["Support", 6]]


def test_without_ocr_the_warning_names_the_sheet_and_the_picture(monkeypatch, tmp_path):
    monkeypatch.setenv("CITEWELL_TESSERACT", str(tmp_path / "missing"))
    _, [warning] = read_text("xlsx", workbook_with_picture())
    assert warning.startswith("Sheet Data: The picture image1.png was not read")


def test_opendocument_pictures_and_text_boxes_are_read():
    shapes = """<table:shapes xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"
            xmlns:xlink="http://www.w3.org/1999/xlink">
        <draw:frame><draw:image xlink:href="Pictures/notice.png"/></draw:frame>
        <draw:frame><draw:text-box><text:p>Still a draft</text:p></draw:text-box></draw:frame>
    </table:shapes>"""
    file = BytesIO(ods(shapes))
    with ZipFile(file, "a") as archive:
        archive.writestr("Pictures/notice.png", picture(NOTICE))
    text, _ = read_text("ods", file.getvalue())
    assert text.endswith(f"Still a draft\n\n# Pictures in Data\n\n{NOTICE}")


def test_a_text_box_is_no_part_of_the_cell_that_it_is_anchored_in():
    box = """<draw:custom-shape xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0">
        <text:p>Still a draft</text:p></draw:custom-shape>"""
    cell = '<table:table-cell office:value-type="string">{}</table:table-cell>'
    contents = ("<text:p>City</text:p>", f"<text:p>Rome</text:p>{box}")
    [found] = queried(
        ods("".join(f"<table:table-row>{cell.format(each)}</table:table-row>" for each in contents)), "ods"
    )
    assert found.rows == [["Rome"]]


def test_a_picture_within_a_cell_is_a_warning():
    def embed(book, sheet):
        sheet.embed_image("B2", "notice.png", {"image_data": BytesIO(picture(NOTICE))})

    _, [warning] = read_text("xlsx", xlsx([["Team", "Logo"], ["Design"]], embed))
    assert warning == "in the sheet Data, pictures or linked data within cells could not be read"
