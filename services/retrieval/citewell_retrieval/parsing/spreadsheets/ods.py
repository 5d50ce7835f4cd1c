"""Reads the appearance of sheets in OpenDocument, which saves each cell's text as it is displayed."""

import re
from zipfile import ZipFile

from lxml import etree

from citewell_retrieval.parsing.spreadsheets.appearance import Appearance
from citewell_retrieval.parsing.spreadsheets.number_formats import GENERAL, PERCENT_POINTS, NumberFormat

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_FONT_WEIGHT = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}font-weight"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_LINK = "{http://www.w3.org/1999/xlink}href"
_TAGS = (
    *(f"{_TABLE}{name}" for name in ("table", "table-row", "table-column")),
    *(f"{_DRAW}{name}" for name in ("object", "object-ole", "image", "text-box", "custom-shape")),
    f"{_STYLE}style",
)
_FORMATTED = ("float", "percentage", "currency", "date", "time")
_PADDED = re.compile(r"0[\d-]{2,}")
_AROUND_DIGITS = re.compile(r"(\D*)\d(?:[\d\s.,'’]*\d)?(\D*)")
_MAX_COLUMNS = 16_384
_MAX_ROWS = 1_048_576


def appearance_in_ods(archive: ZipFile) -> dict[str, Appearance]:
    found = {}
    appearance = Appearance()
    number = 1
    column = 0
    bold_styles: set[str | None] = set()
    for _, element in etree.iterparse(archive.open("content.xml"), tag=_TAGS, resolve_entities=False):
        tag = etree.QName(element).localname
        if tag == "table-row":
            count = min(_count(element, "rows-repeated"), _MAX_ROWS - number + 1)
            _read_row(element, range(number, number + count), appearance)
            cell_styles = {cell.get(f"{_TABLE}style-name") for cell in element if len(cell)}
            if cell_styles and cell_styles <= bold_styles:
                appearance.bold_rows.add(number)
            number += count
        elif tag == "style":
            if any(properties.get(_FONT_WEIGHT) == "bold" for properties in element):
                bold_styles.add(element.get(f"{_STYLE}name"))
        elif tag == "table-column":
            count = min(_count(element, "columns-repeated"), _MAX_COLUMNS - column)
            if _is_hidden_by_hand(element):
                appearance.hidden_columns.update(range(column, column + count))
            column += count
        elif tag != "table":
            _read_shape(tag, element, appearance)
        else:
            found[element.get(f"{_TABLE}name", "")] = appearance
            appearance = Appearance()
            number = 1
            column = 0
        element.clear()
    return found


def _read_shape(tag: str, shape: etree._Element, appearance: Appearance) -> None:
    if tag.startswith("object"):
        appearance.unread.append("a chart or another embedded object")
    elif tag == "image" and shape.getprevious() is None:  # a later one is only a preview of what is before it
        appearance.pictures.append(shape.get(_LINK, "").removeprefix("./"))
    elif text := _text_of(shape):
        appearance.text_boxes.append(text)


def _count(element: etree._Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _is_hidden_by_hand(element: etree._Element) -> bool:
    groups = element.iterancestors(f"{_TABLE}table-row-group", f"{_TABLE}table-column-group")
    is_folded = any(group.get(f"{_TABLE}display") == "false" for group in groups)
    return element.get(f"{_TABLE}visibility") == "collapse" and not is_folded


def _read_row(row: etree._Element, numbers: range, appearance: Appearance) -> None:
    formats: dict[int, NumberFormat] = {}
    column = 0
    has_content = False
    for cell in row:
        columns = range(column, min(column + _count(cell, "columns-repeated"), _MAX_COLUMNS))
        column = columns.stop
        if len(cell) or cell.get(f"{_TABLE}formula") or cell.get(f"{_OFFICE}value-type"):
            has_content = True
            formats |= dict.fromkeys(columns, _read_cell(cell, numbers, columns, appearance))
    if not has_content:
        return
    by_column = [formats.get(each, GENERAL) for each in range(max(formats, default=0) + 1)]
    appearance.formats |= dict.fromkeys(numbers, by_column)
    if _is_hidden_by_hand(row):
        appearance.hidden_rows.update(numbers)
    elif row.get(f"{_TABLE}visibility", "visible") != "visible":
        appearance.has_folded_rows = True


def _read_cell(cell: etree._Element, numbers: range, columns: range, appearance: Appearance) -> NumberFormat:
    first = (numbers.start, columns.start)
    last = (first[0] + _count(cell, "rows-spanned") - 1, first[1] + _count(cell, "columns-spanned") - 1)
    if last != first:
        appearance.merges[first] = last
    for annotation in cell.iterfind(f"{_OFFICE}annotation"):
        appearance.comments[first] = _text_of(annotation)
    text = _text_of(cell)
    kind = cell.get(f"{_OFFICE}value-type")
    if kind == "string" and cell.find(f"{_DRAW}*") is not None:
        appearance.own_texts[first] = text  # calamine would add the shape's text
    places = ((number, column) for number in numbers for column in columns)
    if cell.get(f"{_CALC}value-type") == "error":
        appearance.errors |= dict.fromkeys(places, text if text.startswith("#") else "#VALUE!")
    elif cell.get(f"{_TABLE}formula") and not kind and cell.find("{*}p") is None:
        appearance.unsaved += places
    elif kind in _FORMATTED and text.strip("#"):
        around = _AROUND_DIGITS.fullmatch(text)
        unit = "".join(around.groups()).strip("()+-−., ") if around else ""
        unit = unit if kind == "percentage" else unit.replace("%", PERCENT_POINTS)
        is_code = kind == "float" and bool(_PADDED.fullmatch(text))
        return NumberFormat(unit=unit or cell.get(f"{_OFFICE}currency", ""), is_code=is_code, text=text)
    return GENERAL


def _text_of(element: etree._Element) -> str:
    return " ".join(" ".join("".join(each.itertext()) for each in element.iterfind("{*}p")).split())
