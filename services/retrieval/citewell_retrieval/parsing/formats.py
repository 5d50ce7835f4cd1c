"""Which reader takes which file."""

from collections.abc import Callable
from pathlib import PurePosixPath

from citewell.errors import InvalidArgument
from citewell_retrieval.parsing.content import Content
from citewell_retrieval.parsing.html import read_html
from citewell_retrieval.parsing.markdown import read_markdown
from citewell_retrieval.parsing.office import read_docx, read_pdf
from citewell_retrieval.parsing.text import read_text

Reader = Callable[[bytes], Content]

_READERS: dict[str, Reader] = {
    "": read_text,
    ".txt": read_text,
    ".text": read_text,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
    ".pdf": read_pdf,
    ".docx": read_docx,
}


def reader_for(path: str) -> Reader:
    ending = PurePosixPath(path).suffix.lower()
    if ending not in _READERS:
        raise InvalidArgument(f"{ending} files can't be read; these can: {', '.join(filter(None, _READERS))}")
    return _READERS[ending]
