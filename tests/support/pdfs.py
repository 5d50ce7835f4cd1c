"""PDFs that are drawn line by line, and what the reader makes of them."""

from io import BytesIO

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.rendering import render

WIDTH = 600
HEIGHT = 800
BOLD = "Helvetica-Bold"
EMBEDDED = "Vera"  # comes with reportlab
BODY = (
    "The depot keeps a record of each delivery that it takes in, and the clerk on duty",
    "signs for it before the driver leaves. Pallets are counted twice, once on the lorry",
    "and once on the floor.",
)

registerFont(TTFont(EMBEDDED, "Vera.ttf"))


class Drawing(Canvas):
    """Its own methods measure from the top of the page."""

    def __init__(self):
        super().__init__(None, pagesize=(WIDTH, HEIGHT), pageCompression=0)

    def write(self, top, *lines, left=60, size=11, font="Helvetica", spacing=1.25):
        """Return where the next paragraph goes."""
        self.setFont(font, size)
        for index, line in enumerate(lines):
            self.drawString(left, HEIGHT - top - index * size * spacing, line)
        return top + (len(lines) + 1) * size * spacing

    def paste(self, image, left=0, top=0, width=WIDTH):
        height = width * image.height / image.width
        self.drawImage(ImageReader(image), left, HEIGHT - top - height, width, height)

    def data(self):
        return self.getpdfdata()

    def blocks(self):
        return content_of(self.data()).blocks

    def text(self):
        return text_of(self.data())


def content_of(data, **options):
    return read("pdf", File(data, **options))


def text_of(data):
    return render(content_of(data).blocks).text


def with_letters_mapped(data, letters):
    """Change which characters the embedded font says that its ASCII codes stand for."""
    for code, letter in letters.items():
        entry = b"<%02X> <%04X>"
        data = data.replace(entry % (ord(code), ord(code)), entry % (ord(code), ord(letter)))
    return data


def scan(*lines, size=(1500, 2000)):
    """Tabs in a line make columns."""
    image = Image.new("L", size, "white")
    for row, line in enumerate(lines):
        for column, cell in enumerate(line.split("\t")):
            place = (150 + 400 * column, 200 + 44 * row)
            ImageDraw.Draw(image).text(place, cell, "black", ImageFont.load_default(30))
    return image


def saved_by(document):
    """The bytes of a pypdfium2 document."""
    file = BytesIO()
    document.save(file)
    return file.getvalue()
