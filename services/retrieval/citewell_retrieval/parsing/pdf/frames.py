"""Converts between a PDF's coordinates, those in which a text is upright, and the page as it is displayed."""

import math

from citewell_retrieval.parsing.blocks import Box
from citewell_retrieval.parsing.pdf.page import Rect

# Left, bottom, right and top, with y growing upward, as a PDF gives them.
Edges = tuple[float, float, float, float]


class Frame:
    """The coordinates in which text is upright that runs at an angle, in degrees anticlockwise."""

    def __init__(self, page: Edges, angle: float, displayed: "Frame | None" = None) -> None:
        self.angle = angle
        self._displayed = displayed or self
        self._cosine = math.cos(math.radians(angle))
        self._sine = math.sin(math.radians(angle))
        self.left, self.top, right, bottom = self._turn(*page)
        self.width = right - self.left
        self.height = bottom - self.top

    def upright(self, left: float, bottom: float, right: float, top: float) -> Rect:
        if self.angle:
            left, top, right, bottom = self._turn(left, bottom, right, top)
            return Rect(left - self.left, top - self.top, right - self.left, bottom - self.top)
        return Rect(left - self.left, -top - self.top, right - self.left, -bottom - self.top)

    def edges(self, area: Rect) -> Edges:
        """Undo `upright`."""
        left = area.left + self.left
        top = area.top + self.top
        return self._turn(left, top, left + area.width, top + area.height)

    def box_of(self, area: Rect) -> Box:
        page = self._displayed
        shown = area if page.angle == self.angle else page.upright(*self.edges(area))
        return Box(
            max(shown.left / page.width, 0),
            max(shown.top / page.height, 0),
            min(shown.right / page.width, 1),
            min(shown.bottom / page.height, 1),
        )

    def _turn(self, x1: float, y1: float, x2: float, y2: float) -> Edges:
        """Rotate a rectangle and flip its y. That is a reflection, so doing it twice undoes it."""
        corners = ((x1, y1), (x1, y2), (x2, y1), (x2, y2))
        across = [x * self._cosine + y * self._sine for x, y in corners]
        down = [x * self._sine - y * self._cosine for x, y in corners]
        return min(across), min(down), max(across), max(down)


class Frames(dict[float, Frame]):
    """A page's frames by their angle, each made when it is first needed."""

    def __init__(self, page: Edges, rotation: float = 0) -> None:
        super().__init__()
        self._page = page
        self.displayed = Frame(page, rotation)

    def __missing__(self, angle: float) -> Frame:
        self[angle] = Frame(self._page, angle, self.displayed)
        return self[angle]
