"""Finds running headers, footers, page numbers and watermarks, by how they repeat from page to page."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from citewell_retrieval.parsing.blocks import Table
from citewell_retrieval.parsing.pdf.layout import Part, boxes_of
from citewell_retrieval.parsing.pdf.paragraphs import Prose

# These are fractions of the page's height.
_OUTER_MARGIN = 0.07  # body text hardly ever starts here
_MARGIN = 0.14

_MOST_PARAGRAPHS = 3  # in one margin
_MOST_LINES = 3
_FEWEST_PAGES = 3
_GREATEST_OFFSET = 900  # higher numbers that count up are years
_LONGEST_STEP = 2  # left and right pages may differ
_SAME_PLACE = 0.005  # of the page's size

_PAGE_WORD = r"\b(?:page|p\.|pg\.?|seite|página|pagina|side|sida|strona|стр\.?)|第"
_PAGE_NUMBER_ALONE = re.compile(
    rf"[-–—\[( ]*(?P<word>{_PAGE_WORD})? ?(?:[A-Z]-)?(?P<number>\d{{1,4}}|[ivx]{{1,5}})"
    r"(?: ?(?:of|/|von|de|sur|van|di) ?(?!19\d\d|20\d\d)\d{1,4})?[-–—\])页 ]*",
    re.IGNORECASE,
)
_NAMED_PAGE_NUMBER = re.compile(
    rf"(?:{_PAGE_WORD}) ?(\d{{1,4}})(?: ?(?:of|/|von|de|sur) ?\d+)?|\b(\d{{1,4}}) ?(?:of|/) ?\d{{1,3}}$",
    re.IGNORECASE,
)
_NUMBER_AT_AN_END = re.compile(r"^(\d{1,4})(?= )|(?<= )(\d{1,4})$")
_SEPARATORS = " |·•–—-"


@dataclass(frozen=True)
class _Candidate:
    paragraph: Prose
    text: str  # without the page's number
    offset: int | None  # of that number from the page's place in the file
    is_caption: bool = False  # it reads as the title or the unit of a table below it
    may_be_value: bool = False  # nothing but its counting up says that the number is the page's


def split_off_running_text(pages: Sequence[list[Part]], body_size: float) -> tuple[list[Part], list[Prose]]:
    """Return the document's body, and one copy of each running text that says what the body doesn't."""
    removed: set[Prose] = set()
    groups: dict[tuple[str, int | None], list[_Candidate]] = defaultdict(list)
    for parts in pages:
        for candidate in _candidates(parts, body_size):
            groups[candidate.text, candidate.offset].append(candidate)
        removed.update(_certain_page_numbers(parts))
    firsts = []
    for run in (run for group in groups.values() for run in _runs(group, pages)):
        first = run[0]
        if _is_running(run, len(pages)):
            is_title = first.text and first.paragraph.size > 1.15 * body_size and not first.paragraph.is_aside
            removed.update(each.paragraph for each in (run[1:] if is_title else run))
            firsts.append(replace(first.paragraph, text=first.text))
    body = [[part for part in parts if isinstance(part, Table) or part not in removed] for parts in pages]
    kept = {(each.page, each.text): each for each in firsts if not _is_said(each, body)}
    return [part for parts in body for part in parts], sorted(kept.values(), key=lambda each: each.page)


def _is_said(running: Prose, pages: Sequence[list[Part]]) -> bool:
    """Tell whether the body has a running text where that starts, as it has a chapter's title."""
    near = pages[max(running.page - 1 - _LONGEST_STEP, 0) : running.page]
    said = "\n".join(part.text for parts in near for part in parts if isinstance(part, Prose))
    return running.text.casefold() in said.casefold()


def _ends(parts: list[Part]) -> Iterator[tuple[Prose, Sequence[Part], bool]]:
    """Return the short paragraphs at a page's top and bottom, each with the parts further in."""
    upright = [part for part in parts if isinstance(part, Table) or not part.is_aside]
    downward = sorted(upright, key=lambda part: boxes_of(part)[0].top)
    upward = sorted(upright, key=lambda part: -boxes_of(part)[-1].bottom)
    for inward in (downward, upward):
        for index, part in enumerate(inward[:_MOST_PARAGRAPHS]):
            if isinstance(part, Table) or len(part.boxes) > _MOST_LINES:
                break
            if inward is upward and _is_labelled(part, inward[index + 1 : index + 2]):
                break
            yield part, inward[index + 1 :], inward is downward


def _is_labelled(paragraph: Prose, above: Sequence[Part]) -> bool:
    """Tell whether a paragraph stands right below a label, as a form's value does."""
    return any(
        isinstance(label, Prose) and label.text.endswith((":", "?")) and _gap(paragraph, label) < 1
        for label in above
    )


def _certain_page_numbers(parts: list[Part]) -> Iterator[Prose]:
    """Return the page numbers that need not repeat to be known as such."""
    for paragraph, further_in, is_top in _ends(parts):
        match = _PAGE_NUMBER_ALONE.fullmatch(paragraph.text)
        if match and further_in and _depth(paragraph, is_top) < _MARGIN:
            number = match["number"]
            fits = number == str(paragraph.page) or (number.islower() and number != "x")
            if match["word"] or (fits and _gap(paragraph, further_in[0]) > 1):
                yield paragraph


def _candidates(parts: list[Part], body_size: float) -> Iterator[_Candidate]:
    seen: set[Prose] = set()
    for paragraph, further_in, is_top in _ends(parts):
        if paragraph in seen:
            continue
        alone = _PAGE_NUMBER_ALONE.fullmatch(paragraph.text)
        is_in_body = _depth(paragraph, is_top) >= _MARGIN
        # A page that was printed from HTML may end halfway down.
        if alone and alone["number"].isdigit() and not (is_top and is_in_body):
            seen.add(paragraph)
            offset = int(alone["number"]) - paragraph.page
            yield _Candidate(paragraph, "", offset, may_be_value=is_in_body and not alone["word"])
        elif _is_in_margin(paragraph, further_in, is_top, body_size):
            seen.add(paragraph)
            is_caption = is_top and _is_caption(paragraph, further_in, body_size)
            yield _Candidate(paragraph, paragraph.text, None, is_caption)
            is_plain = paragraph.size < 1.15 * body_size
            is_divided_footer = not is_top and _is_divided(paragraph.text)
            may_be_value = not (is_divided_footer or re.search(_PAGE_WORD, paragraph.text, re.IGNORECASE))
            for text, number in _without_page_number(paragraph, is_plain and not is_top):
                yield _Candidate(paragraph, text, number - paragraph.page, is_caption, may_be_value)
    yield from (
        _Candidate(part, part.text, None) for part in parts if isinstance(part, Prose) and part.is_aside
    )


def _depth(paragraph: Prose, is_top: bool) -> float:
    return paragraph.boxes[0].top if is_top else 1 - paragraph.boxes[-1].bottom


def _gap(paragraph: Prose, other: Part) -> float:
    """Return the space between a paragraph and the part above or below it, in lines."""
    own, others = paragraph.boxes, boxes_of(other)
    space = max(others[0].top - own[-1].bottom, own[0].top - others[-1].bottom)
    return space / max(own[0].bottom - own[0].top, 0.001)


def _is_in_margin(paragraph: Prose, further_in: Sequence[Part], is_top: bool, body_size: float) -> bool:
    depth = _depth(paragraph, is_top)
    if depth >= _MARGIN or not further_in:
        return False
    if depth < _OUTER_MARGIN:
        return True
    # Body text may start here too, but has longer paragraphs, and is not set apart from what follows.
    if len(paragraph.boxes) > 1 and paragraph.size > 0.95 * body_size:
        return False
    stack = [paragraph, *further_in[:_MOST_PARAGRAPHS]]
    return any(
        isinstance(outer, Prose) and _depth(outer, is_top) < _MARGIN and _gap(outer, inner) > 1.5
        for outer, inner in pairwise(stack)
    )


def _is_caption(paragraph: Prose, below: Sequence[Part], body_size: float) -> bool:
    """Tell whether only short lines, close to each other, lead from a paragraph to a table."""
    for outer, inner in pairwise([paragraph, *below[: _MOST_PARAGRAPHS + 1]]):
        if isinstance(outer, Table) or len(outer.boxes) > _MOST_LINES:
            break
        stands_out = outer.is_bold or outer.size > 1.15 * body_size or outer.text.startswith("(")
        if _gap(outer, inner) > (4 if stands_out else 1.5):
            break
        if isinstance(inner, Table):
            return True
    return False


def _is_divided(text: str) -> bool:
    return any(f" {sign} " in text for sign in _SEPARATORS.strip())


def _without_page_number(paragraph: Prose, is_footer: bool) -> Iterator[tuple[str, int]]:
    """Return each way to read a text as having a page number. A title such as "Step 2" has none."""
    text = paragraph.text
    matches = list(_NAMED_PAGE_NUMBER.finditer(text))
    if not matches and (is_footer or paragraph.has_tab or _is_divided(text)):
        matches = list(_NUMBER_AT_AN_END.finditer(text))
    for match in matches:
        rest = text[: match.start()] + text[match.end() :]
        yield " ".join(rest.strip(_SEPARATORS).split()), int(match[1] or match[2])


def _runs(group: list[_Candidate], pages: Sequence[list[Part]]) -> Iterator[list[_Candidate]]:
    """Split the places of one text where it is missing from several pages, or another text stands there."""
    is_on_one_side = len({each.paragraph.page % 2 for each in group}) == 1
    step = _LONGEST_STEP if is_on_one_side else 1
    run = group[:1]
    for before, candidate in pairwise(group):
        last = before.paragraph.page
        page = candidate.paragraph.page
        skipped = (part for number in range(last + step, page, step) for part in pages[number - 1])
        if candidate.offset is None and (
            page - last > 2 * _LONGEST_STEP or any(_takes_place(part, before.paragraph) for part in skipped)
        ):
            yield run
            run = []
        run.append(candidate)
    yield run


def _takes_place(part: Part, paragraph: Prose) -> bool:
    """Tell whether a part stands where a paragraph does on another page, as another value of a form does."""
    if isinstance(part, Table) or len(part.boxes) > _MOST_LINES:
        return False
    one = part.boxes[0]
    other = paragraph.boxes[0]
    return abs(one.top - other.top) < _SAME_PLACE and one.left < other.right and other.left < one.right


def _is_running(run: list[_Candidate], page_count: int) -> bool:
    pages = {each.paragraph.page for each in run}
    offset = run[0].offset
    may_be_value = all(each.may_be_value for each in run)
    # Pages are often numbered from after a cover, but seldom from 101, as invoices are.
    if offset is not None and offset > (1 if may_be_value else _GREATEST_OFFSET):
        return False
    are_two_enough = page_count <= _FEWEST_PAGES if offset is None else offset == 0 or not may_be_value
    if len(pages) < (2 if are_two_enough else _FEWEST_PAGES):
        return False
    if len(pages) * _LONGEST_STEP < max(pages) - min(pages):
        return False
    return sum(each.is_caption for each in run) < 0.8 * len(run)
