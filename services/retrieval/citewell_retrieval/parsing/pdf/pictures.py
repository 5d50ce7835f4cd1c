"""Makes a page of the words that OCR finds in a picture, so that a scan is laid out as typed text is."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from PIL import Image

from citewell_retrieval.parsing.blocks import Block, Table
from citewell_retrieval.parsing.ocr import Recognized, RecognizedWord, recognize_words
from citewell_retrieval.parsing.pdf.bidi import is_right_to_left
from citewell_retrieval.parsing.pdf.frames import Frames
from citewell_retrieval.parsing.pdf.layout import lay_out
from citewell_retrieval.parsing.pdf.page import ASCENT, DESCENT, Page, Rect, Word
from citewell_retrieval.parsing.pdf.structure import blocks_of

_TALL_LETTER = 0.73  # in font sizes
_SMALL_LETTER = 0.53
_ONLY_SMALL_LETTERS = re.compile(r"[acegmnopqrsuvwxyz.,:;-]+")
_DESCENDER = re.compile(r"[gjpqy,;()\[\]]|[^\x00-\u024f]")  # other scripts tend to fill the line
_USUAL_SIZE = 11  # points
_MISREAD_BULLETS = frozenset("¢«e°")
_RULE = "|_"  # what OCR makes of a table's lines


def read_picture(picture: Image.Image, languages: Sequence[str], page: int | None = None) -> list[Block]:
    """Return the text in a picture as blocks, whose boxes are in fractions of the picture."""
    recognized = recognize_words(picture, languages)
    if not recognized.lines:
        return []
    # A picture has no size in points, so it gets the one at which its text is of the usual size.
    scale = _USUAL_SIZE / max(
        median(min(word.width, word.height) for line in recognized.lines for word in line), 1
    )
    area = Rect(0, 0, picture.width * scale, picture.height * scale)
    scan = page_of(recognized, 1, area, area, scale)
    usual_size = median(word.size for word in scan.words) if scan.words else _USUAL_SIZE
    return [_on_page(block, page) for block in blocks_of([lay_out(scan)], {}, usual_size)]


def page_of(recognized: Recognized, number: int, page: Rect, picture: Rect, scale: float) -> Page:
    """Return the words upright and level, given their picture's place and its points a pixel."""
    frame = Frames((0, -page.height, page.width, 0))[_angle(recognized.lines)]

    def upright(word: RecognizedWord) -> Rect:
        left = picture.left + word.left * scale
        top = -(picture.top + word.top * scale)
        return frame.upright(left, top - word.height * scale, left + word.width * scale, top)

    lines = [
        [(word.text, upright(word)) for word in line if word.text.strip(_RULE)] for line in recognized.lines
    ]
    lines = [line for line in lines if line]
    usual = median(_size(line) for line in lines for _ in line) if lines else _USUAL_SIZE
    words = [word for line in lines for word in _levelled(line, usual)]
    return Page(number, frame.width, frame.height, words, frame.box_of, is_scan=True)


def _angle(lines: Sequence[Sequence[RecognizedWord]]) -> float:
    """Return the direction of the text, which shows both how the page was turned and how it is skewed."""
    longest = sorted((line for line in lines if len(line) > 1), key=len)[-15:]
    angles = [_direction(line) for line in longest]
    if not angles:
        return 0
    turn = round(angles[-1] / 90) * 90
    skews = [(angle - turn + 180) % 360 - 180 for angle in angles]
    # In a few lines, tall and low letters make more of a slope than the scanner did.
    return turn + (median(skews) if len(skews) > 2 else 0)


def _direction(line: Sequence[RecognizedWord]) -> float:
    first, last = line[0], line[-1]
    if is_right_to_left("".join(word.text for word in line)):
        first, last = last, first
    across = last.left + last.width / 2 - first.left - first.width / 2
    up = first.top + first.height / 2 - last.top - last.height / 2
    return math.degrees(math.atan2(up, across))


def _reach(text: str) -> tuple[float, float]:
    """Return how far a word's letters reach above and below its baseline, in font sizes."""
    above = _SMALL_LETTER if _ONLY_SMALL_LETTERS.fullmatch(text) else _TALL_LETTER
    return above, DESCENT if _DESCENDER.search(text) else 0


def _size(line: Sequence[tuple[str, Rect]]) -> float:
    return max(median(area.height / sum(_reach(text)) for text, area in line), 1)


def _levelled(line: Sequence[tuple[str, Rect]], usual: float) -> list[Word]:
    """Give a line's words one size and one baseline. OCR's boxes only reach as far as their letters do."""
    size = _size(line)
    size = usual if 0.7 < size / usual < 1.25 else size
    baseline = median(area.bottom - _reach(text)[1] * size for text, area in line)
    top = baseline - ASCENT * size
    bottom = baseline + DESCENT * size
    words = [Word(area.left, top, area.right, bottom, text, size) for text, area in line]
    first = words[0]
    if first.text in _MISREAD_BULLETS and all(word.left - first.right > size / 2 for word in words[1:2]):
        first.text = "•"
    return words


def _on_page(block: Block, page: int | None) -> Block:
    if isinstance(block, Table):
        return Table(replace(block.header, page=page), [replace(row, page=page) for row in block.rows])
    return replace(block, page=page)
