"""Recognizes the lines that give a table's title and unit, and puts a caption before its table."""

import re
from collections.abc import Iterable, Sequence

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph, Table

_CAPTION = re.compile(
    r"(?:(?:Table|Tabelle|Tableau|Tabla|Tabella|Tabela|Tabel|Tab\.)\s+|表\s*)"
    r"[A-Z]{0,3}[-.]?\d+(?:[.-]\w+)*"
    r"(?:\s*[.:|–—-]|\s+(?-i:[^a-z\s\d$(])|$)",
    re.IGNORECASE,
)
_FIGURE_OR_NOTE = re.compile(r"(?:Figure|Fig\.|Chart) \d+[.:]|(?:Sources?|Notes?) ?:", re.IGNORECASE)
_UNIT = re.compile(
    r"\(?(?:[\w$€£]+[ ,;]+){0,4}in (?:[$€£] ?)?(?:thousand|million|billion)s?\b.*",
    re.IGNORECASE,
)


def is_caption(text: str) -> bool:
    """Tell "Table 3: Sales" from "Table 3 shows sales"."""
    return _CAPTION.match(text) is not None


def is_outside_tables(text: str) -> bool:
    """Tell whether a line starts a caption or a note, which is often set after a tab like a row."""
    return is_caption(text) or _FIGURE_OR_NOTE.match(text) is not None


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None


def with_captions_first(blocks: Iterable[Block]) -> list[Block]:
    """Move a caption that follows a table to its front, unless the table has one there."""
    ordered = list(blocks)
    for index in range(len(ordered) - 1):
        table, after, *following = ordered[index : index + 3]
        if (
            isinstance(table, Table)
            and isinstance(after, Heading | Paragraph)
            and is_caption(after.text)
            and not _ends_with_caption(ordered[max(index - 2, 0) : index])
            and _belongs_to(table, after, following)
        ):
            ordered[index : index + 2] = after, table
    return ordered


def _ends_with_caption(blocks: Sequence[Block]) -> bool:
    for block in reversed(blocks):
        if not isinstance(block, Heading | Paragraph):
            return False
        if is_caption(block.text):
            return True
    return False


def _belongs_to(table: Table, caption: Heading | Paragraph, following: Sequence[Block]) -> bool:
    """A caption between two tables belongs to the nearer."""
    above = table.rows[-1]
    if caption.page != above.page or not caption.boxes:
        return False
    distance = caption.boxes[0].top - above.boxes[-1].bottom
    tops = (
        box.top
        for block in following
        if isinstance(block, Table)
        for row in (block.header, *block.rows[:1])
        if row.page == caption.page
        for box in row.boxes
    )
    return all(distance < top - caption.boxes[-1].bottom for top in tops)
