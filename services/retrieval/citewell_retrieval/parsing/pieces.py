"""Pieces of a document's text that are small enough for a passage, and their places on the page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from citewell_retrieval.parsing.blocks import Box, OnPage, Table
from citewell_retrieval.parsing.rendering import RenderedBlock, RenderedRow


@dataclass(frozen=True, slots=True)
class Piece:
    start: int
    end: int
    tokens: int  # with the prefix
    page: int | None
    boxes: tuple[Box, ...] = ()
    prefix: str = ""  # it repeats a table's caption and header, and perhaps a row's label
    table: int | None = None  # the number of the table that it holds rows of

    def followed_by(self, other: "Piece") -> "Piece":
        boxes = other.boxes if other.page == self.page else ()
        return replace(
            self,
            end=other.end,
            tokens=self.tokens + other.tokens,
            boxes=self.boxes + boxes,
            table=self.table or other.table,
        )


def packed(pieces: Iterable[Piece], tokens: int) -> list[Piece]:
    """Join neighbours on one page for as long as they fit."""
    result: list[Piece] = []
    for piece in pieces:
        if result and _can_join(result[-1], piece, tokens):
            result[-1] = result[-1].followed_by(piece)
        else:
            result.append(piece)
    return result


def _can_join(first: Piece, second: Piece, tokens: int) -> bool:
    has_two_tables = bool(first.table and second.table)
    fits = first.tokens + second.tokens <= tokens
    return fits and first.page == second.page and not (second.prefix or has_two_tables)


def boxes_between(
    parts: Iterable[RenderedBlock | RenderedRow], start: int, end: int, page: int | None
) -> tuple[Box, ...]:
    """Return the boxes that a stretch of the text takes up on one page."""
    boxes: list[Box] = []
    for part in parts:
        place = place_of(part)
        if place.page == page and place.boxes and part.start < end and start < part.end:
            length = part.end - part.start
            boxes += _share(place.boxes, (start - part.start) / length, (end - part.start) / length)
    return tuple(boxes)


def place_of(part: RenderedBlock | RenderedRow) -> OnPage:
    """Return the page and the boxes of a block or a row. Those of a table are its header's."""
    if isinstance(part, RenderedRow):
        return part.row
    return part.block.header if isinstance(part.block, Table) else part.block


def _share(lines: Sequence[Box], first: float, last: float) -> Iterator[Box]:
    """Yield the lines between two fractions of a block's text, taking a line's width for its length."""
    total = sum(line.right - line.left for line in lines)
    before = 0.0
    for line in lines:
        after = before + line.right - line.left
        if before < last * total and first * total < after:
            yield line
        before = after


def merged_boxes(boxes: Iterable[Box]) -> list[Box]:
    """Join the lines of one column into one rectangle."""
    result: list[Box] = []
    for box in boxes:
        if result and _is_right_below(box, result[-1]):
            above = result[-1]
            left = min(above.left, box.left)
            right = max(above.right, box.right)
            result[-1] = Box(left, above.top, right, max(above.bottom, box.bottom))
        else:
            result.append(box)
    return result


def _is_right_below(box: Box, above: Box) -> bool:
    line_gap = 0.02  # of the page's height: about one line
    shares_column = box.left < above.right and above.left < box.right
    return shares_column and above.top <= box.top <= above.bottom + line_gap
