"""In a PowerPoint 97 file a table is a group of text boxes, whose places give its rows and columns."""

import struct

from citewell_retrieval.parsing.blocks import Block, Paragraph
from citewell_retrieval.parsing.grids import Cell, grid_blocks
from citewell_retrieval.parsing.inline import written
from citewell_retrieval.parsing.office.ppt_records import Record
from citewell_retrieval.parsing.office.ppt_styles import marked_text

# From [MS-ODRAW].
_GROUP = 0xF003
_TEXT_BOX = 0xF00D
_PLACE_IN_GROUP = 0xF00F
_MORE_PROPERTIES = 0xF122
_TABLE_PROPERTY = 0x039F


def is_table(record: Record) -> bool:
    shapes = record.children() if record.kind == _GROUP else []
    properties = shapes[0].child(_MORE_PROPERTIES) if shapes else None
    if properties is None:
        return False
    entries = struct.iter_unpack("<HI", properties.content[: 6 * properties.instance])
    return any(key == _TABLE_PROPERTY and value & 1 for key, value in entries)


def table_blocks(group: Record) -> list[Block]:
    cells: dict[tuple[range, range], Cell] = {}  # by the heights and widths that each covers
    for shape in group.children()[1:]:
        if place := shape.child(_PLACE_IN_GROUP):
            left, top, right, bottom = struct.unpack("<4i", place.content)
            box = shape.child(_TEXT_BOX)
            text = written(marked_text(box.children())) if box else ""
            if left < right and top < bottom:  # the others are its rules
                cells[range(top, bottom), range(left, right)] = Cell([Paragraph(text)] if text else [])
    tops = sorted({down.start for down, _ in cells})
    lefts = sorted({across.start for _, across in cells})
    grid = [[Cell() for _ in lefts] for _ in tops]
    for (down, across), cell in cells.items():
        for row, top in enumerate(tops):
            for column, left in enumerate(lefts):
                if top in down and left in across and not grid[row][column].blocks:
                    grid[row][column] = cell
    return grid_blocks(grid, header_rows=0)
