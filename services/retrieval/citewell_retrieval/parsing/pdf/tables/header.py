"""Decides where the header ends in a table that has no grid."""

from collections.abc import Sequence
from itertools import pairwise

from citewell_retrieval.parsing.pdf.tables.captions import is_unit
from citewell_retrieval.parsing.pdf.tables.lines import Line
from citewell_retrieval.parsing.pdf.tables.rows import TIGHTER
from citewell_retrieval.parsing.pdf.tables.rules import Ruling

MAX_HEADER_LINES = 12
_LONGEST_NAME = 7  # words on one line
_FULL_RULE = 0.8  # of the table's width


def header_length(lines: Sequence[Line], ruling: Ruling) -> tuple[int, bool]:
    """Return how many lines the header has, and whether anything but their position says so."""
    first_amounts = next((index for index, line in enumerate(lines) if line.has_amounts), len(lines))
    if first_amounts == 0:
        return (1, True) if _figures_are_names(lines) else (0, False)
    length = _length_until_set_off(lines, first_amounts, ruling)
    if not length and first_amounts <= MAX_HEADER_LINES and _are_mostly_amounts(lines[first_amounts:]):
        length = first_amounts
    if not length:
        first = next(index for index, line in enumerate(lines) if line.has_cells)
        is_form = lines[first].phrases[0].text.endswith(":")
        return (0 if is_form else first + 1), False

    while length and (_is_label(lines, length - 1, ruling) or _is_cell_text(lines, length - 1, ruling)):
        length -= 1
    return length, length > 0


def _is_label(lines: Sequence[Line], index: int, ruling: Ruling) -> bool:
    """Tell whether a line before the first values is a row, as "Assets" is, and no part of the header."""
    line = lines[index]
    if line.has_cells:
        return False
    left = min(each.left for each in lines)
    values_start = min(each.phrases[1].left for each in lines if each.has_cells)
    if line.right < values_start or line.left < left + (values_start - left) / 3:
        return True
    is_under_names = any(each.has_cells for each in lines[:index])
    return (
        is_under_names
        and not is_unit(line.text)
        and ruling.spans(lines[index - 1].middle, line.middle, left + 1, line.right)
    )


def _is_cell_text(lines: Sequence[Line], index: int, ruling: Ruling) -> bool:
    """Tell whether a line starts a tall cell of the first row, or ends one from the previous page."""
    line, *below = lines[index:]
    texts = [phrase for row in below if row.has_amounts for phrase in row.phrases[1:] if not phrase.is_figure]
    is_set_like_cells = all(
        not phrase.is_figure and any(map(phrase.is_aligned_with, texts)) for phrase in line.phrases
    )
    if not is_set_like_cells:
        return False
    names = [each for each in lines[:index] if each.has_cells]
    if not names:
        return not line.has_cells and not below[0].is_bold
    last = names[-1]
    gaps = [upper.distance_to(lower) for upper, lower in pairwise(lines[lines.index(last) : index + 2])]
    return (
        (last.is_bold and not line.is_bold)
        or ruling.spans(last.middle, line.middle, last.left + 1, last.right - 1)
        or gaps[-1] < TIGHTER * max(gaps)
    )


def _are_mostly_amounts(lines: Sequence[Line]) -> bool:
    return 2 * sum(line.has_amounts for line in lines) >= sum(line.has_cells for line in lines) > 0


def _figures_are_names(lines: Sequence[Line]) -> bool:
    """Rates and sizes can name columns. Such a line has no label, or is the only one in bold."""
    first, *others = lines
    if len(others) < 2:
        return False
    has_no_label = all(line.phrases[0].right < first.left for line in others)
    return has_no_label or (first.is_bold and not any(line.is_bold for line in others[:-1]))


def _length_until_set_off(lines: Sequence[Line], limit: int, ruling: Ruling) -> int:
    """Find the first row that follows a name for each column, after a rule or the end of bold type."""
    left = min(line.left for line in lines)
    width = max(line.right for line in lines) - left
    names_needed = max(max(len(line.phrases) for line in lines) - 1, 2)
    has_names = False
    for length, (above, below) in enumerate(pairwise(lines[: min(limit, MAX_HEADER_LINES) + 1]), 1):
        has_names |= len(above.phrases) >= names_needed
        ruled = sum(rule.end - rule.start for rule in ruling.under(above.middle, below.middle))
        is_set_off = ruled > _FULL_RULE * width or (above.is_bold and not below.is_bold)
        has_label = below.has_cells and below.left < left + below.height
        has_sentence = any(
            len(each.words) > _LONGEST_NAME and not is_unit(each.text) for each in below.phrases[1:]
        )
        if has_names and is_set_off and (has_label or has_sentence):
            return length
    return 0
