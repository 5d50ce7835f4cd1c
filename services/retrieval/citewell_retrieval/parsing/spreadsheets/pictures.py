"""Reads the text in a workbook's pictures."""

import posixpath
from collections.abc import Iterator, Sequence

from lxml import etree

from citewell_retrieval.parsing.blocks import Block, Heading
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.embedded import Embedded
from citewell_retrieval.parsing.office.drawings import choose_alternatives, read_drawings
from citewell_retrieval.parsing.office.package import PART_ERRORS, Package
from citewell_retrieval.parsing.spreadsheets.files import Sheet


def read_pictures(file: File, sheets: Sequence[Sheet]) -> Content:
    package = Package(file.data)
    embedded = Embedded(file)
    blocks: list[Block] = []
    for sheet in sheets:
        embedded.place = f"Sheet {sheet.name}"
        if found := [block for part in sheet.appearance.pictures for block in _read(part, package, embedded)]:
            blocks += [Heading(f"Pictures in {sheet.heading}"), *found]
    return embedded.content(blocks)


def _read(part: str, package: Package, embedded: Embedded) -> Iterator[Block]:
    name = posixpath.basename(part)
    try:
        if not part.endswith(".xml"):
            yield from embedded.picture(name, package.read(part))
            return
        drawing = package.xml(part)
    except PART_ERRORS:
        embedded.warn(f"The picture {name} was not read: it is damaged, or not stored in the file")
        return
    choose_alternatives(drawing)
    etree.strip_elements(drawing, "{*}graphicFrame")  # charts are read with their sheet
    for _, blocks in read_drawings(drawing, part, package, embedded):
        yield from blocks
