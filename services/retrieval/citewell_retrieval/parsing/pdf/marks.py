"""Joins raised and lowered characters to their words, as footnote marks, exponents and indexes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from citewell_retrieval.parsing.inline import is_plain_index
from citewell_retrieval.parsing.pdf.bidi import has_right_to_left
from citewell_retrieval.parsing.pdf.page import Word

_MARK = re.compile(r"[-−–+]?\d{1,3}[,)+-]?(?:[,–-]\d{1,3})*|(?:\(\w{1,2}\),?)+|[a-z]{1,2}|[*†‡§®™©+]+|TM|SM")
_SUFFIX = re.compile(r"st|nd|rd|th|er|re|[*†‡§®™©+]+|TM|SM")
_UNIT = re.compile(r"(?:^|[\d/(])(?:[kcdm]?m|ft|yd|mi|s)$")
_BASE_OF_POWER = re.compile(r"(?:^|[(×x·*=])(?:10|2|[a-zA-Z])$")
_SUPERSCRIPT_AFTER_NUMBER = re.compile(r"(?<=\d)[⁻]?[⁰¹²³⁴-⁹]+")
_TICK_BOXES = str.maketrans({"☐": " [ ] ", "☑": " [x] ", "☒": " [x] ", "🗹": " [x] ", "🗷": " [x] "})

# These are in font sizes.
_LEAST_RISE = 0.15
_GREATEST_RISE = 0.7
_LEAST_DROP = 0.1
_GREATEST_DROP = 0.4
_TOUCHING = 0.12
_ONE_SPACE = 0.45
_SMALLER = 0.9


class _Neighbours:
    """Finds the words at about one height, without looking at all of them."""

    def __init__(self, words: Iterable[Word]) -> None:
        self._by_height: dict[int, list[Word]] = defaultdict(list)
        self._found: dict[tuple[float, float], list[Word]] = {}
        for word in words:
            self._by_height[int(word.bottom)].append(word)

    def off_line(self, word: Word) -> list[Word]:
        """Return the words whose baselines are a little above or below this word's."""
        key = (word.bottom, word.size)  # the same for most words of a line
        if key not in self._found:
            heights = range(int(word.bottom - word.size / 2) - 1, int(word.bottom + word.size * 1.5) + 1)
            near = (other for height in heights for other in self._by_height.get(height, ()))
            self._found[key] = [other for other in near if other.bottom != word.bottom]
        return self._found[key]


def with_marks_joined(words: list[Word]) -> list[Word]:
    neighbours = _Neighbours(words)
    joined: dict[Word, Word] = {}  # to the word that it is now a part of
    attached: list[tuple[Word, Word]] = []
    notes: set[str] = set()  # the marks that the page's footnotes start with
    for mark in [word for word in words if len(word.text) < 12 and _MARK.fullmatch(word.text)]:
        if not neighbours.off_line(mark):
            continue
        reach = 3 * mark.size
        near = [
            other
            for other in neighbours.off_line(mark)
            if other.left < mark.right + reach and other.right > mark.left - reach
        ]
        if base := next((other for other in near if _is_mark_of(other, mark)), None):
            attached.append((base, mark))
        elif any(_starts_note(mark, other) for other in near):
            notes.add(mark.text.strip("()"))
            mark.text = _footnote_mark(mark.text)
    for base, mark in sorted(attached, key=lambda pair: pair[1].left):
        word = joined.get(base, base)
        is_raised = mark.baseline < base.baseline
        _append(
            word, mark, _raised(word.text, mark.text, notes) if is_raised else _lowered(word.text, mark.text)
        )
        joined[mark] = word
        for rest in sorted(neighbours.off_line(mark), key=attrgetter("left")):
            if rest is not word and rest not in joined and _goes_on_after(mark, word, rest):
                _append(word, rest, rest.text)
                joined[rest] = word
                break
    for word in words:
        if not word.text.isascii():
            word.text = _with_plain_signs(word.text, notes)
    return [word for word in words if word not in joined] if joined else words


def _is_mark_of(base: Word, mark: Word) -> bool:
    gap = (base.left - mark.right if has_right_to_left(base.text) else mark.left - base.right) / base.size
    rise = (base.baseline - mark.baseline) / base.size
    if mark.size > base.size or gap < -2 * _TOUCHING:
        return False
    is_smaller = mark.size < _SMALLER * base.size
    if _LEAST_RISE < rise < _GREATEST_RISE:
        return gap < (_ONE_SPACE if is_smaller else _TOUCHING)
    return is_smaller and _LEAST_DROP < -rise < _GREATEST_DROP and gap < _TOUCHING


def _starts_note(mark: Word, first: Word) -> bool:
    rise = (first.baseline - mark.baseline) / first.size
    is_before = mark.right - _TOUCHING * first.size < first.left < mark.right + first.size
    return is_before and mark.size < _SMALLER * first.size and _LEAST_RISE < rise < _GREATEST_RISE


def _goes_on_after(mark: Word, word: Word, rest: Word) -> bool:
    """Tell whether a word goes on after its mark, as H₂O does, or a comma follows."""
    tolerance = _TOUCHING * word.size
    return abs(rest.left - mark.right) < tolerance and abs(rest.baseline - word.baseline) < tolerance


def _lowered(base: str, index: str) -> str:
    return index if is_plain_index(base, index) else f"_{index}"


def _append(word: Word, part: Word, text: str) -> None:
    word.text += text
    word.left = min(word.left, part.left)
    word.right = max(word.right, part.right)


def _raised(base: str, mark: str, notes: set[str]) -> str:
    """Write what is raised after `base`. A number that may be either is a mark if the page has that note."""
    if _SUFFIX.fullmatch(mark):
        return mark
    is_signed = mark[0] in "-−–+"
    is_power = _BASE_OF_POWER.search(base) and mark.isalnum() and mark not in notes
    if is_signed or is_power or (mark in ("2", "3") and _UNIT.search(base)):
        return "^" + mark.replace("−", "-").replace("–", "-")
    return _footnote_mark(mark)


def _footnote_mark(mark: str) -> str:
    return "".join(f"[^{each}]" for each in re.findall(r"[^(),]+", mark))


def _with_plain_signs(text: str, notes: set[str]) -> str:
    """Write tick boxes as elsewhere, and keep a superscript character from being read as one more digit."""

    def written(mark: re.Match[str]) -> str:
        return _raised(text[: mark.start()], unicodedata.normalize("NFKC", mark[0]), notes)

    return _SUPERSCRIPT_AFTER_NUMBER.sub(written, text).translate(_TICK_BOXES).strip()
