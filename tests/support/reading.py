"""Makes Word files from pieces of their XML, and reads files without a server."""

from io import BytesIO
from zipfile import ZipFile

import docx

from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.rendering import render
from tests.support.documents import saved, zipped

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" '
    'xmlns:dgm="http://schemas.openxmlformats.org/drawingml/2006/diagram" '
    f'xmlns:m="{_OFFICE}/math" xmlns:r="{_OFFICE}/relationships"'
)


def read_text(ending, data):
    """Return a file's text and its warnings."""
    content = read(ending, File(data.encode() if isinstance(data, str) else data))
    return render(content.blocks).text, content.warnings


def text_of(ending, data):
    """Return the text of a file that must be read whole."""
    text, warnings = read_text(ending, data)
    assert not warnings
    return text


def parts_of(archive):
    with ZipFile(BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, properties=""):
    """A run is either XML or plain text."""
    content = "".join(each if each.startswith("<") else run(each) for each in runs)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def word_file(*body, styles="", numbering="", parts=()):
    """Each of `parts` is a kind, a file's name and its content. The name is also its relationship's id."""
    files = {name: data.decode("latin-1") for name, data in parts_of(saved(docx.Document())).items()}
    start, _, rest = files["word/document.xml"].partition("<w:body>")
    start = start.replace("<w:document ", f"<w:document {_missing_namespaces(start)} ")
    files["word/document.xml"] = f"{start}<w:body>{''.join(body)}{rest}".encode()
    files["word/styles.xml"] = files["word/styles.xml"].replace("</w:styles>", f"{styles}</w:styles>")
    files["word/numbering.xml"] = f"<w:numbering {NAMESPACES}>{numbering}</w:numbering>".encode()
    for kind, name, content in parts:
        link = f'<Relationship Id="{name}" Type="{_OFFICE}/relationships/{kind}" Target="{name}"/>'
        links = files["word/_rels/document.xml.rels"]
        files["word/_rels/document.xml.rels"] = links.replace("</Relationships>", f"{link}</Relationships>")
        if content is not None:
            files[f"word/{name}"] = content.encode() if isinstance(content, str) else content
    return zipped(
        {name: data.encode("latin-1") if isinstance(data, str) else data for name, data in files.items()}
    )


def _missing_namespaces(start):
    return " ".join(each for each in NAMESPACES.split() if f"{each.partition('=')[0]}=" not in start)
