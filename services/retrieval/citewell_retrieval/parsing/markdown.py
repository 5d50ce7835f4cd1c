"""Markdown, divided at its headings. Other formats that have headings are converted to it."""

import re
from contextlib import suppress
from itertools import pairwise

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from citewell_retrieval.parsing.content import Content, File, Section
from citewell_retrieval.parsing.text import decode

_FRONT_MATTER = re.compile(r"\A---\n(?P<fields>\w[\w-]*:\s.*?\n)---(\n|\Z)", re.DOTALL)
_MAX_HEADING_CHARACTERS = 200  # a heading is repeated with each passage under it

_blocks = MarkdownIt("commonmark").disable("inline")
_inlines = MarkdownIt("commonmark")


def read_markdown(file: File) -> Content:
    text = decode(file.data)
    if front := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError):  # then it is text between two rules
            title = yaml.load(front["fields"], yaml.BaseLoader).get("title")
            return outline(text[front.end() :], title if isinstance(title, str) else "")
    return outline(text)


def outline(markdown: str, title: str = "") -> Content:
    """The title is by default the heading that the text starts with."""
    lines = markdown.split("\n")
    sections: list[Section] = []
    above: dict[str, str] = {}  # headings by tag, such as `h2`
    start = body_start = 0
    for token, words in pairwise(_blocks.parse(markdown)):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        # A heading with nothing under it joins the next section.
        if any(map(str.strip, lines[body_start : token.map[0]])):
            sections.append(Section("\n".join(lines[start : token.map[0]]), tuple(above.values())))
            start = token.map[0]
        body_start = token.map[1]
        above = {tag: heading for tag, heading in above.items() if tag < token.tag} | {
            token.tag: _plain(words)
        }
        title = title or ("" if sections else above[token.tag])
    sections.append(Section("\n".join(lines[start:]), tuple(above.values())))
    return Content(sections, title)


def _plain(heading: Token) -> str:
    [parsed] = _inlines.parseInline(heading.content[:_MAX_HEADING_CHARACTERS].replace("\n", " "))
    return "".join(part.content for part in parsed.children or () if part.type != "html_inline").strip()
