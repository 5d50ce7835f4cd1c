"""E-books: the chapters of the spine, in its order."""

import posixpath
from io import BytesIO
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

from citewell_retrieval.parsing.archives import check_expansion
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.html import as_markdown
from citewell_retrieval.parsing.markdown import markdown_blocks
from citewell_retrieval.parsing.text import decode


def read_epub(file: File) -> Content:
    check_expansion(file.data)
    book = ZipFile(BytesIO(file.data))
    container = ElementTree.fromstring(book.read("META-INF/container.xml"))
    root = container.findall(".//{*}rootfile")[0].attrib["full-path"]
    package = ElementTree.fromstring(book.read(root))
    items = {item.get("id"): item.attrib["href"] for item in package.iterfind("{*}manifest/{*}item")}
    chapters = []
    for reference in package.iterfind("{*}spine/{*}itemref"):
        path = posixpath.normpath(
            posixpath.join(posixpath.dirname(root), unquote(items[reference.get("idref")]))
        )
        chapters.append(as_markdown(decode(book.read(path), is_html=True))[0])
    return Content(markdown_blocks("\n\n".join(chapters)), package.findtext("{*}metadata//{*}title", ""))
