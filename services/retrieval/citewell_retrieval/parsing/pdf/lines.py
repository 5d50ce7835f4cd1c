"""Groups words into lines, and joins lines into text."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from citewell_retrieval.parsing.pdf.page import Rect, Word, bounds
from citewell_retrieval.parsing.text import join_wrapped


@dataclass(slots=True, eq=False)
class Line(Rect):
    words: list[Word]  # from left to right

    @property
    def text(self) -> str:
        return join_wrapped(word.text for word in self.words)


def line_of(words: list[Word]) -> Line:
    area = bounds(words)
    return Line(area.left, area.top, area.right, area.bottom, sorted(words, key=attrgetter("left")))


def lines_of(words: Iterable[Word]) -> list[Line]:
    """Group the words that stand at one height, however far apart, and return the lines from the top down."""
    groups: list[list[Word]] = []
    limit = float("-inf")
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        middle = (word.top + word.bottom) / 2
        if middle > limit:
            groups.append([])
            limit = middle + word.size / 2
        groups[-1].append(word)
    return [line_of(group) for group in groups]


def text_of(words: Iterable[Word]) -> str:
    """Return the text of a paragraph or a cell, in reading order and without the hyphens of broken words."""
    return join_wrapped(line.text for line in lines_of(words))
