"""Makes words of tick boxes that are drawn as shapes, as those of a flattened or printed form are."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Generic, TypeVar

from citewell_retrieval.parsing.pdf.graphics import Shape, Sign
from citewell_retrieval.parsing.pdf.page import Rect, Word

_TYPED_TICKS = frozenset("xX×✓✔✕✖✗✘■●")
# A round shape with a cross in it is an icon that means "no".
_TICKED_BY = {
    Shape.SQUARE: {Shape.CHECK, Shape.DISC, Shape.OTHER},
    Shape.RING: {Shape.CHECK, Shape.DISC},
    Shape.DISC: {Shape.CHECK},
}
_FONT_SIZE = 10

# These are in points.
_SMALLEST_BOX = 6
_CELL = 24  # no box is larger
_TOUCHING = 1

_MOST_SIGNS = 1000  # more are a chart's markers, or letters drawn as outlines

Item = TypeVar("Item", bound=Rect)


class _Nearby(Generic[Item]):
    """Finds what is near a box, without looking at the whole page."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._cells: dict[tuple[float, float], list[Item]] = defaultdict(list)
        for item in items:
            self._cells[item.center_x // _CELL, item.center_y // _CELL].append(item)

    def around(self, box: Rect) -> list[Item]:
        column = box.center_x // _CELL
        row = box.center_y // _CELL
        cells = product((column - 1, column, column + 1), (row - 1, row, row + 1))
        return [item for cell in cells for item in self._cells.get(cell, ())]

    def inside(self, box: Rect) -> list[Item]:
        return [item for item in self.around(box) if box.holds_center_of(item)]


def with_drawn_ticks(words: list[Word], signs: list[Sign]) -> list[Word]:
    """Add the page's boxes if one of them is ticked. Otherwise they may as well be bullets or a legend."""
    if not 0 < len(signs) <= _MOST_SIGNS:
        return words
    drawn = _Nearby(signs)
    typed = _Nearby(words)
    ticks = []
    replaced: set[Word] = set()
    for box in _boxes(signs):
        letters = typed.inside(box)
        marks = {sign.shape for sign in drawn.inside(box) if _is_mark(sign, box)}
        if any(word.text not in _TYPED_TICKS for word in letters):
            continue
        if marks & _TICKED_BY[box.shape] or (letters and box.shape is Shape.SQUARE):
            ticks.append(_word(box, "[x]"))
            replaced.update(letters)
        elif not (marks or letters or box.shape is Shape.DISC):
            ticks.append(_word(box, "[ ]"))
    if all(tick.text == "[ ]" for tick in ticks):
        return words
    return [word for word in words if word not in replaced] + ticks


def _boxes(signs: list[Sign]) -> list[Sign]:
    """Return each box once, without those in a row that take a number or a name letter by letter."""
    boxes = [sign for sign in signs if sign.shape in _TICKED_BY and sign.width >= _SMALLEST_BOX]
    nearby = _Nearby(boxes)
    return [
        box
        for box in boxes
        if max(nearby.inside(box), key=lambda each: each.width) is box
        and not any(_are_side_by_side(box, other) for other in nearby.around(box))
    ]


def _is_mark(sign: Sign, box: Sign) -> bool:
    """Tell a mark in a box from a speck, and from the box's own border or shading."""
    is_alike = sign.shape is box.shape or {sign.shape, box.shape} == {Shape.RING, Shape.DISC}
    if is_alike and sign.width > 0.75 * box.width:
        return False
    return sign.width > box.width / 3


def _are_side_by_side(one: Rect, other: Rect) -> bool:
    gap = max(one.left, other.left) - min(one.right, other.right)
    return abs(gap) < _TOUCHING and abs(one.top - other.top) < _TOUCHING


def _word(box: Rect, text: str) -> Word:
    top = box.center_y - _FONT_SIZE / 2
    return Word(box.left, top, box.right, top + _FONT_SIZE, text, _FONT_SIZE)
