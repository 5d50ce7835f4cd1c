"""Finds what is drawn on a page: rules and shading for tables, and pictures that may hold text."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from citewell_retrieval.parsing.pdf import fast_calls
from citewell_retrieval.parsing.pdf.frames import Frame
from citewell_retrieval.parsing.pdf.page import Rect, bounds

_THICKEST_RULE = 3  # points
_STRAIGHT = 0.5  # how far a rule may stray from the horizontal or the vertical
WHITE = (255, 255, 255)
_NEARLY_WHITE = 250
_LIGHT = 170
_RECTANGLE_SEGMENTS = 5

_OPAQUE = 255
_SLANT = 0.002
_SMALLEST_SIGN = 2  # points
_LARGEST_SIGN = 24

_Colour = tuple[int, int, int]
Text = tuple[
    int, Any, PdfMatrix | None
]  # its place in the order of drawing, PDFium's object, its groups' matrix


class Shape(Enum):
    SQUARE = auto()  # hollow
    RING = auto()  # hollow, and round or with round corners
    DISC = auto()  # the same, but filled
    CHECK = auto()
    OTHER = auto()


@dataclass(slots=True, eq=False)
class Sign(Rect):
    """A shape of about a letter's size."""

    shape: Shape


class Layer(NamedTuple):
    """A text or a rectangle, with its place in the order of drawing."""

    order: int
    area: Rect
    colour: _Colour
    item: Any  # PDFium's object


@dataclass
class Graphics:
    rules: list[Rect] = field(default_factory=list)
    fills: list[Rect] = field(default_factory=list)
    images: list[Rect] = field(default_factory=list)
    outlines: list[Rect] = field(default_factory=list)  # filled shapes with curves, as letters are
    invisible_text: list[Rect] = field(default_factory=list)  # as a scanner's OCR leaves it
    covers: list[Layer] = field(default_factory=list)  # opaque rectangles, white ones too
    texts: list[Text] = field(default_factory=list)
    signs: list[Sign] = field(default_factory=list)


def read_graphics(page: pypdfium2.PdfPage, frame: Frame) -> Graphics:
    reader = _GraphicsReader(frame)
    texts = reader.found.texts
    objects = _objects(page.raw, raw.FPDFPage_CountObjects, fast_calls.get_page_object, None)
    for order, (kind, item, matrix) in enumerate(objects):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            texts.append((order, item, matrix))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            reader.read_path(item, matrix, order)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            reader.read_image(item, matrix)
    reader.sort_thin_shapes()
    for _, text, matrix in texts if reader.found.images else ():
        reader.read_text(text, matrix)
    return reader.found


def doubtful_texts(texts: Iterable[Text], covers: Sequence[Layer], frame: Frame) -> Iterator[Layer]:
    """Return the texts that are drawn before a cover, or in the colour of one or of the paper."""
    reader = _GraphicsReader(frame)
    backgrounds = {WHITE, *(cover.colour for cover in covers)}
    last_cover = covers[-1].order if covers else 0
    for order, text, matrix in texts:
        colour = reader.fill_colour(text)
        # Transparent text is often the text layer of a title that is drawn as a picture.
        if (colour in backgrounds or order < last_cover) and reader.alpha.value:
            yield Layer(order, reader.area(text, matrix), colour, text)


def widen_bare_columns(page: pypdfium2.PdfPage) -> bool:
    """Slant the texts that have no width a little, and tell whether there were any.

    A vertical line has none if the machine lacks its font, and PDFium then leaves it out of the page's text.
    """
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    has_widened = False
    for kind, item, _ in _objects(page.raw, raw.FPDFPage_CountObjects, fast_calls.get_page_object, None):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
            if right.value - left.value < _SLANT and top.value - bottom.value > 1:
                raw.FPDFPageObj_Transform(item, 1, 0, _SLANT, 1, -_SLANT * top.value, 0)
                has_widened = True
    return has_widened


def _objects(
    parent: Any, count: Any, child: Any, matrix: PdfMatrix | None
) -> Iterator[tuple[int, Any, PdfMatrix | None]]:
    """Return the objects in the order of drawing, each with its kind and the matrix of its groups."""
    items = [child(parent, index) for index in range(count(parent))]
    for item, kind in zip(items, map(fast_calls.get_object_type, items), strict=True):
        if kind == raw.FPDF_PAGEOBJ_FORM:
            inner = _matrix_of(item, matrix)
            yield from _objects(item, raw.FPDFFormObj_CountObjects, fast_calls.get_form_object, inner)
        else:
            yield kind, item, matrix


class _GraphicsReader:
    """It calls PDFium directly, because a page has thousands of objects and pypdfium2's classes are slow."""

    def __init__(self, frame: Frame) -> None:
        self.found = Graphics()
        self._frame = frame
        self._thin: list[tuple[Rect, _Colour]] = []
        self._shades: set[_Colour] = set()
        self._floats = [ctypes.c_float() for _ in range(4)]
        self._float_pointers = tuple(map(ctypes.byref, self._floats))
        self._colour = [ctypes.c_uint() for _ in range(4)]
        self._colour_pointers = tuple(map(ctypes.byref, self._colour))
        self.alpha = self._colour[3]  # of the colour that was looked up last
        self._fill_mode = ctypes.c_int()
        self._is_stroked = ctypes.c_int()

    def read_image(self, image: Any, matrix: PdfMatrix | None) -> None:
        area = self.area(image, matrix)
        (self.found.rules if _is_rule(area) else self.found.images).append(area)

    def read_text(self, text: Any, matrix: PdfMatrix | None) -> None:
        if fast_calls.get_render_mode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            self.found.invisible_text.append(self.area(text, matrix))

    def read_path(self, path: Any, matrix: PdfMatrix | None, order: int) -> None:
        raw.FPDFPath_GetDrawMode(path, self._fill_mode, self._is_stroked)
        is_stroked = bool(self._is_stroked.value)
        colour = self.fill_colour(path) if self._fill_mode.value else WHITE
        is_opaque = self._fill_mode.value and self.alpha.value == _OPAQUE
        is_filled = min(colour) < _NEARLY_WHITE
        segments = raw.FPDFPath_CountSegments(path)
        area = self.area(path, matrix)
        thickness = min(area.width, area.height)
        if is_opaque and segments <= _RECTANGLE_SEGMENTS + 1 and thickness > _THICKEST_RULE:
            self.found.covers.append(Layer(order, area, colour, path))
        if not (is_stroked or is_filled):
            return
        if not is_stroked and segments <= _RECTANGLE_SEGMENTS:
            self._add_filled(area, colour)
            return
        figures = self._straight_figures(path, segments, _matrix_of(path, matrix))
        if figures is None and is_filled:
            self.found.outlines.append(area)
        if figures is None:
            round_shape = Shape.DISC if is_filled else Shape.RING
            self._add_sign(area, round_shape if _is_even(area) else Shape.OTHER)
        for corners in figures or ():
            self._add_figure(corners, colour if is_filled else None, is_stroked)

    def _add_figure(self, corners: list[Rect], colour: _Colour | None, is_stroked: bool) -> None:
        area = bounds(corners)
        edges = list(map(bounds, pairwise(corners)))
        straight = [edge for edge in edges if min(edge.width, edge.height) < _STRAIGHT]
        if colour and len(corners) <= _RECTANGLE_SEGMENTS + 1:
            self._add_filled(area, colour)
        if is_stroked:
            self.found.rules += straight
        is_hollow = colour is None or sum(colour) / 3 > _LIGHT
        if len(straight) < len(edges):
            self._add_sign(area, Shape.CHECK if _is_check(corners) else Shape.OTHER)
        elif is_stroked and is_hollow and len(edges) >= 4 and _is_even(area):
            self._add_sign(area, Shape.SQUARE)

    def _add_sign(self, area: Rect, shape: Shape) -> None:
        if _SMALLEST_SIGN < area.width < _LARGEST_SIGN and _SMALLEST_SIGN < area.height < _LARGEST_SIGN:
            self.found.signs.append(Sign(area.left, area.top, area.right, area.bottom, shape))

    def _add_filled(self, area: Rect, colour: _Colour) -> None:
        if min(area.width, area.height) <= _THICKEST_RULE:
            self._thin.append((area, colour))
        else:
            self.found.fills.append(area)
            self._shades.add(colour)

    def sort_thin_shapes(self) -> None:
        """A thin shape is a rule, unless it has the colour of the shading, as a narrow spacer cell does."""
        for area, colour in self._thin:
            is_shading = colour in self._shades and sum(colour) / 3 > _LIGHT
            (self.found.fills if is_shading else self.found.rules).append(area)

    def fill_colour(self, path: Any) -> _Colour:
        red, green, blue, alpha = self._colour
        if not fast_calls.get_fill_color(path, *self._colour_pointers):
            return (0, 0, 0)  # a pattern
        return (red.value, green.value, blue.value) if alpha.value else WHITE

    def area(self, item: Any, matrix: PdfMatrix | None) -> Rect:
        left, bottom, right, top = self._floats
        fast_calls.get_object_bounds(item, *self._float_pointers)
        edges = (left.value, bottom.value, right.value, top.value)
        return self._frame.upright(*(matrix.on_rect(*edges) if matrix else edges))

    def _straight_figures(self, path: Any, segments: int, matrix: PdfMatrix) -> list[list[Rect]] | None:
        """Return the corners of each of a path's figures, or nothing if it has a curve."""
        figures: list[list[Rect]] = []
        for kind, is_closing, corner in self._segments(path, segments, matrix):
            if kind == raw.FPDF_SEGMENT_BEZIERTO:
                return None
            if kind == raw.FPDF_SEGMENT_MOVETO or not figures:
                figures.append([])
            figures[-1].append(corner)
            if is_closing:
                figures[-1].append(figures[-1][0])
        return figures

    def _segments(self, path: Any, count: int, matrix: PdfMatrix) -> Iterator[tuple[int, bool, Rect]]:
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            raw.FPDFPathSegment_GetPoint(segment, self._floats[0], self._floats[1])
            x, y = matrix.on_point(self._floats[0].value, self._floats[1].value)
            corner = self._frame.upright(x, y, x, y)
            yield raw.FPDFPathSegment_GetType(segment), raw.FPDFPathSegment_GetClose(segment), corner


def _is_even(area: Rect) -> bool:
    return abs(area.width - area.height) < 0.15 * area.width


def _is_check(corners: list[Rect]) -> bool:
    """Tell whether a stroke goes a little way down, and then further up."""
    if len(corners) != 3:
        return False
    left, low, right = sorted(corners, key=lambda corner: corner.left)
    return right.top + 1 < left.top < low.top


def _is_rule(image: Rect) -> bool:
    """Some programs draw rules as images. A scan may come in strips, but not in such thin ones."""
    return min(image.width, image.height) <= _THICKEST_RULE / 2


def _matrix_of(item: Any, outer: PdfMatrix | None) -> PdfMatrix:
    values = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, values)
    matrix = PdfMatrix.from_raw(values)
    return matrix.multiply(outer) if outer else matrix
