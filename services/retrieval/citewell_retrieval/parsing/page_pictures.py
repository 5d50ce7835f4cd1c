"""Draws one page of a file as it is displayed, so that a passage's boxes can be laid over it."""

from io import BytesIO

import pypdfium2

from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.images import as_jpeg

_LONGEST_SIDE = 2200  # pixels, at which a page's small print is sharp on a dense screen


def draw_picture_page(data: bytes, page: int) -> bytes:
    return as_jpeg(data, page=page, longest_side=_LONGEST_SIDE)


def draw_pdf_page(data: bytes, page: int) -> bytes:
    jpeg = BytesIO()
    try:
        with pypdfium2.PdfDocument(data) as document:
            if page > len(document):
                raise UnreadableFile(f"its last page is {len(document)}")
            document.init_forms()  # or the values in a form's fields would be missing
            shown = document[page - 1]
            bitmap = shown.render(scale=_LONGEST_SIDE / max(shown.get_size()))
            bitmap.to_pil().save(jpeg, "JPEG", quality=85)
    except pypdfium2.PdfiumError as error:
        raise UnreadableFile(f"it is damaged ({error})") from None
    return jpeg.getvalue()
