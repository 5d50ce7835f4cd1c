"""A page as the layout code sees it: upright, in points, with y growing downward from its top left corner."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from citewell_retrieval.parsing.blocks import Box, Table

# How far a word's rectangle reaches above and below its baseline, in font sizes. Fonts' own figures differ
# so much that words of one line would not align.
ASCENT = 0.9
DESCENT = 0.2


@dataclass(slots=True, eq=False)
class Rect:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def center_y(self) -> float:
        return (self.top + self.bottom) / 2

    def holds_center_of(self, other: "Rect") -> bool:
        return self.left <= other.center_x <= self.right and self.top <= other.center_y <= self.bottom


@dataclass(slots=True, eq=False)
class Word(Rect):
    """A word with its footnote mark or exponent, a tick box, or a word of a form field's value."""

    text: str
    size: float  # of its font
    is_bold: bool = False
    is_italic: bool = False
    is_monospaced: bool = False
    follows_space: bool = True  # false if it is known to be set apart by its position alone

    @property
    def baseline(self) -> float:
        return self.bottom - DESCENT * self.size


@dataclass(frozen=True, slots=True)
class Page:
    """The words of a page that run in one direction, or those that OCR found in one picture."""

    number: int
    width: float
    height: float
    words: Sequence[Word]  # in the order in which they were drawn or recognized
    box_of: Callable[[Rect], Box]  # tells where a rectangle is on the page as it is displayed
    rules: Sequence[Rect] = ()  # horizontal and vertical lines
    fills: Sequence[Rect] = ()  # shaded areas
    is_scan: bool = False  # its words come from OCR, so their sizes are rough, and it has no rules


@dataclass(frozen=True, slots=True)
class PageTable:
    """A table that was found on a page. The words that no table takes become prose."""

    table: Table
    words: Sequence[Word]


def bounds(rects: Iterable[Rect]) -> Rect:
    """Return the smallest rectangle that holds all of these."""
    first, *others = rects
    area = Rect(first.left, first.top, first.right, first.bottom)
    # Every word comes through here several times, and comparing is quicker than `min` and `max`.
    for each in others:
        if each.left < area.left:
            area.left = each.left
        if each.top < area.top:
            area.top = each.top
        if each.right > area.right:
            area.right = each.right
        if each.bottom > area.bottom:
            area.bottom = each.bottom
    return area
