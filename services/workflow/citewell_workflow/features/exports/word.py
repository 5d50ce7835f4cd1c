"""Parsed Markdown as a Word file."""

from collections.abc import Sequence
from io import BytesIO

import docx
from docx.document import Document
from docx.text.paragraph import Paragraph
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

_STYLES = {"bullet_list": "List Bullet", "ordered_list": "List Number", "blockquote": "Quote"}


def word_file(title: str, tokens: Sequence[Token]) -> bytes:
    document, file = docx.Document(), BytesIO()
    document.core_properties.title, document.core_properties.author = title, "Citewell"
    _add_blocks(document, SyntaxTreeNode(tokens), None)
    document.save(file)
    return file.getvalue()


def _add_blocks(document: Document, parent: SyntaxTreeNode, style: str | None) -> None:
    for node in parent.children:
        if node.type == "heading":
            _add_text(document.add_heading(level=int(node.tag[1])), node)
        elif node.type == "paragraph":
            _add_text(document.add_paragraph(style=style), node)
        elif node.type in ("fence", "code_block"):
            document.add_paragraph().add_run(node.content.rstrip()).font.name = "Consolas"
        elif node.type == "table":
            rows = [row for group in node.children for row in group.children]
            table = document.add_table(0, len(rows[0].children), "Light Grid Accent 1")
            for row in rows:
                for cell, content in zip(table.add_row().cells, row.children, strict=True):
                    _add_text(cell.paragraphs[0], content)
        else:
            _add_blocks(document, node, _STYLES.get(node.type, style))


def _add_text(paragraph: Paragraph, parent: SyntaxTreeNode, marks: frozenset[str] = frozenset()) -> None:
    for node in parent.children:
        if node.children:
            _add_text(paragraph, node, marks | {node.type})
            if node.type == "link" and node.markup != "autolink":
                paragraph.add_run(f" ({node.attrs['href']})")
        elif text := {"softbreak": " ", "hardbreak": "\n"}.get(
            node.type, node.token.content if node.token else ""
        ):
            run = paragraph.add_run(text)
            run.bold, run.italic = "strong" in marks or None, "em" in marks or None
            run.font.name = "Consolas" if node.type == "code_inline" else None
