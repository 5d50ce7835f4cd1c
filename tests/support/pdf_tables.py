"""Typesets tables in the usual styles, and reads them back."""

import io
from collections.abc import Callable, Sequence
from typing import Any

from reportlab import platypus
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle

from citewell_retrieval.parsing.blocks import Block, Table
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read

Cells = list[list[str]]

STYLES: dict[str, list[tuple[Any, ...]]] = {
    "borderless": [],
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, colors.black)],
    "no frame": [("INNERGRID", (0, 0), (-1, -1), 0.5, colors.black)],
    "rules between rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, colors.grey)],
    "rules between columns": [
        ("BOX", (0, 0), (-1, -1), 0.5, colors.black),
        ("LINEAFTER", (0, 0), (-1, -1), 0.5, colors.black),
        ("LINEBELOW", (0, 0), (-1, 0), 0.5, colors.black),
    ],
    "three rules": [
        ("LINEABOVE", (0, 0), (-1, 1), 0.8, colors.black),
        ("LINEBELOW", (0, -1), (-1, -1), 0.8, colors.black),
    ],
    "stripes": [("ROWBACKGROUNDS", (0, 0), (-1, -1), [colors.lightblue, None])],
}
BOLD_HEADER = ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")
NO_PADDING = [("TOPPADDING", (0, 0), (-1, -1), 0), ("BOTTOMPADDING", (0, 0), (-1, -1), 0)]


def values_set(alignment: str) -> tuple[Any, ...]:
    return ("ALIGN", (1, 0), (-1, -1), alignment)


def table(cells: Cells, style: str = "borderless", *commands: tuple[Any, ...], **options: Any) -> Any:
    return platypus.Table(cells, style=[*STYLES[style], *commands], **options)


def paragraph(text: str, **style: Any) -> Any:
    return platypus.Paragraph(text, ParagraphStyle("text", spaceBefore=10, spaceAfter=10, **style))


def typeset(*story: Any, on_page: Callable[[Any, Any], None] = lambda canvas, document: None) -> bytes:
    output = io.BytesIO()
    document = platypus.SimpleDocTemplate(output, pagesize=A4)
    document.build(list(story), onFirstPage=on_page, onLaterPages=on_page)
    return output.getvalue()


def blocks_in(pdf: bytes) -> Sequence[Block]:
    return read("pdf", File(pdf)).blocks


def cells_of(found: Table) -> Cells:
    return [list(row.cells) for row in (found.header, *found.rows)]


def tables_in(pdf: bytes) -> list[Cells]:
    return [cells_of(block) for block in blocks_in(pdf) if isinstance(block, Table)]


def on_one_line(cells: Cells) -> Cells:
    return [[cell.replace("\n", " ") for cell in row] for row in cells]
