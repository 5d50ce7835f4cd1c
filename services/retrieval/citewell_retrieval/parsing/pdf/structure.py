"""Makes a document's blocks of its pages' parts. What happens here needs to see all the pages."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from citewell_retrieval.parsing.blocks import Block, Heading, ListItem, Paragraph, Row, Table
from citewell_retrieval.parsing.pdf.headings import Bookmarks, body_size_of, heading_levels
from citewell_retrieval.parsing.pdf.hyphens import SOFT_HYPHEN, Spelling, join_lines
from citewell_retrieval.parsing.pdf.layout import Part
from citewell_retrieval.parsing.pdf.margins import split_off_running_text
from citewell_retrieval.parsing.pdf.paragraphs import BULLET, NUMBERING, Prose
from citewell_retrieval.parsing.pdf.tables import join_tables

_SAME_INDENT = 4  # points
_INITIAL = re.compile(r"[A-Z]\. [A-Z](?:\.|\w+$)")  # of a name


def blocks_of(pages: Sequence[list[Part]], bookmarks: Bookmarks, usual_size: float) -> list[Block]:
    """`usual_size` is that of most words, those in tables included."""
    prose_size = body_size_of(part for parts in pages for part in parts)
    prose_length = sum(len(part.text) for parts in pages for part in parts if isinstance(part, Prose))
    # Where nearly everything is in tables, the only prose may be their titles.
    body_size = prose_size if prose_length > 200 * len(pages) else usual_size
    parts, running = split_off_running_text(pages, body_size)
    _join_words_over_pages(parts)
    spelling = Spelling(text for part in parts for text in _texts(part))
    parts = [_mended(part, spelling) for part in parts]
    blocks = join_tables(list(_classified(parts, heading_levels(parts, bookmarks, body_size))))
    return list(_with_running_text(blocks, running))


def _join_words_over_pages(parts: Sequence[Part]) -> None:
    """Move the end of a word that a page break has split to the page where the word starts."""
    prose = (part for part in parts if isinstance(part, Prose))
    body = (each for each in prose if not each.is_aside and not each.text.startswith("[^"))
    for before, after in pairwise(body):
        if after.page == before.page + 1 and after.text[:1].islower():
            end, _, rest = after.text.partition(" ")
            joined = join_lines([before.text, end])
            if joined.endswith(SOFT_HYPHEN + end):
                before.text = joined
                after.text = rest


def _texts(part: Part) -> Sequence[str]:
    if isinstance(part, Prose):
        return [part.text]
    return [" ".join(row.cells) for row in (part.header, *part.rows)]


def _mended(part: Part, spelling: Spelling) -> Part:
    def mended_row(row: Row) -> Row:
        return replace(row, cells=[spelling.mend(cell) for cell in row.cells])

    if isinstance(part, Prose):
        part.text = spelling.mend(part.text)
    elif any(SOFT_HYPHEN in text for text in _texts(part)):
        return replace(part, header=mended_row(part.header), rows=[mended_row(row) for row in part.rows])
    return part


def _classified(parts: Sequence[Part], levels: dict[Prose, int]) -> Iterator[Block]:
    indents: list[float] = []  # of the lists that are open
    for part in parts:
        if isinstance(part, Table):
            indents = []
            yield part
        elif part in levels:
            indents = []
            yield Heading(part.text, levels[part], page=part.page, boxes=part.boxes)
        elif not part.is_code and (marker := _marker(part.text)):
            indents = [each for each in indents if each < part.indent - _SAME_INDENT] + [part.indent]
            shown = marker.strip() if NUMBERING.match(marker) else "-"
            yield ListItem(
                part.text[len(marker) :], shown, len(indents) - 1, page=part.page, boxes=part.boxes
            )
        else:
            indents = [each for each in indents if each < part.indent - _SAME_INDENT]
            yield Paragraph(part.text, page=part.page, boxes=part.boxes)


def _marker(text: str) -> str:
    """Return the bullet or the number that a list item starts with, and the space after it."""
    match = BULLET.match(text) or NUMBERING.match(text)
    if not match or match.end() == len(text) or _INITIAL.match(text):
        return ""
    return match[0]


def _with_running_text(blocks: Sequence[Block], running: Sequence[Prose]) -> Iterator[Block]:
    """Put each running text at the top of the page where it starts, but after the document's title."""
    pending = deque(running)
    for index, block in enumerate(blocks):
        page = (
            (block.rows[0] if block.rows else block.header).page if isinstance(block, Table) else block.page
        )
        is_title = index == 0 and isinstance(block, Heading)
        while pending and pending[0].page <= (page or 0) and not is_title:
            yield _paragraph(pending.popleft())
        yield block
    yield from map(_paragraph, pending)


def _paragraph(prose: Prose) -> Paragraph:
    return Paragraph(prose.text, page=prose.page, boxes=prose.boxes)
