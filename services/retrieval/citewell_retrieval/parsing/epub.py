"""E-books: the chapters of the spine, in its order."""

import posixpath
from functools import partial
from urllib.parse import unquote

from citewell_retrieval.parsing.blocks import Block
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.embedded import Embedded
from citewell_retrieval.parsing.html import WebPage
from citewell_retrieval.parsing.office.package import Package
from citewell_retrieval.parsing.text import decode

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(file: File) -> Content:
    book = Package(file.data)
    embedded = Embedded(file)
    root = book.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path", "")
    listing = book.xml(root)
    paths = {
        item.get("id"): _path(root, item.get("href", "")) for item in listing.iterfind("{*}manifest/{*}item")
    }
    chapters = [paths[each.get("idref")] for each in listing.iterfind("{*}spine/{*}itemref")]
    if _encrypted_parts(book) & set(chapters):
        raise UnreadableFile("it is protected by DRM; add a copy without that")
    sheets = (book.read(path) for path in paths.values() if path.endswith(".css") and path in book)
    css = b"\n".join(sheets).decode(errors="replace")

    def picture(chapter: str, address: str) -> list[Block]:
        path = _path(chapter, address)
        return embedded.picture(posixpath.basename(path), book.read(path)) if path in book else []

    blocks: list[Block] = []
    for chapter in chapters:
        if chapter in book:
            html = decode(book.read(chapter), is_html=True)
            blocks += WebPage(html, embedded, partial(picture, chapter), css).blocks()
        else:
            embedded.warn(f"The chapter {posixpath.basename(chapter)} is missing from the file")
    return embedded.content(blocks, listing.findtext("{*}metadata//{*}title", ""))


def _path(source: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(address)))


def _encrypted_parts(book: Package) -> set[str]:
    references = book.xml(_ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in book else ()
    return {unquote(reference.get("URI", "")) for reference in references}
