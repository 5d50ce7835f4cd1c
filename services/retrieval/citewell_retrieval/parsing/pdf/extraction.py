"""Takes from PDFium what is typed and drawn on a page."""

import re
from contextlib import closing
from dataclasses import dataclass

import pypdfium2

from citewell_retrieval.parsing.pdf.forms import with_entries
from citewell_retrieval.parsing.pdf.frames import Frame, Frames
from citewell_retrieval.parsing.pdf.graphics import Graphics, read_graphics, widen_bare_columns
from citewell_retrieval.parsing.pdf.hidden import hidden_characters
from citewell_retrieval.parsing.pdf.lines import lines_of, phrases_of
from citewell_retrieval.parsing.pdf.marks import with_marks_joined
from citewell_retrieval.parsing.pdf.page import Page, Word, bounds
from citewell_retrieval.parsing.pdf.spaces import mark_empty_gaps
from citewell_retrieval.parsing.pdf.strikes import mark_struck
from citewell_retrieval.parsing.pdf.ticks import with_drawn_ticks
from citewell_retrieval.parsing.pdf.words import read_words

_MOST_WORDS_IN_SIDEWAYS_CELL = 6
_CHINESE_OR_JAPANESE = re.compile(r"[\u3000-\u9fff]")
_HEADER_CHARACTERS = 100


@dataclass(frozen=True)
class Extracted:
    body: Page  # in the direction that most of the text runs in
    asides: list[Page]  # in other directions, such as a watermark or a note in the margin
    frame: Frame  # the body's
    graphics: Graphics
    has_garbled_font: bool


def extract(page: pypdfium2.PdfPage, number: int) -> Extracted:
    frames = Frames(page.get_bbox(), page.get_rotation())
    with closing(_text_page(page)) as text_page:
        typed = read_words(text_page, frames)
        square = [frame for frame in typed.words if frame.angle % 90 == 0]
        frame = max(square, key=lambda each: _length(typed.words[each]), default=frames.displayed)
        graphics = read_graphics(page, frame)
        word_count = sum(map(len, typed.words.values()))
        if hidden := hidden_characters(page, text_page, frame, graphics, word_count):
            typed = read_words(text_page, frames, hidden)
        mark_empty_gaps(typed.gaps, text_page, graphics.texts)
    by_frame = dict(typed.words)
    words = by_frame.pop(frame, [])
    # In the text layer of a scan, sizes and baselines vary from word to word and mean little.
    is_scan = sum(area.width for area in graphics.invisible_text) > _length(words) / 2
    if not is_scan:
        words = with_marks_joined(with_drawn_ticks(words, graphics.signs))
        mark_struck(words, graphics.rules)
    words = with_entries(words, page, frame)
    asides = []
    for other, sideways in by_frame.items():
        cells, rest = _sideways_cells(with_marks_joined(sideways), other, frame, graphics)
        words += cells
        asides.append(Page(number, other.width, other.height, rest, other.box_of))
    body = Page(
        number, frame.width, frame.height, words, frame.box_of, graphics.rules, graphics.fills, is_scan
    )
    return Extracted(body, asides, frame, graphics, typed.has_garbled_font)


def _text_page(page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
    text_page = page.get_textpage()
    start = text_page.get_text_range(count=min(text_page.count_chars(), _HEADER_CHARACTERS))
    may_be_vertical = len(start) < _HEADER_CHARACTERS or _CHINESE_OR_JAPANESE.search(start)
    if may_be_vertical and widen_bare_columns(page):
        text_page.close()
        return page.get_textpage()
    return text_page


def _length(words: list[Word]) -> float:
    return sum([word.right - word.left for word in words])


def _sideways_cells(
    words: list[Word], frame: Frame, body: Frame, graphics: Graphics
) -> tuple[list[Word], list[Word]]:
    """Return what may be a table's sideways headers, as words of the body, and the other words."""
    if not graphics.rules or (frame.angle - body.angle) % 180 != 90:
        return [], words
    ruled = bounds(graphics.rules)
    cells, rest = [], []
    for phrase in (phrase for line in lines_of(words) for phrase in phrases_of(line)):
        area = body.upright(*frame.edges(phrase))
        if len(phrase.words) <= _MOST_WORDS_IN_SIDEWAYS_CELL and ruled.holds_center_of(area):
            size = phrase.words[0].size
            cells.append(Word(area.left, area.bottom - size, area.right, area.bottom, phrase.text, size))
        else:
            rest += phrase.words
    return cells, rest
