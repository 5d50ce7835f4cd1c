"""Chooses a format by a file's content, since a `.doc` is often RTF, a web page or a newer Word file."""

import re
from collections.abc import Callable

import anydoc

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD, check_expansion
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.office.doc import read_doc
from citewell_retrieval.parsing.office.docx import read_docx
from citewell_retrieval.parsing.office.opendocument import read_odp, read_odt
from citewell_retrieval.parsing.office.ppt import read_ppt
from citewell_retrieval.parsing.office.pptx import read_pptx
from citewell_retrieval.parsing.office.rtf import read_rtf

_READERS: dict[str, Callable[[File], Content]] = {
    "doc": read_doc,
    "docx": read_docx,
    "odp": read_odp,
    "odt": read_odt,
    "ppt": read_ppt,
    "pptx": read_pptx,
    "rtf": read_rtf,
}
_WEB_ARCHIVE = re.compile(rb"^MIME-Version:", re.IGNORECASE | re.MULTILINE)
_WEB_PAGE = re.compile(rb"<(!doctype html|html|head|body|table|div|p|h1)\b", re.IGNORECASE)
_OPENING_BYTES = 4096


def read_office(file: File) -> Content:
    kind = anydoc.format_from_bytes(file.data)
    if kind is None:
        check_expansion(file.data)  # which also tells a file that is encrypted
        return read(_text_format(file.data), file)
    if kind not in _READERS:
        return read(kind, file)
    try:
        return _READERS[kind](file)
    except anydoc.EncryptedError:
        raise UnreadableFile(NEEDS_PASSWORD) from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile(f"it is too large to read ({error}); split it") from None


def _text_format(data: bytes) -> str:
    opening = data[:_OPENING_BYTES].replace(b"\0", b"")  # so that UTF-16 matches too
    if _WEB_ARCHIVE.search(opening):
        return "mht"
    if _WEB_PAGE.search(opening):
        return "html"
    raise ValueError("its content is of no known format")
