"""The functions of PDFium that are called for every word or object of a page.

Through `pypdfium2.raw`, ctypes converts each argument and releases the GIL, which takes longer than these
functions do. Here it does neither, so the caller must pass C's own types: an `int` only where C takes an
`int`, a handle as PDFium gave it, and `ctypes.byref(value)` for a pointer to a result.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from pypdfium2 import raw


def _without_conversions(function: Any) -> Callable[..., Any]:
    return ctypes.cast(function, ctypes.PYFUNCTYPE(function.restype))


get_page_object = _without_conversions(raw.FPDFPage_GetObject)
get_form_object = _without_conversions(raw.FPDFFormObj_GetObject)
get_object_type = _without_conversions(raw.FPDFPageObj_GetType)
get_object_bounds = _without_conversions(raw.FPDFPageObj_GetBounds)
get_fill_color = _without_conversions(raw.FPDFPageObj_GetFillColor)
get_render_mode = _without_conversions(raw.FPDFTextObj_GetTextRenderMode)

get_font_info = _without_conversions(raw.FPDFText_GetFontInfo)
get_loose_char_box = _without_conversions(raw.FPDFText_GetLooseCharBox)
get_text_object = _without_conversions(raw.FPDFText_GetTextObject)
is_generated = _without_conversions(raw.FPDFText_IsGenerated)
