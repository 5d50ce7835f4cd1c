"""Text that is easy to overlook is read, and one bad file costs no other."""

import unicodedata
from email.mime.image import MIMEImage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from io import BytesIO

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import GetDocumentRequest
from tests.support.documents import picture, saved


def mail_around_a_picture():
    return bytes(MIMEMultipart(_subparts=[MIMEText("Before"), MIMEImage(picture()), MIMEText("A walrus")]))


def mail_that_is_only_a_file():
    message = MIMEText("a,b\nwalrus,2", "csv")
    message.add_header("Content-Disposition", "attachment", filename="a.csv")
    return bytes(message)


def filled_form():
    canvas = Canvas(file := BytesIO())
    canvas.drawString(50, 750, "Name:")
    canvas.acroForm.textfield(name="name", value="walrus", x=200, y=740)
    canvas.save()
    return file.getvalue()


def scan_with_a_disclaimer():
    canvas = Canvas(file := BytesIO())
    canvas.drawImage(ImageReader(BytesIO(picture("The walrus sleeps on the ice all day."))), 0, 300, 595, 300)
    for line in range(3):
        canvas.drawString(
            20, 80 - 16 * line, "This copy was downloaded from the records system and is confidential."
        )
    canvas.save()
    return file.getvalue()


def word_footer():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Policy\twalrus"
    return saved(document)


def chart():
    deck, data = pptx.Presentation(), CategoryChartData()
    data.categories = ["walrus", "otter"]
    data.add_series("Count", (1, 2))
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 10**6, 10**6, data)
    return saved(deck)


@pytest.mark.parametrize(
    ("path", "content", "word"),
    [
        ("a.eml", mail_around_a_picture, "walrus"),
        ("a.eml", mail_that_is_only_a_file, "walrus"),
        ("a.pdf", filled_form, "walrus"),
        ("a.pdf", scan_with_a_disclaimer, "walrus"),
        ("a.docx", word_footer, "walrus"),
        ("a.pptx", chart, "walrus"),
        ("a.txt", lambda: f"a{' ' * 300}" * 40 + "walrus", "walrus"),
        ("a.txt", lambda: unicodedata.normalize("NFD", "휴가 규정"), "휴가"),
        ("a.txt", lambda: "Die Urlaubs\xadregelung gilt.", "Urlaubsregelung"),
        ("a.csv", lambda: f"question,answer\n{'ab-' * 12_000}c,walrus", "walrus"),
    ],
)
def test_a_word_is_found(admin, name, folder, remote, path, content, word):
    admin.apply(Collection(name=name, embedder=remote()))
    [document] = admin.add(name, folder({path: content()}))
    assert not document.error
    assert any(word in hit.text for hit in admin.search(name, word, mode="keyword").hits)


def test_a_quotation_mark_that_would_swallow_rows_is_named(admin, name, folder):
    [document] = admin.add(name, folder({"a.csv": 'item,size\npipe,"5 inch\nvalve,2\n'}))
    assert "row 2 is never closed" in document.error


def test_a_text_that_the_embedder_refuses_fails_only_its_own_file(
    admin, name, folder, remote, embedding_server
):
    admin.apply(Collection(name=name, embedder=remote()))
    embedding_server.refused_word = "poison"
    added = admin.add(
        name, folder({f"{number}.txt": "poison" if number == 5 else "fine" for number in range(9)})
    )
    assert [document.path for document in added if document.error] == ["5.txt"]


def test_a_failed_replacement_gives_nothing_of_the_old_version_to_new_readers(admin, account, group, folder):
    admin.apply(Collection(name=group, readers=["everyone"]))
    admin.add(group, folder({"plan.md": "# Layoffs\n\nIn March."}), readers=[f"group:{group}"])
    admin.add(group, folder({"plan.md": " "}), readers=["everyone"])
    stranger = account().client
    assert (
        stranger.documents.GetDocument(GetDocumentRequest(collection=group, path="plan.md")).title == "plan"
    )
    assert not stranger.search(group, "March").hits
