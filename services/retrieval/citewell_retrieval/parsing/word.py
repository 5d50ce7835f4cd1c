"""Word files."""

import re
from io import BytesIO
from zipfile import ZipFile

import mammoth

from citewell_retrieval.parsing.archives import check_expansion
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.html import as_markdown
from citewell_retrieval.parsing.markdown import outline

_STYLES = "p[style-name='Title'] => h1:fresh"
_LATE_ROW = re.compile(rb'<w:gridBefore w:val="(\d{1,2})" ?/>.*?</w:trPr>', re.DOTALL)


def read_docx(file: File) -> Content:
    check_expansion(file.data)
    html = mammoth.convert_to_html(
        _with_full_rows(file.data), style_map=_STYLES, convert_image=lambda _: []
    ).value
    return outline(*as_markdown(html))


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
