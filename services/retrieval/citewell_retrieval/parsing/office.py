"""PDF and Word files."""

import re
from itertools import pairwise

import kreuzberg

from citewell_retrieval.parsing.content import Content, Section, UnreadableFile
from citewell_retrieval.parsing.markdown import outline

_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_IMAGE = re.compile(r"!\[([^\[\]]*)\]\([^()\s]*\)")
_ESCAPED_PUNCTUATION = re.compile(r"\\([^\w\s#|]|_)")
_FULL_LINE = 0.75  # of the longest line's length


def read_pdf(data: bytes) -> Content:
    pages = _extract(data, "application/pdf", "PDF").pages or []
    sections = [Section(_reflow(page["content"]), page=page["page_number"]) for page in pages]
    if not any(section.text.strip() for section in sections):
        raise UnreadableFile("the PDF has no text; if it is a scan, run it through OCR first")
    return Content(sections)


def read_docx(data: bytes) -> Content:
    markdown = _extract(data, _DOCX, "Word", output_format="markdown").content
    return outline(_ESCAPED_PUNCTUATION.sub(r"\1", _IMAGE.sub(r"\1", markdown)))


def _extract(
    data: bytes, media_type: str, label: str, output_format: str = "plain"
) -> kreuzberg.ExtractionResult:
    pages = kreuzberg.PageConfig(extract_pages=True)
    config = kreuzberg.ExtractionConfig(output_format=output_format, use_cache=False, pages=pages)
    try:
        return kreuzberg.extract_bytes_sync(data, media_type, config)
    except kreuzberg.KreuzbergError as error:
        if "password" in str(error).lower():
            raise UnreadableFile("it needs a password to open; add a copy without one") from error
        raise UnreadableFile(f"it is damaged, or not a {label} file ({error})") from error


def _reflow(page: str) -> str:
    """Joins the lines of each paragraph. A line that stops short of the margin ends one."""
    lines = [line.strip() for line in page.splitlines()]
    full = _FULL_LINE * max(map(len, lines), default=0)
    return "".join(
        line + (" " if after[:1].islower() or (len(line) >= full and not after.startswith("•")) else "\n\n")
        for line, after in pairwise([*lines, ""])
    )
