"""Divides each line of a page into the phrases that could be a table's cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.lines import lines_of
from citewell_retrieval.parsing.pdf.page import Rect, Word, bounds
from citewell_retrieval.parsing.pdf.tables.borders import CELL_GAP, gap_between, words_after_borders
from citewell_retrieval.parsing.pdf.tables.figures import (
    CLOSING_SIGNS,
    is_currency,
    is_figure,
    is_note,
    is_opening_sign,
    is_year,
    with_signs_attached,
)

# Gaps are in heights of the type.
_GAP_BETWEEN_FIGURES = 0.4
_GAP_BEFORE_SIGN = 2
_GAP_AFTER_BULLET = 3
WIDEST_JUSTIFIED_SPACE = 2.5

_ALIGNED = 1  # points
_SMALLER = 0.9
_EVEN = 1.15  # the widest of a justified line's spaces, in its narrowest
_STAGGERED = 0.75  # lines this close overlap, in heights of the type

_BULLET = re.compile(r"[•◦▪■●○‣·\uf000-\uf0ff]")  # Word's bullets are private characters
_OPEN_ENDING = re.compile(r"(?:[,&/]|\w-|\b(?:and|or|of|to|in|for|from|by|on|the|with|at))$")
_LIST_MARKER = re.compile(
    r"[-–—*†‡§o]+|\(?(?:[a-zA-Z]|[ivx]+)[.)]|\(?\d{1,2}(?:\.\d+)*[.)]?|\[\^?.{1,3}\]|\^\w+"
)


@dataclass(slots=True, eq=False)
class Phrase(Rect):
    """Words of one line that have no more than a space between them."""

    words: list[Word]
    text: str
    is_figure: bool
    is_amount: bool  # a figure other than a year, which more often names a column than fills one

    @classmethod
    def of(cls, words: list[Word]) -> "Phrase":
        text = with_signs_attached(" ".join([word.text for word in words]))
        area = bounds(words)
        figure = is_figure(text)
        return cls(
            area.left, area.top, area.right, area.bottom, words, text, figure, figure and not is_year(text)
        )

    @property
    def starts_in_lowercase(self) -> bool:
        return self.text.lstrip("(")[:1].islower()

    def reads_on_in(self, below: "Phrase") -> bool:
        return below.starts_in_lowercase or _OPEN_ENDING.search(self.text) is not None

    def is_aligned_with(self, other: "Phrase") -> bool:
        """Tell whether two phrases share an edge or their center."""
        offsets = (self.left - other.left, self.right - other.right, self.center_x - other.center_x)
        return min(map(abs, offsets)) < _ALIGNED

    def is_in_line_with(self, other: Rect) -> bool:
        """Tell whether one would be above the other, at least in part."""
        return self.left < other.right and other.left < self.right


@dataclass(slots=True, eq=False)
class Line:
    phrases: list[Phrase]
    middle: float
    height: float
    has_cells: bool  # it has several phrases, and is not a list's item after its marker
    has_amounts: bool  # after its first phrase

    @classmethod
    def of(cls, phrases: list[Phrase]) -> "Line":
        first, *others = phrases
        word = max(phrases, key=lambda phrase: len(phrase.text)).words[0]
        is_list_item = len(others) == 1 and not others[0].is_figure and _LIST_MARKER.fullmatch(first.text)
        return cls(
            phrases,
            middle=word.center_y,
            height=max(word.height, 1),
            has_cells=bool(others) and not is_list_item,
            has_amounts=any(phrase.is_amount for phrase in others),
        )

    @property
    def left(self) -> float:
        return self.phrases[0].left

    @property
    def right(self) -> float:
        return self.phrases[-1].right

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @property
    def is_bold(self) -> bool:
        return all(phrase.words[0].is_bold for phrase in self.phrases)

    def distance_to(self, other: "Line") -> float:
        """Measure between the two lines' middles, in heights of their type."""
        return abs(other.middle - self.middle) / max(self.height, other.height)

    def is_staggered_with(self, below: "Line") -> bool:
        """A centered cell stands between two lines of a taller one, and may be grouped with either."""
        lowest = max(phrase.words[0].center_y for phrase in self.phrases)
        highest = min(phrase.words[0].center_y for phrase in below.phrases)
        return highest - lowest <= _STAGGERED * max(self.height, below.height)


def phrased_lines(words: Iterable[Word]) -> list[Line]:
    """Return the lines from the top down."""
    lines = lines_of(words)
    after_borders = words_after_borders(lines)
    return [
        Line.of([Phrase.of(line.words)] if _is_justified(line.words) else _phrases(line.words, after_borders))
        for line in lines
    ]


def is_bullet(word: Word) -> bool:
    return _BULLET.fullmatch(word.text) is not None


def _is_justified(words: Sequence[Word]) -> bool:
    """Justified text has its spaces drawn, and stretches them all alike, however wide they get."""
    if len(words) < 3 or gap_between(words[0], words[1]) <= _GAP_BETWEEN_FIGURES:
        return False
    if not all(word.follows_space and not word.is_monospaced for word in words[1:]):
        return False
    gaps = [gap_between(*pair) for pair in pairwise(words)]
    is_even = min(gaps) > _GAP_BETWEEN_FIGURES and max(gaps) < min(_EVEN * min(gaps), WIDEST_JUSTIFIED_SPACE)
    return is_even and any(word.text.isalpha() and word.text.islower() for word in words)


def _phrases(words: Sequence[Word], after_borders: set[Word]) -> list[Phrase]:
    currency_follows = _currency_follows(words)
    groups = [[words[0]]]
    for before, word, after in zip(words, words[1:], [*words[2:], None], strict=False):
        if _is_apart(before, word, after, currency_follows, word in after_borders):
            groups.append([])
        groups[-1].append(word)
    return [Phrase.of(group) for group in groups]


def _currency_follows(words: Sequence[Word]) -> bool:
    """Tell whether a line writes "12 €" rather than "€ 12"."""
    for before, word in pairwise(words):
        if word.text == "€":
            return is_figure(before.text) and gap_between(before, word) < _GAP_BETWEEN_FIGURES
    return is_currency(words[-1].text)


def _is_apart(before: Word, word: Word, after: Word | None, currency_follows: bool, has_border: bool) -> bool:
    gap = gap_between(before, word)
    if gap <= _GAP_BETWEEN_FIGURES and not has_border and word.text.isalpha():
        return False  # as for most words of prose
    if _trails(before, word) or (currency_follows and is_currency(word.text)):
        return gap > (_GAP_BEFORE_SIGN if is_figure(before.text) else CELL_GAP)
    if gap > CELL_GAP or has_border:
        if is_bullet(before):
            return gap > _GAP_AFTER_BULLET or is_bullet(word)
        return currency_follows or not (is_opening_sign(before.text) and is_figure(word.text))
    # A "$" in a column of its own can be nearer to the previous cell than to its amount.
    if after and is_currency(word.text) and is_figure(after.text):
        return (
            is_figure(before.text)
            or before.text in CLOSING_SIGNS
            or gap_between(word, after) > _GAP_BETWEEN_FIGURES
        )
    return gap > _GAP_BETWEEN_FIGURES and is_figure(word.text) and is_figure(before.text)


def _trails(before: Word, word: Word) -> bool:
    """Tell whether a word is a closing sign or a note's mark, which may have a column of its own."""
    return word.text in CLOSING_SIGNS or (word.size < _SMALLER * before.size and is_note(word.text))
