"""Finds text that nobody sees: in the colour of its background, or blacked out or corrected by a box.

Colours and the order of drawing only make a text suspect, because a box may be clipped, or blend as a
highlighter does. A character is hidden if the page looks the same without it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from citewell_retrieval.parsing.blocks import Box
from citewell_retrieval.parsing.pdf import fast_calls
from citewell_retrieval.parsing.pdf.frames import Frame
from citewell_retrieval.parsing.pdf.graphics import WHITE, Graphics, Text, doubtful_texts
from citewell_retrieval.parsing.pdf.page import Rect

# These are on the page's longer side.
_MAP_CELLS = 400
_PIXELS = 1200

_FAINT = 8  # of 255


def hidden_characters(
    page: pypdfium2.PdfPage,
    text_page: pypdfium2.PdfTextPage,
    frame: Frame,
    graphics: Graphics,
    word_count: int,
) -> set[int]:
    """Return the indexes of the hidden characters."""
    # Some programs draw each letter apart. Looking at all of those would slow reading by a third.
    step = max(len(graphics.texts) // max(word_count, 1), 1)
    if not any(_suspects(graphics.texts[::step], graphics, frame)):
        return set()
    # A handle can't be a key, but its bytes can.
    suspects = {bytes(text): text for text in _suspects(graphics.texts, graphics, frame)}
    shown = _render(page)
    for text in suspects.values():
        raw.FPDFPageObj_SetIsActive(text, False)
    is_ink = np.abs(shown - _render(page)) > _FAINT
    for text in suspects.values():
        raw.FPDFPageObj_SetIsActive(text, True)
    hidden = set()
    for index in range(text_page.count_chars()):
        if bytes(fast_calls.get_text_object(text_page.raw, index)) in suspects:
            box = frame.box_of(frame.upright(*text_page.get_charbox(index)))
            if not _cut(is_ink, box).any():
                hidden.add(index)
    return hidden


def _suspects(texts: Sequence[Text], graphics: Graphics, frame: Frame) -> Iterator[Any]:
    """Return the text objects that have the colour of what is behind them, or that a later box overlaps."""
    doubtful = list(doubtful_texts(texts, graphics.covers, frame))
    if not doubtful:
        return
    scale = _MAP_CELLS / max(frame.width, frame.height)

    def cells(start: float, end: float) -> slice:
        return slice(max(int(start * scale), 0), max(int(end * scale) + 1, 0))

    def middle(area: Rect) -> tuple[slice, slice]:
        return cells(area.center_y, area.center_y), cells(area.left, area.right)

    top_cover = np.full((_MAP_CELLS + 1, _MAP_CELLS + 1), -1)
    for index, (_, area, _, _) in enumerate(graphics.covers):
        top_cover[cells(area.top + 2, area.bottom - 2), cells(area.left + 2, area.right - 2)] = index
    # A scan's text layer may be white, or lie under the scan.
    is_picture = np.zeros(top_cover.shape, np.bool_)
    for area in graphics.images:
        is_picture[cells(area.top, area.bottom), cells(area.left, area.right)] = True
    for text in doubtful:
        line = middle(text.area)
        index = int(top_cover[line].max(initial=-1))
        cover = graphics.covers[index] if index >= 0 else None
        is_covered = cover is not None and cover.order > text.order
        background = cover.colour if cover else WHITE
        if (is_covered or text.colour == background) and not is_picture[line].any():
            yield text.item


def _render(page: pypdfium2.PdfPage) -> NDArray[np.int16]:
    scale = _PIXELS / max(page.get_size())
    picture = page.render(scale, grayscale=True, draw_annots=False, may_draw_forms=False).to_pil()
    return np.asarray(picture.convert("L"), np.int16)


def _cut(pixels: NDArray[np.bool_], box: Box) -> NDArray[np.bool_]:
    height, width = pixels.shape
    return pixels[
        int(box.top * height) : int(box.bottom * height) + 1,
        int(box.left * width) : int(box.right * width) + 1,
    ]
