"""Tells a page's rules from its shaded areas."""

from liteparse.types import VectorGraphics

from citewell_retrieval.parsing.pdf.page import Rect

_THICKEST_RULE = 3  # points
_WHITE = "ffffffff"


def rules_and_fills(graphics: VectorGraphics | None) -> tuple[list[Rect], list[Rect]]:
    """The parser lists the edges of every filled shape among the lines, but only a thin shape is a rule."""
    if not graphics:
        return [], []
    rules = []
    fills = []
    edges: set[tuple[str | None, bool, int]] = set()  # color, whether it is horizontal, and position
    for shape in graphics.shapes:
        if not shape.fill:
            continue
        left, top, width, height = shape.bbox
        area = Rect(left, top, left + width, top + height)
        color = shape.fill_color
        if min(width, height) > _THICKEST_RULE:
            edges.update((color, True, round(y)) for y in (area.top, area.bottom))
            edges.update((color, False, round(x)) for x in (area.left, area.right))
            if color != _WHITE and not shape.has_curve:
                fills.append(area)
    for line in graphics.lines:
        is_horizontal = abs(line.x2 - line.x1) > abs(line.y2 - line.y1)
        position = round(line.y1 if is_horizontal else line.x1)
        if line.stroke or (line.fill_color, is_horizontal, position) not in edges:
            left, right = sorted((line.x1, line.x2))
            top, bottom = sorted((line.y1, line.y2))
            rules.append(Rect(left, top, right, bottom))
    return rules, fills
