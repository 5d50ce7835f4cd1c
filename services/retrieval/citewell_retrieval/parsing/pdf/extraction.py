"""Takes each page's words, drawn lines and reading order from liteparse."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from liteparse import LiteParse
from liteparse.types import ParsedPage

from citewell_retrieval.parsing.blocks import Box
from citewell_retrieval.parsing.content import MAX_PAGES
from citewell_retrieval.parsing.pdf.page import Page, Rect, Region, Word

_THICKEST_RULE = 3  # points
_BOLD = re.compile(r"bold|black|heavy|demi|cmbx|-medi$", re.IGNORECASE)
_ITALIC = re.compile(r"ital|oblique|cmti", re.IGNORECASE)


def extract_pages(data: bytes) -> Iterator[Page]:
    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        max_pages=MAX_PAGES,
        extract_blocks=True,
        emit_word_boxes=True,
        extract_vector_graphics=True,
        extract_text_metadata=True,
        extract_links=False,
        keep_headers_footers=True,
        preserve_very_small_text=True,
    )
    for batch in parser.parse_batches(data):
        yield from map(_page, batch.result.pages)


def _page(parsed: ParsedPage) -> Page:
    rules, fills = _drawings(parsed)
    regions = [
        Region(area.x, area.y, area.x + area.width, area.y + area.height, block.kind)
        for block in parsed.blocks or ()
        if (area := block.bbox) and block.kind not in ("rule", "figure")
    ]
    box_of = partial(_box_of, parsed.width, parsed.height)
    return Page(parsed.page_num, parsed.width, parsed.height, _words(parsed), regions, box_of, rules, fills)


def _box_of(width: float, height: float, area: Rect) -> Box:
    return Box(area.left / width, area.top / height, area.right / width, area.bottom / height)


def _words(parsed: ParsedPage) -> list[Word]:
    words = []
    for item in parsed.text_items:
        style = _style(item.font_name or "")
        size = item.font_height or item.height
        for each in item.words or [item]:
            words.append(
                Word(each.x, each.y, each.x + each.width, each.y + each.height, each.text, size, *style)
            )
    return words


@lru_cache(maxsize=256)
def _style(font: str) -> tuple[bool, bool]:
    return bool(_BOLD.search(font)), bool(_ITALIC.search(font))


def _drawings(parsed: ParsedPage) -> tuple[list[Rect], list[Rect]]:
    """Return the page's rules and its shaded areas."""
    if not parsed.vector_graphics:
        return [], []
    rules = [
        Rect(min(line.x1, line.x2), min(line.y1, line.y2), max(line.x1, line.x2), max(line.y1, line.y2))
        for line in parsed.vector_graphics.lines
    ]
    fills = []
    for shape in parsed.vector_graphics.shapes:
        left, top, width, height = shape.bbox
        if shape.fill and not shape.has_curve and min(width, height) > _THICKEST_RULE:
            fills.append(Rect(left, top, left + width, top + height))
    return rules, fills
