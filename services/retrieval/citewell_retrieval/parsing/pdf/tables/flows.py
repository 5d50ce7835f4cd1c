"""Divides a page that is set in columns of prose, so that a table is not read across into its neighbor."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from citewell_retrieval.parsing.pdf.page import Word
from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase, phrased_lines

_PROSE_LINES = 4  # full lines, one under the other
_PROSE_WORDS = 4  # in each
_WIDTH_SHARES = (0.25, 0.52)  # of the page's text, for three or two columns
_BLANK_LINE = 2  # between the middles of lines, in heights of the type
_SHORTEST_COLUMN = 8  # in heights of the type
_SHORT_LINE = 8
_SECOND_COLUMN = (0.45, 0.65)  # where it starts, as a share of the page's width


def drawn_columns(words: Sequence[Word], page_width: float) -> list[list[Line]]:
    """Return the lines of a page, or of each half if the halves are columns of text.

    A table is drawn row by row, but a page's second column only after all of the first.
    """
    leaps = {
        index: (last.top - first.top) / max(first.height, 1)
        for index, (last, first) in enumerate(pairwise(words), 1)
        if last.left < first.left and _SECOND_COLUMN[0] < first.left / page_width < _SECOND_COLUMN[1]
    }
    index = max(leaps, key=leaps.__getitem__, default=0)
    if index and leaps[index] > _SHORTEST_COLUMN:
        halves = [phrased_lines(words[:index]), phrased_lines(words[index:])]
        if all(map(_is_mostly_text, halves)):
            return halves
    return [phrased_lines(words)]


def _is_mostly_text(lines: Sequence[Line]) -> bool:
    """The few tables that are drawn column by column have figures or short cells."""
    of_text = sum(
        not line.has_cells
        and not line.phrases[0].is_figure
        and line.right - line.left > _SHORT_LINE * line.height
        for line in lines
    )
    return 2 * of_text > len(lines)


def flows_of(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Yield runs of lines that are each read from top to bottom."""
    done = 0
    for index, gutter in _gutters(lines):
        if index < done:
            continue
        start = end = index
        while start > done and _stays_divided(lines[start - 1], lines[start], gutter):
            start -= 1
        while end + 1 < len(lines) and _stays_divided(lines[end + 1], lines[end], gutter):
            end += 1
        left, right = _sides(lines[start : end + 1], gutter)
        if len(left) > 1 and len(right) > 1:
            yield lines[done:start]
            yield from flows_of(left)
            yield from flows_of(right)
            done = end + 1
    yield lines[done:]


def _sides(lines: Sequence[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    left = [[phrase for phrase in line.phrases if phrase.left < gutter] for line in lines]
    right = [[phrase for phrase in line.phrases if phrase.left >= gutter] for line in lines]
    return [Line.of(each) for each in left if each], [Line.of(each) for each in right if each]


def _stays_divided(line: Line, neighbor: Line, gutter: float) -> bool:
    """The columns end at text across the gutter, or at a blank line before a row as wide as the page."""
    is_wide_row = line.left < gutter < line.right and len(line.phrases) > 2
    if is_wide_row and line.distance_to(neighbor) > _BLANK_LINE:
        return False
    return not any(phrase.left < gutter < phrase.right for phrase in line.phrases)


def _gutters(lines: Sequence[Line]) -> Iterator[tuple[int, float]]:
    """Yield a line's index and the gutter beside it, wherever prose fills one of the page's columns."""
    if not any(line.has_cells for line in lines):
        return
    left = min(line.left for line in lines)
    width = max(line.right for line in lines) - left
    for index, prose in _prose(lines, width):
        start = min(phrase.left for phrase in prose)
        end = max(phrase.right for phrase in prose)
        height = lines[index].height
        # The columns of a page are equally wide, unlike a table's terms and their descriptions.
        if start - left > 0.9 * (end - start):
            yield index, start - height / 2
        elif start - left < 2 * height:
            near = lines[index - len(prose) + 1 : index + 2]
            beside = [phrase for line in near for phrase in line.phrases if phrase.left > end]
            # A long label is prose too, but nothing stands beside it except its row's figures.
            if not all(phrase.is_figure for phrase in beside):
                yield index, min(end + 3 * height, min(phrase.left for phrase in beside) - height / 2)


def _prose(lines: Sequence[Line], page_width: float) -> Iterator[tuple[int, list[Phrase]]]:
    """Yield stacks of equally wide phrases that read on, each with its last line's index."""
    narrowest, widest = (share * page_width for share in _WIDTH_SHARES)
    stacks: list[list[Phrase]] = []
    for index, line in enumerate(lines):
        stacks = [stack for stack in stacks if line.middle - stack[-1].center_y < _BLANK_LINE * line.height]
        for phrase in line.phrases:
            if len(phrase.words) < _PROSE_WORDS or not narrowest < phrase.width < widest:
                continue
            stack = next((each for each in stacks if _is_as_wide(phrase, each[-1])), [])
            if not stack:
                stacks.append(stack)
            stack.append(phrase)
            last = stack[-_PROSE_LINES:]
            if (
                len(last) == _PROSE_LINES
                and sum(not each.text[0].isupper() for each in last) >= _PROSE_LINES - 1
            ):
                yield index, stack


def _is_as_wide(phrase: Phrase, above: Phrase) -> bool:
    """Allow for an indent on the left, and for a ragged edge on the right."""
    return (
        abs(phrase.left - above.left) < above.width / 10 and abs(phrase.right - above.right) < above.width / 5
    )
