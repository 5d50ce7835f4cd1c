"""Groups a page's words into lines, and each line into the phrases that could be a table's cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_retrieval.parsing.pdf.page import Word

# Gaps are in heights of the type. A space is about 0.25, and 0.55 in a typewriter's face.
_CELL_GAP = 0.65
_GAP_BETWEEN_FIGURES = 0.4
_LINE_TOLERANCE = 0.4  # the middles of one line's words differ by less

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"
_NOTE = r"(?: ?(?:\[\^\w+\]|\(\w\)|[*†‡]+))*"
_FIGURE = re.compile(
    rf"[-–−+±<>≤≥~(\s]*{_CURRENCY}?[-–−(\s]*(?:\.?\d[\d.,'’\s]*(?<!,)|[-–—−]+|n/?[am]|\*+)"
    rf"[)\s]*(?:%|{_CURRENCY}|[xkmb]|bn|bps|pts?)?\)?{_NOTE}",
    re.IGNORECASE,
)
_YEAR = re.compile(rf"(?:19|20)\d\d{_NOTE}")
_OPENING_SIGN = re.compile(rf"\(?{_CURRENCY}\(?|\(")
_CLOSING_SIGNS = frozenset({")", "%", ")%", "%)"})
_LEADER = re.compile(r"[.·…_]{4,}|…{2,}")
_LIST_MARKER = re.compile(
    r"[^\w\s#%$€£]|o|\(?(?:\d{1,2}(?:\.\d+)*|[a-zA-Z]|[ivx]+)[.)]|\d{1,2}(?:\.\d+)*|\[\^?.{1,3}\]"
)


@dataclass(slots=True, eq=False, kw_only=True)
class _WordPart(Word):
    """What stands before or after a dot leader that has no spaces around it."""

    whole: Word


@dataclass(slots=True, eq=False)
class Phrase:
    """Words of one line that have no more than a space between them."""

    words: list[Word]
    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_figure: bool  # a number with its signs, or a dash that stands for one

    @classmethod
    def of(cls, words: list[Word]) -> "Phrase":
        text = words[0].text
        for before, word in pairwise(words):
            is_attached = word.text in _CLOSING_SIGNS or _OPENING_SIGN.fullmatch(before.text)
            text += word.text if is_attached and _FIGURE.fullmatch(text + word.text) else f" {word.text}"
        top = min(word.top for word in words)
        bottom = max(word.bottom for word in words)
        return cls(words, text, words[0].left, top, words[-1].right, bottom, is_figure(text))

    @property
    def sources(self) -> list[Word]:
        """The words as the page has them."""
        return [word.whole if isinstance(word, _WordPart) else word for word in self.words]

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def is_amount(self) -> bool:
        """A year is a figure too, but it more often names a column than fills one."""
        return self.is_figure and not _YEAR.fullmatch(self.text)


@dataclass(slots=True, eq=False)
class Line:
    phrases: list[Phrase]
    middle: float
    height: float
    has_cells: bool  # it has several phrases, not counting the marker of a list item
    has_amounts: bool  # after its first phrase

    @classmethod
    def of(cls, phrases: list[Phrase]) -> "Line":
        word = max((word for phrase in phrases for word in phrase.words), key=lambda word: len(word.text))
        first, *others = phrases
        is_list_item = len(others) == 1 and not others[0].is_figure and _LIST_MARKER.fullmatch(first.text)
        return cls(
            phrases,
            middle=(word.top + word.bottom) / 2,
            height=max(word.bottom - word.top, 1),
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


def is_figure(text: str) -> bool:
    return _FIGURE.fullmatch(text) is not None


def lines_of(words: Iterable[Word]) -> list[Line]:
    """Return the lines from top to bottom, without their dot leaders."""
    groups: list[list[Word]] = []
    limit = float("-inf")
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        middle = (word.top + word.bottom) / 2
        if middle > limit:
            groups.append([])
        if middle > limit or len(groups[-1]) == 1:
            limit = middle + _LINE_TOLERANCE * (word.bottom - word.top)
        groups[-1].append(word)
    visible = (_without_leaders(sorted(group, key=lambda word: word.left)) for group in groups)
    return [Line.of(_phrases(group)) for group in visible if group]


def is_leader(word: Word) -> bool:
    return not word.text.strip(".·…_")


def _without_leaders(words: list[Word]) -> list[Word]:
    text = " ".join([word.text for word in words])
    if not (_LEADER.search(text) or ". . . ." in text):
        return words
    kept: list[Word] = []
    for word in words:
        if not _LEADER.search(word.text):
            kept += [] if is_leader(word) else [word]
            continue
        # A dot is about half as wide as a letter.
        unit = word.width / (len(word.text) - word.text.count(".") / 2)
        for part in re.finditer(r"\S+", _LEADER.sub(lambda dots: " " * len(dots[0]), word.text)):
            left = word.left + unit * (part.start() - word.text.count(".", 0, part.start()) / 2)
            right = min(left + unit * len(part[0]), word.right)
            kept.append(
                _WordPart(left, word.top, right, word.bottom, part[0], word.size, word.is_bold, whole=word)
            )
    return kept


def _phrases(words: Sequence[Word]) -> list[Phrase]:
    signs_follow = len(words) > 1 and re.fullmatch(_CURRENCY, words[-1].text) and is_figure(words[-2].text)
    groups = [[words[0]]]
    for index, (before, word) in enumerate(pairwise(words), 1):
        gap = (word.left - before.right) / max(word.bottom - word.top, before.bottom - before.top, 1)
        if word.text in _CLOSING_SIGNS or (signs_follow and re.fullmatch(_CURRENCY, word.text)):
            is_apart = gap > (3 if is_figure(before.text) else 1) * _CELL_GAP
        elif not signs_follow and _OPENING_SIGN.fullmatch(before.text):
            is_apart = gap > _CELL_GAP and not is_figure(word.text)
        elif _OPENING_SIGN.fullmatch(word.text) and index + 1 < len(words):
            is_apart = gap > _CELL_GAP or is_figure(before.text) or before.text in _CLOSING_SIGNS
        else:
            is_apart = gap > _CELL_GAP or (
                gap > _GAP_BETWEEN_FIGURES and is_figure(word.text) and is_figure(before.text)
            )
        if is_apart:
            groups.append([])
        groups[-1].append(word)
    return [Phrase.of(group) for group in groups]
