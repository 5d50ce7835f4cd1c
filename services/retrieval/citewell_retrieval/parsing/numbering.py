"""The numbers of lists and footnotes, as they are displayed."""

from collections.abc import Sequence
from string import ascii_lowercase

from citewell_retrieval.parsing.blocks import Block, Heading, ListItem, Paragraph

BULLET = "-"

_ROMAN_DIGITS = (
    ("", "m", "mm", "mmm"),
    ("", "c", "cc", "ccc", "cd", "d", "dc", "dcc", "dccc", "cm"),
    ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"),
    ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"),
)
_LAST_ROMAN = 3999


def ordinal(number: int, style: str) -> str:
    """Write a number in the style that counts from `1`, `a`, `A`, `i` or `I`."""
    if style.lower() == "a" and number > 0:
        text = _letters(number)
    elif style.lower() == "i" and 0 < number <= _LAST_ROMAN:
        text = "".join(signs[int(digit)] for signs, digit in zip(_ROMAN_DIGITS, f"{number:04}", strict=True))
    else:
        text = str(number)
    return text.upper() if style.isupper() else text


def list_item(marker: str, depth: int, blocks: Sequence[Block]) -> list[Block]:
    """Put a marker before an item's first block."""
    first = blocks[0] if blocks else None
    if isinstance(first, Paragraph):
        return [ListItem(first.text, marker, depth), *blocks[1:]]
    if marker == BULLET:
        return list(blocks)
    if isinstance(first, Heading):
        return [Heading(f"{marker} {first.text}", first.level), *blocks[1:]]
    return [Paragraph(marker), *blocks]  # such as the number of a table's row


def footnote(mark: str, blocks: Sequence[Block]) -> list[Block]:
    """Put a footnote's mark before its text."""
    if blocks and isinstance(blocks[0], Paragraph):
        return [Paragraph(f"{mark}: {blocks[0].text}"), *blocks[1:]]
    return [Paragraph(f"{mark}:"), *blocks]


def _letters(number: int) -> str:
    before, last = divmod(number - 1, len(ascii_lowercase))
    return (_letters(before) if before else "") + ascii_lowercase[last]
