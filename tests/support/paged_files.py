"""Makes files whose passages have a known place on the page, and files that can be read only in part."""

from email.message import EmailMessage
from io import BytesIO

import pypdfium2
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from tests.support.documents import saved

CITED = "Staff get 28 days of paid vacation."


def typed_pdf(*, is_rotated=False, is_cropped=False):
    """Its second page has nothing but `CITED`, low on the page and off its centre."""
    file = BytesIO()
    canvas = Canvas(file, pagesize=(600, 800))
    canvas.drawString(72, 700, "Parking is free.")
    canvas.showPage()
    if is_rotated:  # drawn sideways, so that it is upright once the page is turned
        canvas.translate(600, 0)
        canvas.rotate(90)
    canvas.drawString(280, 170, CITED)
    canvas.save()
    with pypdfium2.PdfDocument(file.getvalue()) as document:
        if is_rotated:
            document[1].set_rotation(90)
        if is_cropped:
            document[1].set_cropbox(90, 60, 560, 720)
        return saved(document)


def scan(text, left=500, top=1200):
    image = Image.new("RGB", (1400, 1800), "white")
    ImageDraw.Draw(image).text((left, top), text, "black", ImageFont.load_default(40))
    return image


def scanned(form, *pages):
    """Return a PDF or a TIFF that has these pictures as its pages."""
    file = BytesIO()
    pages[0].save(file, form, save_all=True, append_images=pages[1:])
    return file.getvalue()


def sideways_photo():
    """Return a JPEG of `CITED` as a phone saves it: on its side, with a tag that says how to turn it."""
    exif = Image.Exif()
    exif[0x0112] = 6
    file = BytesIO()
    scan(CITED).rotate(90, expand=True).save(file, "JPEG", exif=exif)
    return file.getvalue()


def ink_in(picture):
    """Return the left, top, right and bottom of all that is dark, in fractions of the picture."""
    image = Image.open(BytesIO(picture)).convert("L")
    edges = image.point(lambda value: 255 if value < 128 else 0).getbbox()
    return [edge / length for edge, length in zip(edges, image.size * 2, strict=True)]


def mail_with_damaged(*names):
    message = EmailMessage()
    message["Subject"] = "Offer"
    message.set_content("The offer is 4,200 euros.")
    for name in names:
        message.add_attachment(b"%PDF-1.4 torn", "application", "pdf", filename=name)
    return message.as_bytes()
