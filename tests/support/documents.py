"""Makes files to add."""

import os
from datetime import datetime
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas


def pdf(*pages, password=None):
    """With the password "", anyone can open it but no one may print it."""
    file = BytesIO()
    canvas = Canvas(
        file, encrypt=None if password is None else StandardEncryption(password, "owner", canPrint=0)
    )
    for page in pages:
        for number, line in enumerate(page.splitlines()):
            canvas.drawString(72, 750 - 16 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def word(*paragraphs):
    """Those that start with `# ` are headings."""
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text.removeprefix("# "), "Heading 1" if text.startswith("# ") else None)
    return saved(document)


def saved(thing, *arguments):
    """The bytes of anything that has `save`."""
    file = BytesIO()
    thing.save(file, *arguments)
    return file.getvalue()


def picture(text="", colour="white", form="PNG", turned=0):
    image = Image.new("RGB", (1400, 700), colour)
    ImageDraw.Draw(image).multiline_text((60, 60), text, "black", ImageFont.load_default(48), spacing=20)
    return saved(image.rotate(turned, expand=True), form)


def set_modified(file, time):
    """The time is written as in `2020-01-31T09:00Z`."""
    seconds = datetime.fromisoformat(time).timestamp()
    os.utime(file, (seconds, seconds))


def zipped(files):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return file.getvalue()
