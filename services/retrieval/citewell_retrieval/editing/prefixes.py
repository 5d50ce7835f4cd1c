"""A passage's prefix repeats its table's caption and header. It must follow cuts and edits of both."""

import re
from collections.abc import Iterable, Iterator

from citewell.v1.passages_pb2 import Passage

RULE = re.compile(r"^\|[ :|-]*-[ :|-]*$", re.MULTILINE)  # the line below a table's header
HEADER = re.compile(rf"^\|.*\n{RULE.pattern}\n", re.MULTILINE)
_UNFINISHED_TABLE = re.compile(rf"(?P<header>{HEADER.pattern})(?:\|.*\n)*+(?P<row>\|.*)?\Z", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def prefix_at(start: int, passage: Passage, text: str, table_prefix: str) -> str:
    """Return the prefix for a part of a passage. `table_prefix` is that of the table's later passages."""
    if start <= passage.start:
        return passage.prefix
    above = passage.prefix + text[passage.start : start]
    if not (table := _UNFINISHED_TABLE.search(above)):
        return ""
    caption = caption_in(passage.prefix if HEADER.search(passage.prefix) else table_prefix)
    blank_cells = "| " * len(_CELL_BORDER.findall(table["row"] or ""))  # they keep the rest in its columns
    return caption + table["header"] + blank_cells


def prefix_after_edit(prefix: str, text: str) -> str:
    """Return the start of an edited text that takes the place of its prefix."""
    if text.startswith(prefix):
        return prefix
    old_header = HEADER.search(prefix)
    header = HEADER.search(text)
    if not (old_header and header):
        return ""
    end = header.end()
    for _ in _CELL_BORDER.findall(prefix, old_header.end()):  # the label of a row that is cut by columns
        if border := _CELL_BORDER.search(text, end):
            end = border.end() + 1
    return text[:end]


def caption_in(prefix: str) -> str:
    header = HEADER.search(prefix)
    return prefix[: header.start()] if header else prefix


def paragraphs_in(prefix: str) -> list[str]:
    """Return the paragraphs and headings of the caption."""
    return list(filter(None, caption_in(prefix).split("\n\n")))


def cells_in(prefix: str) -> Iterator[str]:
    """Yield the names of the columns, and the row's label."""
    table = RULE.sub("", prefix.removeprefix(caption_in(prefix)))
    return filter(None, map(str.strip, _CELL_BORDER.split(table)))


def without(prefix: str, *, paragraphs: Iterable[str] = (), cells: Iterable[str] = ()) -> str:
    """Drop paragraphs of the caption, and blank cells."""
    dropped = set(paragraphs)
    blanked = set(cells)
    caption = "".join(f"{each}\n\n" for each in paragraphs_in(prefix) if each not in dropped)
    table = _CELL_BORDER.split(prefix.removeprefix(caption_in(prefix)))
    return caption + "|".join("  " if cell.strip() in blanked else cell for cell in table)


def set_prefix(passage: Passage, prefix: str) -> None:
    passage.text = prefix + passage.text.removeprefix(passage.prefix)
    passage.prefix = prefix
