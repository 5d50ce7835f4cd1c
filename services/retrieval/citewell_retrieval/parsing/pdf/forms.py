"""Makes words of what people entered in a form, or typed onto a page. It is not in the page's own text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from citewell_retrieval.parsing.pdf.frames import Frame
from citewell_retrieval.parsing.pdf.page import Rect, Word

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKS = ("[ ]", "[x]")
_FONT_SIZE = 10  # a field often leaves it to the viewer
_TALLEST_SINGLE_LINE = 30  # points


def with_entries(words: list[Word], page: pypdfium2.PdfPage, frame: Frame) -> list[Word]:
    entries = list(_entries(page, frame))
    ticks = [entry for entry in entries if entry.text in _TICKS]
    if ticks:  # some forms print an empty box under each of their fields
        words = [
            word for word in words if word.text not in _TICKS or not any(map(word.holds_center_of, ticks))
        ]
    return words + entries


def _entries(page: pypdfium2.PdfPage, frame: Frame) -> Iterator[Word]:
    edges = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            text = " ".join(_text(annotation, page.formenv).split())
            if text and not raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
                raw.FPDFAnnot_GetRect(annotation, edges)
                left, right = sorted((edges.left, edges.right))
                bottom, top = sorted((edges.bottom, edges.top))
                yield _word(text, frame.upright(left, bottom, right, top))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _word(text: str, field: Rect) -> Word:
    top = field.top + (min(field.height, _TALLEST_SINGLE_LINE) - _FONT_SIZE) / 2
    right = min(field.right, field.left + len(text) * _FONT_SIZE / 2)
    return Word(field.left, top, right, top + _FONT_SIZE, text, _FONT_SIZE)


def _text(annotation: Any, form: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    if _field_flags(annotation, form) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
    if kind == -1:  # merging files often loses the form, and leaves its fields on the pages
        return _TICKS[state != "Off"] if state else _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return _TICKS[state != "Off" if state else bool(raw.FPDFAnnot_IsChecked(form, annotation))]
    if kind in (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE):
        return ""
    return _chosen(annotation, form) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _field_flags(annotation: Any, form: Any) -> int:
    own = ctypes.c_float()
    if raw.FPDFAnnot_GetNumberValue(annotation, b"Ff", own):
        return int(own.value)
    return max(int(raw.FPDFAnnot_GetFormFieldFlags(form, annotation)), 0) if form else 0


def _chosen(annotation: Any, form: Any) -> str:
    """Return the labels of a list's chosen options. The field's value may be a code that nobody sees."""
    return ", ".join(
        _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
    )


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that tell a string's length in bytes, and write it in UTF-16."""
    length = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (length // 2))()
    getter(*arguments, buffer, length)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
