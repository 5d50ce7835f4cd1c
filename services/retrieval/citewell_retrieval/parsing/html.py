"""Web pages."""

from bs4 import BeautifulSoup
from markdownify import ATX, MarkdownConverter

from citewell_retrieval.parsing.content import Content
from citewell_retrieval.parsing.markdown import outline
from citewell_retrieval.parsing.text import decode

_NOT_CONTENT = ["title", "script", "style", "template", "nav", "svg"]


def read_html(data: bytes) -> Content:
    page = BeautifulSoup(decode(data, is_html=True), "html.parser")
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for element in page.find_all(_NOT_CONTENT):
        element.decompose()
    converter = MarkdownConverter(
        heading_style=ATX,
        strip=["a", "img", "b", "strong", "i", "em"],
        sup_symbol="^",  # or a footnote's mark would join the number before it
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        wrap=True,  # with no width, this joins the lines of a paragraph
        wrap_width=None,
    )
    return outline(converter.convert_soup(page), title)
