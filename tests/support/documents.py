"""Makes PDF and Word files."""

from io import BytesIO

import docx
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
    file = BytesIO()
    document.save(file)
    return file.getvalue()
