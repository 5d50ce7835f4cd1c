"""The pictures, charts, SmartArt and embedded files of Word and PowerPoint."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

import anydoc
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.blocks import Block, Box, ListItem
from citewell_retrieval.parsing.charts import chart_blocks
from citewell_retrieval.parsing.embedded import Embedded, on_page
from citewell_retrieval.parsing.formats import can_read, ending_of
from citewell_retrieval.parsing.office.package import (
    PART_ERRORS,
    Package,
    attribute,
    local_name,
    replace_by_children,
)

# The elements that refer to another part, and what a warning calls it.
_KINDS = {
    "blip": "picture",
    "imagedata": "picture",
    "chart": "chart",
    "relIds": "SmartArt",
    "OLEObject": "embedded object",
    "oleObj": "embedded object",
    "altChunk": "embedded document",
    "videoFile": "video",
    "audioFile": "recording",
    "contentPart": "handwriting",
}
_READABLE = ("{*}t", "{*}chart", "{*}blip", "{*}oleObj")
_CROP_UNIT = 100_000


def choose_alternatives(root: Element) -> None:
    """Office writes newer content twice, for itself and for older programs. Keep one of the two."""
    for alternatives in reversed(root.findall(".//{*}AlternateContent")):
        readable = (each for each in alternatives if next(each.iter(*_READABLE), None) is not None)
        replace_by_children(alternatives, next(readable, alternatives.find("{*}Choice")))


def read_drawings(
    root: Element, part: str, package: Package, embedded: Embedded
) -> Iterator[tuple[Element, list[Block]]]:
    """Yield each element that refers to a drawing, and the drawing's blocks. anydoc then passes it by."""
    targets = package.targets(part)
    for reference in list(root.iter(*(f"{{*}}{name}" for name in _KINDS))):
        kind = _KINDS[local_name(reference)]
        ids = (attribute(reference, name) for name in ("embed", "dm", "id", "link"))
        target = targets.get(next(filter(None, ids), ""))
        is_preview = kind == "picture" and _is_in_object(reference)
        blocks: list[Block] = []
        if target and not is_preview:
            try:
                blocks = _read(kind, reference, target, package, embedded)
            except PART_ERRORS:
                cause = "it is damaged" if target in package else "it is not stored in the file"
                embedded.warn(f"The {kind} {_name(target)} was not read: {cause}")
        reference.attrib.clear()
        yield reference, on_page(blocks, None)


def _is_in_object(picture: Element) -> bool:
    holders = picture.iterancestors("{*}object", "{*}graphicFrame")
    return any(next(each.iter("{*}OLEObject", "{*}oleObj"), None) is not None for each in holders)


def _name(target: str) -> str:
    return posixpath.basename(target.partition("?")[0].replace("\\", "/"))


def _read(kind: str, reference: Element, target: str, package: Package, embedded: Embedded) -> list[Block]:
    name = _name(target)
    if kind == "picture":
        return embedded.picture(name, package.read(target), _visible_area(reference))
    if kind == "chart":
        return chart_blocks(package.xml(target))
    if kind == "SmartArt":
        return _smart_art(package.xml(target))
    if kind.startswith("embedded"):
        data = package.read(target)
        ending = anydoc.format_from_bytes(data) or ending_of(name)
        if can_read(ending):
            return embedded.file(name, data, kind, ending)
    if program := reference.get("ProgID") or reference.get("progId"):
        name = f"{name} ({program})"
    embedded.warn(f"The {kind} {name} was not read: its format can't be read")
    return []


def _visible_area(picture: Element) -> Box:
    """What was cropped away is still in the file, but no one sees it."""
    crop = next(picture.itersiblings("{*}srcRect"), None)
    sides = ("" if crop is None else crop.get(side, "") for side in "ltrb")
    left, top, right, bottom = (int(side) / _CROP_UNIT if side.isdecimal() else 0 for side in sides)
    return Box(left, top, 1 - right, 1 - bottom)


def _smart_art(model: Element) -> list[Block]:
    """Return the outline that its author typed, so that an organization chart keeps who is under whom."""
    points = {point.get("modelId"): point for point in model.iterfind("{*}ptLst/{*}pt")}
    links = [link for link in model.iterfind("{*}cxnLst/{*}cxn") if link.get("type", "parOf") == "parOf"]
    children = defaultdict(list)
    for link in sorted(links, key=lambda link: int(link.get("srcOrd", "0"))):
        children[link.get("srcId")].append(link.get("destId"))

    def outline(point_id: str | None, depth: int) -> Iterator[Block]:
        if (point := points.pop(point_id, None)) is None:
            return
        lines = (
            "".join(run.text or " " for run in line.iter("{*}t", "{*}br")) for line in point.iter("{*}p")
        )
        if text := " ".join(lines).strip():
            yield ListItem(text, depth=depth)
        for child in children[point_id]:
            yield from outline(child, depth + 1 if text else depth)

    in_outline = {link.get("destId") for link in links}
    return [item for point_id in list(points) if point_id not in in_outline for item in outline(point_id, 0)]
