"""A text as a list of words, apart from its markup, spacing, letter case and the format of its numbers."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import regex

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.prefixes import RULE

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # each of their characters counts as a word
_WORD = regex.compile(rf"[{_UNSPACED}\p{{So}}]|\d+(?:[.,]\d+)*|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_MAX_DIGITS = 12  # a float has few more


def words_in(text: str) -> list[str]:
    return [_normalized(word) for word in _WORD.findall(text)]


@lru_cache(maxsize=2**16)
def _normalized(word: str) -> str:
    """Give 0.12 and 12.0%, or 1234.5 and 1,234.50, the same form."""
    word = unicodedata.normalize("NFKC", word).casefold()
    if not word[0].isdecimal():
        return word
    word = word.rstrip("0") if "." in word else word
    return word.replace(".", "").replace(",", "").lstrip("0") or "0"


def may_display(shown: str, stored: str) -> bool:
    """Say whether one word's form is another's, or that number rounded."""
    if not (shown.isdecimal() and stored.isdecimal()):
        return shown == stored
    digits = min(len(shown), _MAX_DIGITS)
    return abs(float(f"0.{shown}") - float(f"0.{stored}")) <= 0.5 * 0.1**digits


class Words:
    """The lists have an item for each word."""

    def __init__(self, text: str, passages: Sequence[Passage]) -> None:
        self.text = text
        self.forms: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.lines: list[int] = []
        self.pages: list[int] = []  # 0 in a format that has none
        self.sections: list[tuple[str, ...]] = []  # the headings above it
        passage_starts = [passage.start for passage in passages]
        pages = [passage.page for passage in passages] or [0]
        sections = [tuple(passage.headings) for passage in passages] or [()]
        line = 0
        end = 0
        for word in _WORD.finditer(text):
            line += text.count("\n", end, word.start())
            end = word.end()
            self.forms.append(_normalized(word[0]))
            self.starts.append(word.start())
            self.ends.append(end)
            self.lines.append(line)
            position = max(bisect_right(passage_starts, word.start()) - 1, 0)
            self.pages.append(pages[position])
            self.sections.append(sections[position])

    def __len__(self) -> int:
        return len(self.forms)

    def between(self, start: int, end: int) -> range:
        """Return the words that begin in a stretch of the text."""
        return range(bisect_left(self.starts, start), bisect_left(self.starts, end))

    def by_line(self, words: range) -> list[range]:
        lines = (list(line) for _, line in groupby(words, self.lines.__getitem__))
        return [range(line[0], line[-1] + 1) for line in lines]

    def on_page(self, words: range, page: int) -> range:
        start = bisect_left(self.pages, page, words.start, words.stop)
        return range(start, bisect_right(self.pages, page, start, words.stop))

    def joined(self, words: range) -> str:
        return "".join(self.forms[words.start : words.stop])

    def are_on_one_line(self, first: int, second: int) -> bool:
        return first >= 0 and second < len(self) and self.lines[first] == self.lines[second]

    def fill_line(self, words: range) -> bool:
        """Say whether some words of one line are all that it has."""
        return not (
            self.are_on_one_line(words.start - 1, words.start) or self.are_on_one_line(words[-1], words.stop)
        )

    def stretch(self, first: int, last: int) -> tuple[int, int]:
        """Return where some words start and end in the text, with the punctuation and markup around them."""
        return self._start_of(first), self._end_of(last)

    def _start_of(self, word: int) -> int:
        start = self.starts[word]
        if not self.are_on_one_line(word - 1, word):
            return self.text.rfind("\n", 0, start) + 1
        space = self.text.rfind(" ", self.ends[word - 1], start)
        return space + 1 if space >= 0 else start

    def _end_of(self, word: int) -> int:
        end = self.ends[word]
        if self.are_on_one_line(word, word + 1):
            return end + len(self.text[end : self._start_of(word + 1)].rstrip())
        line_end = self.text.find("\n", end)
        if line_end < 0:
            return len(self.text)
        rule = RULE.match(self.text, line_end + 1)
        return rule.end() if rule else line_end
