"""Groups words into lines, and joins lines into text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from citewell_retrieval.parsing.pdf.bidi import has_right_to_left, in_reading_order, is_right_to_left
from citewell_retrieval.parsing.pdf.hyphens import join_lines
from citewell_retrieval.parsing.pdf.page import Rect, Word, bounds
from citewell_retrieval.parsing.text import join_wrapped

_WIDEST_SPACE = 0.9  # in font sizes


@dataclass(slots=True, eq=False)
class Line(Rect):
    words: list[Word]  # from left to right

    @property
    def text(self) -> str:
        return text_of_lines([self])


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
            limit = middle + word.size * 0.6
        groups[-1].append(word)
    return [line_of(group) for group in groups]


def phrases_of(line: Line, widest_space: float = _WIDEST_SPACE) -> list[Line]:
    """Split a line where its words are further apart than a space."""
    groups: list[list[Word]] = []
    reach = float("-inf")
    for word in line.words:
        if word.left > reach:
            groups.append([])
        groups[-1].append(word)
        reach = word.right + widest_space * word.size
    return [line] if len(groups) == 1 else [line_of(group) for group in groups]


def text_of(words: Iterable[Word]) -> str:
    """Return the text of a paragraph or a cell, in reading order."""
    return text_of_lines(lines_of(words))


def text_of_lines(lines: Sequence[Line]) -> str:
    words = [[word.text for word in line.words] for line in lines]
    texts = [" ".join(line) for line in words]
    whole = "".join(texts)
    if has_right_to_left(whole):
        texts = [in_reading_order(line, is_right_to_left(whole)) for line in words]
    elif not whole.isascii():
        texts = [join_wrapped(line) for line in words]
    return join_lines(texts).replace("~~ ~~", " ")
