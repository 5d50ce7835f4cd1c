"""Reads the appearance of sheets in Office Open XML, a row at a time."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from zipfile import ZipFile

from lxml import etree

from citewell_retrieval.parsing.spreadsheets.appearance import Appearance, Place
from citewell_retrieval.parsing.spreadsheets.number_formats import GENERAL, NumberFormat, number_format_of

_TRUE = ("1", "true")
_DIGITS = "0123456789"
_MAX_COLUMNS = 16_384  # in Excel
# Excel saves a copy of a thread for its older versions, after a notice about them.
_THREAD_NOTICE = re.compile(r"\A\[[^\]\n]*\]\s.*?linkid=\d+\s+", re.DOTALL)


def appearance_in_xlsx(archive: ZipFile) -> dict[str, Appearance]:
    [workbook] = _related(archive, "", "officeDocument").values()
    styles = [_xml(archive, part) for part in _related(archive, workbook, "styles").values()]
    formats = [number_format for each in styles for number_format in _formats(each)]
    bold_styles = {style for each in styles for style in _bold_styles(each)}
    parts = _related(archive, workbook, "worksheet", "chartsheet")
    found = {}
    for sheet in _xml(archive, workbook).iterfind("{*}sheets/{*}sheet"):
        relationship = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if part := parts.get(relationship):
            appearance = found[sheet.get("name", "")] = Appearance()
            _read_grid(archive, part, formats, bold_styles, appearance)
            _read_related_parts(archive, part, appearance)
    return found


def _xml(archive: ZipFile, part: str) -> etree._Element:
    return etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))


def _related(archive: ZipFile, part: str, *kinds: str) -> dict[str, str]:
    """Return the parts of some kinds that a part refers to, by the id of the relationship."""
    folder, name = posixpath.split(part)
    names = {each.lower().replace("\\", "/"): each for each in archive.namelist()}
    listing = names.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
    related = {}
    for each in _xml(archive, listing).iterfind("{*}Relationship") if listing else ():
        target = posixpath.normpath(posixpath.join(folder, each.get("Target", ""))).lstrip("/").lower()
        if posixpath.basename(each.get("Type", "")) in kinds and target in names:
            related[each.get("Id", "")] = names[target]
    return related


def _formats(styles: etree._Element) -> Iterator[NumberFormat]:
    """Yield the number format of each cell style."""
    codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    for style in styles.iterfind("{*}cellXfs/{*}xf"):
        format_id = style.get("numFmtId", "0")
        yield number_format_of(int(format_id), codes.get(format_id))


def _bold_styles(styles: etree._Element) -> Iterator[str]:
    bold_fonts = {
        str(index)
        for index, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if any(bold.get("val", "1") in _TRUE for bold in font.iterfind("{*}b"))
    }
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        if style.get("fontId") in bold_fonts:
            yield str(index)


def _read_grid(
    archive: ZipFile,
    part: str,
    formats: Sequence[NumberFormat],
    bold_styles: set[str],
    appearance: Appearance,
) -> None:
    by_style = {str(style): each for style, each in enumerate(formats) if each is not GENERAL}

    @cache  # most rows are styled alike, and can share one list
    def formats_of(styles: tuple[tuple[int, str], ...]) -> list[NumberFormat]:
        by_column = dict(styles)
        return [by_style.get(by_column.get(column, ""), GENERAL) for column in range(max(by_column) + 1)]

    number = 0
    tags = ("{*}row", "{*}col", "{*}autoFilter")
    for _, element in etree.iterparse(archive.open(part), tag=tags, resolve_entities=False):
        tag = etree.QName(element).localname
        is_hidden = element.get("hidden") in _TRUE
        is_grouped = element.get("outlineLevel", "0") != "0"
        if tag == "autoFilter":
            _read_filter(element, appearance)
        elif tag == "col" and is_hidden and not is_grouped:
            last = min(int(element.get("max", 0)), _MAX_COLUMNS)
            appearance.hidden_columns.update(range(int(element.get("min", 1)) - 1, last))
        elif tag == "row":
            number = int(element.get("r", number + 1))
            if is_hidden and not is_grouped:
                appearance.hidden_rows.add(number)
            appearance.has_folded_rows |= is_hidden and is_grouped
            if all(cell.get("s") in bold_styles for cell in element if len(cell)):
                appearance.bold_rows.add(number)
            if styles := tuple(_read_cells(element, number, by_style, appearance)):
                appearance.formats[number] = formats_of(styles)
            element.clear()


def _read_cells(
    row: etree._Element, number: int, by_style: dict[str, NumberFormat], appearance: Appearance
) -> Iterator[tuple[int, str]]:
    """Record the cells that have no value, and yield the column and style of each formatted one."""
    column = -1
    for cell in row:
        reference = cell.get("r")
        column = _column_of(reference.rstrip(_DIGITS)) if reference else column + 1
        if not len(cell):
            continue
        kind = cell.get("t")
        if kind == "e":
            if cell.get("vm"):  # the error only stands in for a value that older programs can't show
                appearance.unread.append("pictures or linked data within cells")
            appearance.errors[number, column] = cell.findtext("{*}v") or "#N/A"
        elif (
            kind not in ("str", "inlineStr") and str(cell[0].tag).endswith("}f") and not cell.findtext("{*}v")
        ):
            appearance.unsaved.append((number, column))
        elif (style := cell.get("s", "0")) in by_style:
            yield column, style


def _read_filter(auto_filter: etree._Element, appearance: Appearance) -> None:
    if auto_filter.find("{*}filterColumn") is not None:
        first, _, last = auto_filter.get("ref", "A1").partition(":")
        appearance.fold(range(place_of(first)[0], place_of(last or first)[0] + 1))


def _read_related_parts(archive: ZipFile, part: str, appearance: Appearance) -> None:
    for table in _related(archive, part, "table").values():
        for auto_filter in _xml(archive, table).iterfind("{*}autoFilter"):
            _read_filter(auto_filter, appearance)
    for comments in _related(archive, part, "comments").values():
        for comment in _xml(archive, comments).iter("{*}comment"):
            text = "".join(each.text or "" for each in comment.iter("{*}t"))
            appearance.comments[place_of(comment.get("ref", "A1"))] = _THREAD_NOTICE.sub("", text)
    if _related(archive, part, "oleObject", "package"):
        appearance.unread.append("an embedded object")
    for drawing in _related(archive, part, "drawing").values():
        shapes = _xml(archive, drawing)
        appearance.text_boxes += _text_boxes(shapes)
        if shapes.find(".//{*}blip") is not None:
            appearance.pictures.append(drawing)
        for chart in _related(archive, drawing, "chart", "chartEx").values():
            appearance.charts.append(_xml(archive, chart))


def _text_boxes(drawing: etree._Element) -> Iterator[str]:
    """A fallback only says that an older Excel can't show something."""
    for body in drawing.iter("{*}txBody"):
        if next(body.iterancestors("{*}Fallback"), None) is None:
            lines = ("".join(run.text or "" for run in line.iter("{*}t")) for line in body.iter("{*}p"))
            if text := "\n".join(lines).strip():
                yield text


def place_of(reference: str) -> Place:
    reference = reference.replace("$", "").partition(":")[0]
    letters = reference.rstrip(_DIGITS)
    return int(reference.removeprefix(letters) or 1), _column_of(letters)


@cache
def _column_of(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
