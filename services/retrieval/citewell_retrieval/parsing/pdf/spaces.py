"""Tells the gaps in which a space is drawn from those that are only empty, as between two cells."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import pypdfium2

from citewell_retrieval.parsing.pdf import fast_calls
from citewell_retrieval.parsing.pdf.graphics import Text
from citewell_retrieval.parsing.pdf.page import Word

Gap = tuple[int, int, Word]  # where it starts and ends among PDFium's indexes, and the word after it


def mark_empty_gaps(gaps: Iterable[Gap], text_page: pypdfium2.PdfTextPage, texts: Sequence[Text]) -> None:
    page = text_page.raw
    places = {bytes(item): place for place, (_, item, _) in enumerate(texts)}

    def place_of(index: int) -> int:
        return places.get(bytes(fast_calls.get_text_object(page, index)), -1)

    # A line break takes two indexes, so the gaps of one line come together.
    for _, group in groupby(gaps, lambda gap: gap[1] - gap[0]):
        line = list(group)
        first, last = line[0][0] - 1, line[-1][1]
        if place_of(last) - place_of(first) == last - first:
            continue  # each character is an object, the spaces too. Asking about every gap is slow.
        for start, end, word in line:
            # PDFium makes up a space for an empty gap, but also for a text object that holds only a space.
            if fast_calls.is_generated(page, start) == 1 and 0 <= place_of(end) - place_of(start - 1) <= 1:
                word.follows_space = False
