"""Marks struck text. In a PDF it is only a line that is drawn through words."""

from bisect import bisect_left
from collections.abc import Sequence

from citewell_retrieval.parsing.pdf.page import Rect, Word, bounds

# These are in font sizes.
_LOWEST = 0.15  # above the baseline
_HIGHEST = 0.5
_OVERHANG = 0.5  # a chart's gridline or a table's border goes on further beyond the words


def mark_struck(words: Sequence[Word], rules: Sequence[Rect]) -> None:
    lines = sorted((rule for rule in rules if rule.width > rule.height), key=lambda rule: rule.center_y)
    heights = [line.center_y for line in lines]
    crossed: dict[Rect, list[Word]] = {}
    for word in words if lines else ():
        baseline = word.baseline
        index = bisect_left(heights, baseline - _HIGHEST * word.size)
        while index < len(lines) and heights[index] < baseline - _LOWEST * word.size:
            if lines[index].left < word.center_x < lines[index].right:
                crossed.setdefault(lines[index], []).append(word)
            index += 1
    for word in {word for line, under in crossed.items() if _spans_just(line, under) for word in under}:
        word.text = f"~~{word.text}~~"


def _spans_just(line: Rect, words: Sequence[Word]) -> bool:
    area = bounds(words)
    return max(abs(area.left - line.left), abs(area.right - line.right)) < _OVERHANG * words[0].size
