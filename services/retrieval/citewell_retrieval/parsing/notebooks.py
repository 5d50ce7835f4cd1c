"""Jupyter notebooks: each cell, and what it showed when the notebook was saved."""

import json
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from citewell_retrieval.parsing.blocks import Block, Paragraph
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.embedded import Embedded
from citewell_retrieval.parsing.html import WebPage
from citewell_retrieval.parsing.markdown import markdown_blocks
from citewell_retrieval.parsing.text import decode

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif")


def read_notebook(file: File) -> Content:
    notebook = json.loads(decode(file.data), strict=False)
    if "worksheets" in notebook:
        raise UnreadableFile("it is in a format from before 2015; save it again with Jupyter")
    embedded = Embedded(file)
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    blocks: list[Block] = []
    for number, cell in enumerate(notebook["cells"], 1):
        embedded.place = f"Cell {number}"
        blocks += _cell_blocks(cell, language, embedded)
    return embedded.content(blocks)


def _cell_blocks(cell: dict[str, Any], language: str, embedded: Embedded) -> Iterator[Block]:
    source = "".join(cell.get("source", ""))  # a text is a string, or a list of lines
    yield from markdown_blocks(source) if cell["cell_type"] == "markdown" else _fenced(source, language)
    for name, forms in cell.get("attachments", {}).items():
        yield from _displayed(name, forms, embedded)
    for output in cell.get("outputs", ()):
        if output["output_type"] == "stream":
            yield from _fenced("".join(output["text"]))
        elif output["output_type"] == "error":
            yield from _fenced(f"{output['ename']}: {output['evalue']}")
        else:
            yield from _displayed("in its output", output.get("data", {}), embedded)


def _displayed(name: str, forms: dict[str, Any], embedded: Embedded) -> list[Block]:
    """Read the richest of the forms that one result was saved in."""
    if "text/markdown" in forms:
        return markdown_blocks("".join(forms["text/markdown"]))
    if "text/html" in forms and (blocks := WebPage("".join(forms["text/html"]), embedded).blocks()):
        return blocks
    for media_type in _PICTURE_TYPES:
        if media_type in forms:
            return embedded.picture(name, b64decode("".join(forms[media_type])))
    if forms and "text/plain" not in forms:
        embedded.warn(f"A result of the type {next(iter(forms))} was not read")
    return _fenced("".join(forms.get("text/plain", "")))


def _fenced(text: str, language: str = "") -> list[Block]:
    return [Paragraph(f"```{language}\n{text.rstrip()}\n```")] if text.strip() else []
