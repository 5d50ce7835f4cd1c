"""Tells headings from body text by their look, and gives them levels that hold throughout a document."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from citewell_retrieval.parsing.pdf.layout import Part
from citewell_retrieval.parsing.pdf.paragraphs import BULLET, Prose

Bookmarks = dict[tuple[int, str], int]  # the level of each, by its page and its `bookmark_key`

_LARGER = 1.12
_LARGER_IN_SCAN = 1.25
_MOST_LINES = 3
_MOST_WORDS = 25
_MOST_WORDS_AT_BODY_SIZE = 16
_RUNNING_TEXT = 100  # characters
_FULL_PAGE = 500  # characters, enough to tell a page's own body size
_LAST = 9  # the depth of a heading that has no bookmark or no number

_DIVISION = re.compile(
    r"(?:part|chapter|title|annex|appendix|schedule|exhibit) +[\dIVXA-Z]+\b", re.IGNORECASE
)
_SECTION = re.compile(r"(?:item|article|section|note|§) *[\dIVX]+[A-Z]?\b[.:]?", re.IGNORECASE)
_DECIMAL = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)[.)]? +(?=[^\W\d])")
_NOT_A_HEADING = re.compile(r"\(.*\)$|\[[x ^]|.*\[[x ]\]|.*[,;]$|/s/")
_LABEL_AND_VALUE = re.compile(r": +\S*\d")
_LETTERS = re.compile(r"[^\W\d_]")


class _Rank(NamedTuple):
    """A heading's look. Of two ranks, the lesser is the higher heading."""

    smallness: int
    bookmark_level: int
    is_light: bool
    number_depth: int
    is_lower_case: bool
    is_italic: bool


def bookmark_key(title: str) -> str:
    """Return a title's letters, since a bookmark often leaves out the heading's number."""
    return "".join(_LETTERS.findall(title)).casefold()


def body_size_of(parts: Iterable[Part]) -> float:
    sizes: Counter[float] = Counter()
    for part in parts:
        if isinstance(part, Prose) and not part.is_aside:
            sizes[round(part.size, 1)] += len(part.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def heading_levels(parts: Sequence[Part], bookmarks: Bookmarks, body_size: float) -> dict[Prose, int]:
    page_sizes = _body_sizes_by_page(parts)
    typed_pages = {
        part.page
        for part in parts
        if isinstance(part, Prose) and len(part.boxes) > _MOST_LINES and not part.is_scan
    }
    levels: dict[Prose, int] = {}
    open_ranks: list[_Rank] = []
    for index, part in enumerate(parts):
        if not isinstance(part, Prose) or not _may_be_heading(part):
            continue
        if part.is_scan and part.page in typed_pages:  # an illustration starts no section
            continue
        bookmark = bookmarks.get((part.page, bookmark_key(part.text))) if bookmarks else None
        after = parts[index + 1] if index + 1 < len(parts) else None
        if bookmark is None and not _stands_out(part, after, page_sizes.get(part.page, body_size)):
            continue
        rank = _rank(part, bookmark)
        before = parts[index - 1] if index else None
        # A title's second line, such as a statement's period, must not take the place of its first.
        is_subtitle = isinstance(before, Prose) and before in levels and before.page == part.page
        if is_subtitle and rank == open_ranks[-1] and rank.number_depth == _LAST and bookmark is None:
            rank = rank._replace(number_depth=_LAST + 1)
        while open_ranks and open_ranks[-1] >= rank:
            open_ranks.pop()
        open_ranks.append(rank)
        levels[part] = len(open_ranks)
    return levels


def _body_sizes_by_page(parts: Sequence[Part]) -> dict[int, float]:
    """A document's appendices are often set in another size."""
    pages: dict[int, list[Prose]] = defaultdict(list)
    for part in parts:
        if isinstance(part, Prose) and len(part.boxes) > 1:
            pages[part.page].append(part)
    usual = body_size_of(parts)
    sizes = {
        page: body_size_of(each)
        for page, each in pages.items()
        if sum(len(p.text) for p in each) > _FULL_PAGE
    }
    return {page: size for page, size in sizes.items() if size > usual}


def _may_be_heading(paragraph: Prose) -> bool:
    text = paragraph.text
    if len(paragraph.boxes) > _MOST_LINES or paragraph.is_aside or text.count(" ") >= _MOST_WORDS:
        return False
    if paragraph.is_code:
        return False
    letters = len(_LETTERS.findall(text))
    return letters >= max(2, len(text) / 3) and not (BULLET.match(text) or _NOT_A_HEADING.match(text))


def _stands_out(paragraph: Prose, after: Part | None, body_size: float) -> bool:
    text = paragraph.text
    number = _DIVISION.match(text) or _SECTION.match(text) or _DECIMAL.match(text)
    words = text[number.end() if number else 0 :].split()
    is_sentence = (
        text.endswith((".", "!", "。")) and len(words) > (12 if number else 3) and not text.isupper()
    )
    if paragraph.is_bold and _SECTION.match(text) and not paragraph.has_tab:
        return True
    if paragraph.has_tab or is_sentence:
        return False
    if paragraph.size >= body_size * (_LARGER_IN_SCAN if paragraph.is_scan else _LARGER):
        return True
    if paragraph.size < 0.85 * body_size or len(words) > _MOST_WORDS_AT_BODY_SIZE or text[0].islower():
        return False
    if after is None or (_LABEL_AND_VALUE.search(text) and not number):
        return False
    if paragraph.is_bold:
        return bool(number) or not text.endswith((".", "!"))
    # Without bold type, only a short line above a paragraph of running text is taken for a heading.
    is_above_text = isinstance(after, Prose) and len(after.text) > _RUNNING_TEXT and not after.is_italic
    is_short = len(paragraph.boxes) == 1 and len(words) <= 8 and not text.endswith((".", ":"))
    return is_above_text and is_short and (paragraph.is_italic or text.isupper())


def _rank(heading: Prose, bookmark: int | None) -> _Rank:
    return _Rank(
        smallness=-round(heading.size / (4 if heading.is_scan else 1)) * (4 if heading.is_scan else 1),
        bookmark_level=_LAST if bookmark is None else bookmark,
        is_light=not heading.is_bold,
        number_depth=_number_depth(heading.text),
        is_lower_case=not heading.text.isupper() and _number_depth(heading.text) == _LAST,
        is_italic=heading.is_italic,
    )


def _number_depth(text: str) -> int:
    if _DIVISION.match(text):
        return 0
    if section := _SECTION.match(text):
        return 2 if section[0].lower().startswith(("note", "section")) else 1
    decimal = _DECIMAL.match(text)
    return 2 + decimal[1].count(".") if decimal else _LAST
