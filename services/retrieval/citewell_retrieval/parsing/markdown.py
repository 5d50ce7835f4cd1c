"""Markdown. Its paragraphs, lists and code stay as they are written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import yaml
from markdown_it import MarkdownIt

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph, Row, Table
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.front_matter import metadata_in
from citewell_retrieval.parsing.tables import TABLE, cells_in
from citewell_retrieval.parsing.text import decode

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?P<fields>\w[\w-]*:\s.*?\n)---[ \t]*(\n|\Z)", re.DOTALL)
_MAX_HEADING_CHARACTERS = 1000  # a longer one is a paragraph that happens to have a rule below it

_INDENT = "> \t"  # of a table in a quotation or a list
_CAPTION_PARAGRAPHS = 4
_SHIFTS = {"<sup>": "^", "<sub>": "_"}

_blocks = MarkdownIt("commonmark").enable("table").disable("inline")
_inlines = MarkdownIt("commonmark")


def read_markdown(file: File) -> Content:
    text = decode(file.data)
    if front := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError):  # then it is text between two rules
            fields = yaml.load(front["fields"], yaml.BaseLoader)
            title = fields.pop("title", "")
            blocks = markdown_blocks(text[front.end() :])
            return Content(blocks, title if isinstance(title, str) else "", metadata=metadata_in(fields))
    return Content(markdown_blocks(text))


def read_text(file: File) -> Content:
    return Content(list(_text_blocks(decode(file.data))))


def markdown_blocks(markdown: str) -> list[Block]:
    lines = markdown.split("\n")
    blocks: list[Block] = []
    position = 0  # the first line that is in no block yet
    for token, following in pairwise(_blocks.parse(markdown)):
        if not token.map:
            continue
        start, end = token.map
        if token.level and not (token.type == "table_open" and lines[start].lstrip(_INDENT).startswith("|")):
            continue
        blocks += _verbatim(lines[position:start])
        position = start
        if token.type == "heading_open" and len(following.content) <= _MAX_HEADING_CHARACTERS:
            blocks.append(Heading(_plain(following.content), int(token.tag.removeprefix("h"))))
            position = end
        elif token.type == "table_open":
            blocks.append(
                _table([line.lstrip(_INDENT) if token.level else line for line in lines[start:end]])
            )
            position = end
    return [*blocks, *_verbatim(lines[position:])]


def _verbatim(lines: list[str]) -> list[Paragraph]:
    return [Paragraph("\n".join(lines))] if any(map(str.strip, lines)) else []


def _text_blocks(text: str) -> Iterator[Block]:
    """People draw tables with bars in plain text too."""
    position = 0
    for table in TABLE.finditer(text):
        above = text[position : table.start()].rstrip("\n")
        yield from map(Paragraph, above.rsplit("\n\n", _CAPTION_PARAGRAPHS))  # the last may be its caption
        yield _table(table[0].removesuffix("\n").split("\n"))
        position = table.end()
    if rest := text[position:].strip("\n"):
        yield Paragraph(rest)


def _table(lines: list[str]) -> Table:
    header, _, *rows = (Row(cells_in(line)) for line in lines)
    return Table(header, rows)


def _plain(heading: str) -> str:
    [parsed] = _inlines.parseInline(heading.replace("\n", " "))
    parts = (
        _SHIFTS.get(part.content, "") if part.type == "html_inline" else part.content
        for part in parsed.children or ()
    )
    return "".join(parts).strip()
