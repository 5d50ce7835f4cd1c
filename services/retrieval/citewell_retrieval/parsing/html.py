"""Web pages. Word files, e-books and mail are read as HTML too."""

from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.markdown import markdown_blocks
from citewell_retrieval.parsing.tables import markdown_table
from citewell_retrieval.parsing.text import decode

_NOT_CONTENT = ["title", "script", "style", "template", "nav", "svg"]
_MAX_SPAN = 1000  # HTML's own limit


def read_html(file: File) -> Content:
    text, title = as_markdown(decode(file.data, is_html=True))
    return Content(markdown_blocks(text), title)


def as_markdown(html: str) -> tuple[str, str]:
    """The text and the title."""
    page = BeautifulSoup(html.encode(), "lxml", from_encoding="utf-8")
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for element in page.find_all(_NOT_CONTENT):
        element.decompose()
    converter = _Converter(
        heading_style=ATX,
        strip=["a", "img", "b", "strong", "i", "em", "tr"],
        sup_symbol="^",  # or a footnote's mark would join the number before it
        escape_asterisks=False,
        escape_underscores=False,
        wrap=True,  # with no width, this joins the lines of a paragraph
        wrap_width=None,
    )
    return converter.convert_soup(page), title


class _Converter(MarkdownConverter):
    def convert_td(self, el: Any, text: str, parent_tags: Any) -> str:
        el["data-text"] = text
        return f"\n\n{text}\n\n"

    convert_th = convert_td

    def convert_table(self, el: Any, text: str, parent_tags: Any) -> str:
        rows = [row for row in el.find_all("tr") if row.find_parent("table") is el]
        if len(rows) < 2 or el.find("table"):  # it lays out a page, and holds no data
            return text
        caption = el.caption.get_text(" ", strip=True) if el.caption else ""
        return f"\n\n{caption}\n\n{markdown_table(_grid(rows))}\n\n"


def _grid(rows: list[Tag]) -> list[list[str]]:
    """A merged cell's text stands once, at its top left, and the cells after it keep their columns."""
    grid: list[list[str]] = []
    covered_until: dict[int, int] = {}  # a row number, by column
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in row.find_all(["td", "th"], recursive=False):
            while covered_until.get(len(cells), 0) > number:
                cells.append("")
            for offset in range(_span(cell, "colspan")):
                covered_until[len(cells)] = number + _span(cell, "rowspan")
                cells.append("" if offset else str(cell.get("data-text", "")))
        grid.append(cells)
    return grid


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, "")).strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
