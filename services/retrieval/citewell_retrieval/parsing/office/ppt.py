"""PowerPoint files of 97 to 2003 ([MS-PPT]). `compound.py` says how they are changed."""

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
_EMBEDDED_OBJECT = 0x1011
_HIDDEN_FLAG = 0x04
_FIELD = "*"  # stands for a slide's number or date


def read_ppt(file: File) -> Content:
    conversion = Conversion(file, texts_with_exponents)
    stream = memoryview(bytearray(read_stream(file.data, _STREAM)))
    objects = 0
    for record in records_in(stream):
        if record.kind == _SLIDE:
            _mark_end(record)
            for table in list(filter(is_table, record.descendants())):
                table.overwrite(conversion.placeholder(table_blocks(table)))
        elif record.kind == _EMBEDDED_OBJECT:
            objects += 1
        set_off_raised_text(record.descendants())
    slides = conversion.presentation(with_stream(file.data, _STREAM, bytes(stream)), "ppt")
    if objects:
        conversion.embedded.warn(
            f"Charts and other embedded objects ({objects}) were not read; save it as .pptx"
        )
    blocks = [each for each in slides.blocks if not (isinstance(each, Paragraph) and each.text == _FIELD)]
    # anydoc doesn't tell which slide a picture is on.
    return conversion.embedded.content([*blocks, *conversion.unplaced_pictures()], slides.title)


def _mark_end(slide: Record) -> None:
    """Write over the color scheme, which follows every slide's shapes."""
    show = slide.child(_SLIDE_SHOW_INFO)
    is_hidden = show is not None and show.content[10] & _HIDDEN_FLAG
    if scheme := slide.child(_COLOR_SCHEME):
        scheme.overwrite(HIDDEN_SLIDE_END if is_hidden else SLIDE_END)
