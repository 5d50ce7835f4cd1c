"""Finds the reading order of a page whose text stands in columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from citewell_retrieval.parsing.pdf.lines import Line, lines_of, phrases_of
from citewell_retrieval.parsing.pdf.page import Word, bounds

_FEWEST_LINES = 2
_NARROWEST_COLUMN = 7  # in font sizes
_NARROWEST_GUTTER = 0.6
_MOST_GUTTERS_TRIED = 8
_BULLET = re.compile(r"[•●▪■◦➢❖–*-]")


@dataclass(frozen=True)
class _Split:
    """A run of lines that a gutter divides."""

    start: int
    end: int
    left: list[Line]
    right: list[Line]


def columns_of(words: Sequence[Word], right_to_left: bool) -> Iterator[list[Line]]:
    """Return the lines of each column in reading order. What spans the columns is a column of its own."""
    drawn = {word: index for index, word in enumerate(words)}
    pending = [lines_of(words)]
    while pending:
        lines = pending.pop()
        splits = (
            each for each in _splits(lines, right_to_left) if _are_columns(each.left, each.right, drawn)
        )
        split = max(splits, key=lambda each: each.end - each.start, default=None)
        if split:
            sides = [split.right, split.left] if right_to_left else [split.left, split.right]
            pending += reversed([lines[: split.start], *sides, lines[split.end :]])
        elif lines:
            yield lines


def _splits(lines: list[Line], right_to_left: bool) -> Iterator[_Split]:
    phrases = [phrases_of(line, _NARROWEST_GUTTER) for line in lines]
    for x in _gutters([phrase for line in phrases for phrase in line], right_to_left):
        is_crossed = [any(phrase.left < x < phrase.right for phrase in line) for line in phrases]
        for crossed, run in groupby(range(len(lines)), is_crossed.__getitem__):
            indexes = list(run)
            if not crossed and len(indexes) >= _FEWEST_LINES:
                start, end = _without_strays(lines, indexes[0], indexes[-1] + 1, x)
                words = [word for line in lines[start:end] for word in line.words]
                left = lines_of(word for word in words if word.left < x)
                right = lines_of(word for word in words if word.left >= x)
                yield _Split(start, end, left, right)


def _gutters(phrases: Sequence[Line], right_to_left: bool) -> list[float]:
    """Return the places just before those where several lines start, other than the margin."""
    if not phrases:
        return []
    area = bounds(phrases)
    starts = Counter(round((phrase.right if right_to_left else phrase.left) / 3) * 3 for phrase in phrases)
    margin = _NARROWEST_COLUMN * min(phrase.words[0].size for phrase in phrases)
    inner = [
        x + 4 if right_to_left else x - 4
        for x, count in starts.most_common()
        if count >= _FEWEST_LINES and area.left + margin < x < area.right - margin
    ]
    return [float(x) for x in inner[:_MOST_GUTTERS_TRIED]]


def _without_strays(lines: list[Line], start: int, end: int, x: float) -> tuple[int, int]:
    """Leave out lines that stand apart above or below the columns, as a title or a page's footer does."""

    def is_stray(line: Line, gap: float) -> bool:
        is_on_one_side = line.right < x or line.left > x
        return gap > line.words[0].size * (1 if is_on_one_side else 2.5)

    for index in range(min(start + 2, end - _FEWEST_LINES), start, -1):
        if is_stray(lines[index - 1], lines[index].top - lines[index - 1].bottom):
            start = index
            break
    for index in range(max(end - 2, start + _FEWEST_LINES), end):
        if is_stray(lines[index], lines[index].top - lines[index - 1].bottom):
            return start, index
    return start, end


def _are_columns(left: list[Line], right: list[Line], drawn: dict[Word, int]) -> bool:
    """Tell columns from labels and their values, which are read across."""
    if min(len(left), len(right)) < _FEWEST_LINES:
        return False
    if left[0].top > right[-1].bottom or right[0].top > left[-1].bottom:
        return False
    flowing = [_flows(left), _flows(right)]
    if all(flowing):
        return True
    # A value stands on its label's baseline. A sidebar or a list keeps its own line spacing.
    shorter, longer = sorted((left, right), key=len)
    baselines = {round(line.words[0].baseline) + offset for line in longer for offset in (-1, 0, 1)}
    aligned = sum(round(line.words[0].baseline) in baselines for line in shorter)
    if len(shorter) <= _FEWEST_LINES:
        return False
    if _are_drawn_in_turn(left, right, drawn):
        return aligned < len(shorter) * 0.9
    return any(flowing) and aligned < len(shorter) * 0.6


def _are_drawn_in_turn(left: list[Line], right: list[Line], drawn: dict[Word, int]) -> bool:
    """Tell whether the file finishes one side before it starts the other, as it does with real columns."""
    sides = sorted((drawn[line.words[0]], lines is left) for lines in (left, right) for line in lines)
    return sum(one[1] != other[1] for one, other in pairwise(sides)) <= 2


def _flows(lines: list[Line]) -> bool:
    """Tell whether lines are running text, or a list with bullets."""
    size = median(line.words[0].size for line in lines)
    widths = sorted(max(phrase.width for phrase in phrases_of(line)) for line in lines)
    if widths[len(widths) // 2] < _NARROWEST_COLUMN * size:
        return False
    if sum(line.words[-1].text.endswith(":") for line in lines) > len(lines) / 3:
        return False
    bullets = sum(bool(_BULLET.match(line.words[0].text)) for line in lines)
    wrapped = sum(_wraps(above, below, widths[-1]) for above, below in pairwise(lines))
    return bullets + wrapped >= len(lines) / 3


def _wraps(above: Line, below: Line, width: float) -> bool:
    first: Word = below.words[0]
    is_full = above.width > 0.7 * width and below.top - above.bottom < 1.5 * first.size
    # In a script with no capitals, any letter may go on with a sentence.
    goes_on = first.text[0].isalpha() and not first.text[0].isupper()
    return is_full and (goes_on or len(above.words) > 6)
