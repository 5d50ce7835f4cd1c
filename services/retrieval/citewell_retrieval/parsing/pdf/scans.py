"""Chooses the parts of a page that need OCR: scans, outlined text, and fonts that give no letters."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pypdfium2
from PIL import Image, ImageDraw

from citewell_retrieval.parsing.blocks import Box
from citewell_retrieval.parsing.ocr import MIN_CONFIDENCE, Recognized, recognize_words
from citewell_retrieval.parsing.pdf.extraction import Extracted
from citewell_retrieval.parsing.pdf.page import Page, Rect, bounds
from citewell_retrieval.parsing.pdf.pictures import page_of

_OCR_PIXELS = 3300  # on the page's longer side: 300 dpi for a letter
_GLANCE_PIXELS = 1100  # enough to tell text from a photo

# These are shares of the page's area.
_SMALLEST_PICTURE = 0.02  # logos and icons are smaller
_LARGE_PICTURE = 0.25

_COVERED = 0.15  # the share of a picture that typed words cover, if it is their background or their scan
_STAMP_CHARACTERS = 500  # a scan may carry a header, a page number or a disclaimer as real text
_FEWEST_OUTLINES = 40  # letters. A logo has fewer.
_CONFIDENCE_IN_FIGURE = 75  # OCR makes words of a chart's hatching and legend
_STRAY_LINES = 3
_PADDING = 6  # points
_MOST_PICTURES = 12  # a page with more is read as one picture
_FEWEST_STROKES = 16  # that a row of pixels crosses in a line of text


@dataclass(frozen=True)
class Scan:
    page: Page
    is_illegible: bool  # it looks like text, but OCR could read little or none of it


class ScanReader:
    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = languages
        self._seen: dict[
            tuple[bytes, int], Recognized
        ] = {}  # a letterhead is on every page, and is read once

    def read(self, page: pypdfium2.PdfPage, extracted: Extracted) -> Iterator[Scan]:
        """Raises `UnreadableFile` if Tesseract fails."""
        areas = _areas(extracted)
        if not areas:
            return
        typed = [each.box_of(word) for each in (extracted.body, *extracted.asides) for word in each.words]
        is_bare = sum(len(word.text) for word in extracted.body.words) < _STAMP_CHARACTERS
        for area in areas:
            if _has_text_layer(area, typed, extracted):
                continue
            glance = _render(page, area, typed, _GLANCE_PIXELS)
            is_large = _share(area) > _LARGE_PICTURE
            is_text = _looks_like_text(glance)
            is_scan = is_large and (is_bare or extracted.has_garbled_font)
            # A photo of a page is too unevenly lit to look like text.
            if not (is_text or ((is_scan or not typed) and not _is_blank(glance))):
                continue
            picture = _render(page, area, typed, _OCR_PIXELS)
            recognized = self._recognize(picture, MIN_CONFIDENCE if is_scan else _CONFIDENCE_IN_FIGURE)
            legible = len(recognized.lines)
            # Some of a chart's labels are always lost, and that is no news.
            tolerated = legible if is_scan else 2 * legible + _STRAY_LINES
            is_illegible = is_text and recognized.illegible_lines >= tolerated
            yield Scan(_placed(recognized, page, area, extracted.body.number), is_illegible)

    def _recognize(self, picture: Image.Image, min_confidence: int) -> Recognized:
        key = (hashlib.sha256(picture.tobytes()).digest(), min_confidence)
        if key not in self._seen:
            self._seen = dict(list(self._seen.items())[-_MOST_PICTURES:])
            self._seen[key] = recognize_words(picture, self._languages, min_confidence)
        return self._seen[key]


def _areas(extracted: Extracted) -> list[Box]:
    """Return the areas of the displayed page that may hold text that is not typed."""
    graphics = extracted.graphics
    whole = [Box(0, 0, 1, 1)]
    if extracted.has_garbled_font:
        return whole
    if not extracted.body.words:
        return whole if graphics.images or graphics.outlines else []
    drawn = [_padded(bounds(graphics.outlines))] if len(graphics.outlines) >= _FEWEST_OUTLINES else []
    # A scan may be stored in strips or tiles, and in layers.
    large = [
        area for area in _merged(graphics.images) if _share(extracted.frame.box_of(area)) > _SMALLEST_PICTURE
    ]
    areas = [extracted.frame.box_of(area) for area in _merged([*large, *drawn])]
    return (
        whole if len(areas) > _MOST_PICTURES else [area for area in areas if _share(area) > _SMALLEST_PICTURE]
    )


def _padded(area: Rect) -> Rect:
    """Tesseract misreads letters that touch the edge of a picture."""
    return Rect(area.left - _PADDING, area.top - _PADDING, area.right + _PADDING, area.bottom + _PADDING)


def _merged(areas: Sequence[Rect]) -> list[Rect]:
    merged: list[Rect] = []
    for area in sorted(areas, key=lambda each: (each.top, each.left)):
        for other in [other for other in merged[-_MOST_PICTURES:] if _touch(area, other)]:
            merged.remove(other)
            area = bounds([area, other])
        merged.append(area)
    return merged


def _touch(one: Rect, other: Rect) -> bool:
    across = max(one.left, other.left) - min(one.right, other.right)
    down = max(one.top, other.top) - min(one.bottom, other.bottom)
    return max(across, down) < 1


def _share(area: Box) -> float:
    return max(area.right - area.left, 0) * max(area.bottom - area.top, 0)


def _has_text_layer(area: Box, typed: Sequence[Box], extracted: Extracted) -> bool:
    if extracted.has_garbled_font:
        return False
    hidden = map(extracted.frame.box_of, extracted.graphics.invisible_text)
    if any(_holds(area, box) for box in hidden):
        return True
    return sum(_share(box) for box in typed if _holds(area, box)) > _COVERED * _share(area)


def _holds(area: Box, box: Box) -> bool:
    return (
        area.left < (box.left + box.right) / 2 < area.right
        and area.top < (box.top + box.bottom) / 2 < area.bottom
    )


def _render(page: pypdfium2.PdfPage, area: Box, typed: Sequence[Box], page_pixels: int) -> Image.Image:
    """Return a picture of an area with the typed words painted over, so that none is read twice."""
    width, height = page.get_size()
    scale = page_pixels / max(width, height)
    crop = (area.left * width, (1 - area.bottom) * height, (1 - area.right) * width, area.top * height)
    picture: Image.Image = (
        page.render(scale, crop=crop, grayscale=True, draw_annots=False, may_draw_forms=False)
        .to_pil()
        .convert("L")
    )
    paper = int(np.median(np.asarray(picture)[::8, ::8]))
    drawing = ImageDraw.Draw(picture)
    for box in typed:
        left, right = ((x - area.left) * width * scale for x in (box.left, box.right))
        top, bottom = ((y - area.top) * height * scale for y in (box.top, box.bottom))
        drawing.rectangle((left - 1, top - 1, max(left, right) + 1, max(top, bottom) + 1), paper)
    return picture


def _is_blank(picture: Image.Image) -> bool:
    pixels = np.asarray(picture)
    return bool(pixels.max() - pixels.min() < 32)


def _looks_like_text(picture: Image.Image) -> bool:
    """Tell whether a picture has many thin strokes side by side, on an even background."""
    pixels = np.asarray(picture, dtype=np.int16)
    contrast = np.abs(pixels - int(np.median(pixels)))
    if np.mean(contrast < 24) < 0.5:
        return False
    ink = (contrast > 48).astype(np.int8)
    strokes = [np.count_nonzero(np.diff(ink, axis=axis) == 1, axis=axis) for axis in (0, 1)]
    return any(np.count_nonzero(counts >= _FEWEST_STROKES) >= 4 for counts in strokes)


def _placed(recognized: Recognized, page: pypdfium2.PdfPage, area: Box, number: int) -> Page:
    width, height = page.get_size()
    picture = Rect(area.left * width, area.top * height, area.right * width, area.bottom * height)
    return page_of(recognized, number, Rect(0, 0, width, height), picture, max(width, height) / _OCR_PIXELS)
