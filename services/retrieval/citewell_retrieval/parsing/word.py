"""Word files."""

import re
from io import BytesIO
from zipfile import ZipFile

import mammoth
from bs4 import BeautifulSoup

from citewell_retrieval.parsing.archives import check_expansion
from citewell_retrieval.parsing.blocks import Paragraph
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.html import as_markdown
from citewell_retrieval.parsing.markdown import markdown_blocks

_STYLES = "p[style-name='Title'] => h1:fresh"
_MARGIN = re.compile(r"word/(header|footer)\d*\.xml")
_LATE_ROW = re.compile(rb'<w:gridBefore w:val="(\d{1,2})" ?/>.*?</w:trPr>', re.DOTALL)


def read_docx(file: File) -> Content:
    check_expansion(file.data)
    html = mammoth.convert_to_html(
        _with_full_rows(file.data), style_map=_STYLES, convert_image=lambda _: []
    ).value
    return Content([*markdown_blocks(as_markdown(html)[0]), Paragraph(_margins(file.data))])


def _margins(data: bytes) -> str:
    """Its headers and footers, which mammoth leaves out, but for lines that are only a page number."""
    with ZipFile(BytesIO(data)) as archive:
        parts = [archive.read(name) for name in sorted(archive.namelist()) if _MARGIN.fullmatch(name)]
    paragraphs = (each for part in parts for each in BeautifulSoup(part, "lxml-xml").find_all("w:p"))
    lines = (
        "".join(run.text or " " for run in each.find_all(["w:t", "w:tab"])).strip() for each in paragraphs
    )
    return "\n".join(dict.fromkeys(line for line in lines if any(map(str.isalpha, line))))


def _with_full_rows(data: bytes) -> BytesIO:
    """A table's row can start after the first column, which mammoth overlooks. This gives it empty cells."""
    copy = BytesIO()
    with ZipFile(BytesIO(data)) as source, ZipFile(copy, "w") as target:
        for name in (name for name in source.namelist() if name.endswith((".xml", ".rels"))):
            filled = _LATE_ROW.sub(
                lambda row: row[0] + b"<w:tc><w:p/></w:tc>" * int(row[1]), source.read(name)
            )
            target.writestr(name, filled)
    return copy
