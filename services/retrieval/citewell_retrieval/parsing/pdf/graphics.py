"""Finds what is drawn on a page: rules and shading for tables, and pictures that may hold text."""

import ctypes
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from citewell_retrieval.parsing.pdf.frames import Frame
from citewell_retrieval.parsing.pdf.page import Rect, bounds

_THICKEST_RULE = 3  # points
_STRAIGHT = 0.5  # how far a rule may stray from the horizontal or the vertical
_WHITE = (255, 255, 255)
_NEARLY_WHITE = 250
_LIGHT = 170
_RECTANGLE_SEGMENTS = 5

_Colour = tuple[int, int, int]


@dataclass
class Graphics:
    rules: list[Rect] = field(default_factory=list)
    fills: list[Rect] = field(default_factory=list)
    images: list[Rect] = field(default_factory=list)
    outlines: list[Rect] = field(default_factory=list)  # filled shapes with curves, as letters are
    invisible_text: list[Rect] = field(default_factory=list)  # over an image, as a scanner's OCR leaves it


def read_graphics(page: pypdfium2.PdfPage, frame: Frame) -> Graphics:
    reader = _GraphicsReader(frame)
    for kind, item, matrix in _objects(page, (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE)):
        if kind == raw.FPDF_PAGEOBJ_PATH:
            reader.read_path(item, matrix)
        else:
            reader.read_image(item, matrix)
    reader.sort_thin_shapes()
    for _, text, matrix in _objects(page, (raw.FPDF_PAGEOBJ_TEXT,)) if reader.found.images else ():
        reader.read_text(text, matrix)
    return reader.found


def _objects(page: pypdfium2.PdfPage, kinds: Container[int]) -> Iterator[tuple[int, Any, PdfMatrix | None]]:
    """Return the objects of some kinds, each with the matrix of the groups that it is in."""
    pending: list[tuple[Any, Any, Any, PdfMatrix | None]] = [
        (page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, None)
    ]
    while pending:
        parent, count, child, matrix = pending.pop()
        for index in range(count(parent)):
            item = child(parent, index)
            kind = raw.FPDFPageObj_GetType(item)
            if kind in kinds:
                yield kind, item, matrix
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                inner = _matrix_of(item, matrix)
                pending.append((item, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner))


class _GraphicsReader:
    """It calls PDFium directly, because a page has thousands of objects and pypdfium2's classes are slow."""

    def __init__(self, frame: Frame) -> None:
        self.found = Graphics()
        self._frame = frame
        self._thin: list[tuple[Rect, _Colour]] = []
        self._shades: set[_Colour] = set()
        self._floats = [ctypes.c_float() for _ in range(4)]
        self._colour = [ctypes.c_uint() for _ in range(4)]
        self._fill_mode = ctypes.c_int()
        self._is_stroked = ctypes.c_int()

    def read_image(self, image: Any, matrix: PdfMatrix | None) -> None:
        area = self._area(image, matrix)
        (self.found.rules if _is_rule(area) else self.found.images).append(area)

    def read_text(self, text: Any, matrix: PdfMatrix | None) -> None:
        if raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            self.found.invisible_text.append(self._area(text, matrix))

    def read_path(self, path: Any, matrix: PdfMatrix | None) -> None:
        raw.FPDFPath_GetDrawMode(path, self._fill_mode, self._is_stroked)
        is_stroked = bool(self._is_stroked.value)
        colour = self._fill_colour(path) if self._fill_mode.value else _WHITE
        is_filled = min(colour) < _NEARLY_WHITE
        if not (is_stroked or is_filled):
            return
        segments = raw.FPDFPath_CountSegments(path)
        if not is_stroked and segments <= _RECTANGLE_SEGMENTS:
            self._add_filled(self._area(path, matrix), colour)
            return
        figures = self._straight_figures(path, segments, _matrix_of(path, matrix))
        if figures is None:
            if is_filled:
                self.found.outlines.append(self._area(path, matrix))
            return
        for corners in figures:
            if is_filled and len(corners) <= _RECTANGLE_SEGMENTS + 1:
                self._add_filled(bounds(corners), colour)
            if is_stroked:
                edges = map(bounds, pairwise(corners))
                self.found.rules += [edge for edge in edges if min(edge.width, edge.height) < _STRAIGHT]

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

    def _fill_colour(self, path: Any) -> _Colour:
        red, green, blue, alpha = self._colour
        if not raw.FPDFPageObj_GetFillColor(path, red, green, blue, alpha):
            return (0, 0, 0)  # a pattern
        return (red.value, green.value, blue.value) if alpha.value else _WHITE

    def _area(self, item: Any, matrix: PdfMatrix | None) -> Rect:
        left, bottom, right, top = self._floats
        raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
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


def _is_rule(image: Rect) -> bool:
    """Some programs draw rules as images. A scan may come in strips, but not in such thin ones."""
    return min(image.width, image.height) <= _THICKEST_RULE / 2


def _matrix_of(item: Any, outer: PdfMatrix | None) -> PdfMatrix:
    values = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, values)
    matrix = PdfMatrix.from_raw(values)
    return matrix.multiply(outer) if outer else matrix
