"""PowerPoint files of 97 to 2003 ([MS-PPT]). `compound.py` says how they are changed."""

import re
from collections.abc import Iterator

from citewell_retrieval.parsing.blocks import Paragraph
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.office.compound import read_stream, texts_with_exponents, with_stream
from citewell_retrieval.parsing.office.conversion import HIDDEN_SLIDE_END, SLIDE_END, Conversion
from citewell_retrieval.parsing.office.ppt_records import Record, records_in
from citewell_retrieval.parsing.office.ppt_styles import set_off_raised_text
from citewell_retrieval.parsing.office.ppt_tables import is_table, table_blocks

_STREAM = "PowerPoint Document"
_SLIDE = 0x03EE
_SLIDE_SHOW_INFO = 0x03F9
_COLOR_SCHEME = 0x07F0
_LIST_STYLES = 0x0FAC
_STRING = 0x0FBA
_EMBEDDED_OBJECT = 0x1011
_COMMENT = 0x2EE0
_AUTHOR = 0  # which of a comment's strings
_COMMENT_TEXT = 1
_HIDDEN_FLAG = 0x04
_FIELD = "*"  # stands for a slide's number or date
# A paragraph's mask, the picture of its bullet if it has one, and `fBulletHasAutoNumber` ([MS-PPT] 2.9.27).
_NUMBERED = re.compile(rb"\0\0(\0[\x02\x03]|\x80[\x02\x03]..)\x01\0", re.DOTALL)


def read_ppt(file: File) -> Content:
    conversion = Conversion(file, texts_with_exponents, _without_field)
    stream = memoryview(bytearray(read_stream(file.data, _STREAM)))
    objects = 0
    for record in records_in(stream):
        if record.kind == _SLIDE:
            _mark_end(record, conversion.placeholder(list(_comments(record))))
            for table in list(filter(is_table, record.descendants())):
                table.overwrite(conversion.placeholder(table_blocks(table)))
        elif record.kind == _EMBEDDED_OBJECT:
            objects += 1
        if any(each.kind == _LIST_STYLES and _NUMBERED.search(each.content) for each in record.descendants()):
            conversion.embedded.warn("The numbers of lists were read as bullets; save it as .pptx")
        set_off_raised_text(record.descendants())
    slides = conversion.presentation(with_stream(file.data, _STREAM, bytes(stream)), "ppt")
    if objects:
        conversion.embedded.warn(
            f"Charts and other embedded objects ({objects}) were not read; save it as .pptx"
        )
    # anydoc doesn't tell which slide a picture is on.
    return conversion.embedded.content([*slides.blocks, *conversion.unplaced_pictures()], slides.title)


def _without_field(text: str) -> str:
    return "" if text.strip() == _FIELD else text


def _comments(slide: Record) -> Iterator[Paragraph]:
    for comment in (each for each in slide.descendants() if each.kind == _COMMENT):
        strings = {
            each.instance: str(each.content, "utf-16-le", "replace")
            for each in comment.children()
            if each.kind == _STRING
        }
        yield Paragraph(f"Comment by {strings.get(_AUTHOR) or 'a reader'}: {strings.get(_COMMENT_TEXT, '')}")


def _mark_end(slide: Record, last_text: str) -> None:
    """Write over the color scheme, which follows every slide's shapes."""
    show = slide.child(_SLIDE_SHOW_INFO)
    is_hidden = show is not None and show.content[10] & _HIDDEN_FLAG
    if scheme := slide.child(_COLOR_SCHEME):
        scheme.overwrite(HIDDEN_SLIDE_END if is_hidden else f"{last_text}\r{SLIDE_END}")
