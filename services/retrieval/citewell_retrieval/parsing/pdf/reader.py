"""PDF files, page by page. A page that is a scan goes through OCR."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pypdfium2

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD
from citewell_retrieval.parsing.blocks import Paragraph
from citewell_retrieval.parsing.content import Content, File, UnreadableFile, check_page_count
from citewell_retrieval.parsing.ocr import recognize
from citewell_retrieval.parsing.text import join_wrapped

_FULL_LINE = 0.75  # of the longest line's length
_STAMP_CHARACTERS = 500  # a scan may carry a header, a page number or a disclaimer as real text
_OCR_PIXELS = 3300  # on the longer side: 300 dpi for a letter


def read_pdf(file: File) -> Content:
    try:
        document = pypdfium2.PdfDocument(file.data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UnreadableFile(NEEDS_PASSWORD) from None
        raise
    with document:
        check_page_count(len(document))
        for page in document if document.get_formtype() else ():
            pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_NORMALDISPLAY)  # its fields become text
            page.close()
        return Content([Paragraph(_text(page, file), page=number) for number, page in enumerate(document, 1)])


def _text(page: Any, file: File) -> str:
    # PDFium puts one of these where a word was hyphenated at the end of a line.
    text = page.get_textpage().get_text_bounded().replace("\x02", "").replace("\ufffe", "")
    text = "\n\n".join(_paragraphs(text))
    if len(text) < _STAMP_CHARACTERS and _is_scan(page, text):
        picture = page.render(_OCR_PIXELS / max(page.get_size()), grayscale=True).to_pil()
        text = max(text, recognize(picture, file.ocr_languages), key=len)
    page.close()
    return text


def _is_scan(page: Any, text: str) -> bool:
    if not text.strip():
        return any(True for _ in page.get_objects())  # also letters that were turned into outlines
    width, height = page.get_size()
    pictures = [each.get_bounds() for each in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]
    return bool(
        sum((right - left) * (top - bottom) for left, bottom, right, top in pictures) > width * height / 4
    )


def _paragraphs(page: str) -> Iterator[str]:
    """A line that stops short of the margin ends one, unless the next goes on in lower case."""
    lines = [line.strip() for line in page.splitlines()]
    full = _FULL_LINE * max(map(len, lines), default=0)
    paragraph = []
    for line, after in pairwise([*lines, ""]):
        paragraph.append(line)
        if not after or not (after[0].islower() or (len(line) >= full and after[0] != "•")):
            yield join_wrapped(paragraph)
            paragraph = []
