"""Tells the gaps in which a space is drawn from those that are only empty, as between two cells."""

from collections.abc import Iterable, Sequence

import pypdfium2
from pypdfium2 import raw

from citewell_retrieval.parsing.pdf.graphics import Text
from citewell_retrieval.parsing.pdf.page import Word

Gap = tuple[int, int, Word]  # where it starts and ends among PDFium's indexes, and the word after it


def mark_empty_gaps(gaps: Iterable[Gap], text_page: pypdfium2.PdfTextPage, texts: Sequence[Text]) -> None:
    page = text_page.raw
    places = {bytes(item): place for place, (_, item, _) in enumerate(texts)}

    def place_of(index: int) -> int:
        return places.get(bytes(raw.FPDFText_GetTextObject(page, index)), -1)

    for start, end, word in gaps:
        # PDFium makes up a space for an empty gap, but also for a text object that holds only a space.
        if raw.FPDFText_IsGenerated(page, start) == 1 and 0 <= place_of(end) - place_of(start - 1) <= 1:
            word.follows_space = False
