"""Cuts a column's lines into paragraphs and list items."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from citewell_retrieval.parsing.blocks import Box
from citewell_retrieval.parsing.pdf.hyphens import join_lines
from citewell_retrieval.parsing.pdf.lines import Line, phrases_of, text_of_lines
from citewell_retrieval.parsing.pdf.page import Page, Rect, Word

BULLET = re.compile(r"[•●▪■◦○‣⁃➢➤►❖❑◆\ue000-\uf8ff]\s*|[·∙*o–-]\s+")
NUMBERING = re.compile(r"(?:\d{1,3}(?:\.\d{1,3})+\.?|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5})[.)])\s+")
_TICK_OR_NOTE = re.compile(r"\[[x ]\]|\[\^")
_SENTENCE_END = re.compile(r"[.!?:。！？؟][\"”’)]?(?:\[\^\w+\])*$")
_CLAUSE_END = re.compile(r"(?:[;,]|\band|\bor)$")
_CODE = re.compile(r"[={}<>#\\]|\w[(_]\w|\(\)| --?\w|^\$ ")

# These are in font sizes.
_USUAL_GAP = 0.15  # between the lines of a paragraph
_WIDEST_GAP = 1.5  # at double spacing
_SAME_SIZE = 0.08
_SIMILAR_SIZE = 0.25
_MONOSPACED_WIDTH = 0.6
_DEEPEST_INDENT = 8
_PARAGRAPH_SPACING = 0.3  # on top of the gap between lines

_FULL_LINE = 0.75  # of the column's width


@dataclass(slots=True, eq=False)
class Prose:
    """A paragraph with its look. Whether it is a heading or a running header shows in the whole document."""

    text: str
    page: int
    boxes: tuple[Box, ...]
    size: float
    indent: float  # from the edge of its column, in points
    is_bold: bool
    is_italic: bool
    has_tab: bool  # a wide gap after its first word or two, as a row of a table has
    is_scan: bool
    is_aside: bool = False
    is_code: bool = False


class _Line:
    """A line with what is needed to tell whether it goes on in the next, measured in reading direction."""

    def __init__(self, line: Line, right_to_left: bool) -> None:
        self.line = line
        self.text = line.text
        words = line.words[::-1] if right_to_left else line.words
        self.ends_sentence = bool(_SENTENCE_END.search(self.text[-12:]))
        self.is_item = bool(BULLET.match(self.text) or NUMBERING.match(self.text))
        self.start = -line.right if right_to_left else line.left
        self.end = self.start + line.width
        self.first_word_width = words[0].width if words[0].text.isascii() or len(words) > 2 else words[0].size
        self.has_hanging_start = len(words) > 1 and _gap(words[0], words[1]) > 0.5 * words[1].size
        typical = words[len(words) // 2]
        self.size = max(typical.size, words[-1].size) if len(words) < 3 else typical.size
        self.is_bold = typical.is_bold and all(word.is_bold for word in words if word.text[0].isalpha())
        self.is_italic = typical.is_italic and all(word.is_italic for word in words if word.text[0].isalpha())


def _gap(one: Word, other: Word) -> float:
    return max(one.left, other.left) - min(one.right, other.right)


def paragraphs_of(lines: Sequence[Line], page: Page, right_to_left: bool, column: Rect) -> Iterator[Prose]:
    prose: list[Line] = []
    for is_monospaced, group in groupby(lines, _is_monospaced):
        run = list(group)
        if is_monospaced and _is_code(run):
            yield from _wrapped_paragraphs(prose, page, right_to_left, column)
            yield _listing(run, page, column)
            prose = []
        else:
            prose += run
    yield from _wrapped_paragraphs(prose, page, right_to_left, column)


def _is_monospaced(line: Line) -> bool:
    return all(word.is_monospaced for word in line.words)


def _is_code(lines: Sequence[Line]) -> bool:
    """Tell a program's code from a letter that was written on a typewriter."""
    return len(lines) > 1 and sum(bool(_CODE.search(line.text)) for line in lines) > len(lines) / 3


def _listing(lines: Sequence[Line], page: Page, column: Rect) -> Prose:
    listing = _prose([_Line(line, right_to_left=False) for line in lines], page, column.left)
    left = min(line.left for line in lines)
    indents = (round((line.left - left) / (_MONOSPACED_WIDTH * listing.size)) for line in lines)
    listing.text = "\n".join(" " * indent + line.text for indent, line in zip(indents, lines, strict=True))
    listing.is_code = True
    return listing


def _wrapped_paragraphs(
    lines: Sequence[Line], page: Page, right_to_left: bool, column: Rect
) -> Iterator[Prose]:
    if not lines:
        return
    measured = [_Line(line, right_to_left) for line in lines]
    start = -column.right if right_to_left else column.left
    end = _margin(measured, start + column.width)
    line_gap = _line_gap(measured, end)
    paragraph = [measured[0]]
    for line in measured[1:]:
        if _is_set_apart(paragraph[-1], line, line_gap, page.is_scan) or _starts_anew(
            paragraph, line, start, end
        ):
            yield _prose(paragraph, page, start)
            paragraph = []
        paragraph.append(line)
    yield _prose(paragraph, page, start)


def goes_on_in(before: Prose, after: Prose) -> bool:
    """Tell whether the last paragraph of a column goes on at the top of the next."""
    is_open = len(before.boxes) > 1 and not _SENTENCE_END.search(before.text)
    if before.is_code or after.is_code:
        return False
    return is_open and after.text[0].islower() and abs(before.size - after.size) < 0.1 * after.size


def extend(paragraph: Prose, rest: Prose) -> None:
    paragraph.text = join_lines([paragraph.text, rest.text])
    paragraph.boxes += rest.boxes


def _margin(lines: Sequence[_Line], column_end: float) -> float:
    """Return where the lines wrap. A footer, a table or a long address may reach further than they do."""
    wrapped = sorted(
        above.end
        for above, below in pairwise(lines)
        if below.text[0].islower() and len(above.line.words) > 3 and not below.is_item
    )
    return wrapped[len(wrapped) * 9 // 10] if len(wrapped) > 2 else column_end


def _line_gap(lines: Sequence[_Line], end: float) -> float:
    """Return the usual gap between the lines of a paragraph, in font sizes."""
    gaps = sorted(
        (below.line.top - above.line.bottom) / below.size
        for above, below in pairwise(lines)
        if not _has_room_for(above, below, end) and not above.ends_sentence
    )
    gaps = [gap for gap in gaps if gap < _WIDEST_GAP]
    return max(gaps[len(gaps) // 2], 0) if gaps else _USUAL_GAP


def _has_room_for(above: _Line, below: _Line, end: float) -> bool:
    """Tell whether the next word would have fitted, so that the line was ended on purpose."""
    return above.end + below.first_word_width + above.size < end


def _is_set_apart(above: _Line, below: _Line, line_gap: float, is_scan: bool) -> bool:
    size = min(above.size, below.size)
    gap = (below.line.top - above.line.bottom) / size
    is_mid_sentence = below.text[0].islower() and not above.ends_sentence
    spacing = 3 * _PARAGRAPH_SPACING if is_mid_sentence else _PARAGRAPH_SPACING
    tolerance = _SIMILAR_SIZE if is_mid_sentence or is_scan else _SAME_SIZE
    return gap > line_gap + spacing or abs(above.size - below.size) > tolerance * size


def _starts_anew(paragraph: Sequence[_Line], line: _Line, start: float, end: float) -> bool:
    """Tell whether a line starts a paragraph, although no space sets it apart."""
    above = paragraph[-1]
    has_room = _has_room_for(above, line, end)
    if _TICK_OR_NOTE.match(line.text) or (line.is_item and (has_room or _starts_item(paragraph, line))):
        return True
    if line.text[0].islower() and not above.ends_sentence:
        return False
    if above.start > line.end + _DEEPEST_INDENT * line.size:  # as a header or a date at the right margin does
        return True
    if above.ends_sentence:
        hangs_under_marker = len(paragraph) == 1 and above.is_item
        is_indented = line.start > above.start + line.size and not hangs_under_marker
        return has_room or is_indented or (line.is_bold and not above.is_bold)
    if above.is_bold:
        is_unit = line.text[0] == "(" and line.text[-1] == ")"
        if is_unit or line.is_bold:  # a title may have several lines
            return is_unit or _has_tab(above) or _has_tab(line)
    is_short = above.end - start < _FULL_LINE * (end - start)
    return (has_room and (is_short or above.is_bold != line.is_bold)) or (_has_tab(above) and _has_tab(line))


def _starts_item(paragraph: Sequence[_Line], line: _Line) -> bool:
    """Tell a list's marker from a number or a dash that a sentence happens to wrap at."""
    first = paragraph[0]
    above = paragraph[-1]
    is_bullet = not line.text[0].isalnum() and line.text[0] not in "(-–"
    if is_bullet or line.has_hanging_start or above.ends_sentence:
        return True
    is_under_marker = line.start < first.start + line.size / 2
    is_outdented = above is first or above.start > line.start + line.size / 2
    return first.is_item and (bool(_CLAUSE_END.search(above.text)) or (is_under_marker and is_outdented))


def _has_tab(line: _Line) -> bool:
    """Tell whether a line has a wide gap, other than after the number that it starts with."""
    phrases = phrases_of(line.line)
    gaps = [after.left - before.right for before, after in pairwise(phrases)]
    is_numbered = len(phrases[0].words) <= 2 and phrases[0].width < 6 * line.size
    return any(gap > (8 if is_numbered and not index else 2) * line.size for index, gap in enumerate(gaps))


def _prose(lines: Sequence[_Line], page: Page, start: float) -> Prose:
    return Prose(
        text=lines[0].text if len(lines) == 1 else text_of_lines([each.line for each in lines]),
        page=page.number,
        boxes=tuple(page.box_of(each.line) for each in lines),
        size=lines[len(lines) // 2].size,
        indent=lines[0].start - start,
        is_bold=all(line.is_bold for line in lines),
        is_italic=all(line.is_italic for line in lines),
        has_tab=_has_tab(lines[0]),
        is_scan=page.is_scan,
    )
