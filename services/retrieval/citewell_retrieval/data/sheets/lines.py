"""Finds where each of a spreadsheet's rows stands in its document's text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from citewell_retrieval.parsing.blocks import Table
from citewell_retrieval.parsing.rendering import Rendered
from citewell_retrieval.parsing.spreadsheets.answers import AnswerForm
from citewell_retrieval.parsing.spreadsheets.cells import Cells
from citewell_retrieval.parsing.spreadsheets.writing import Written


class Role(Enum):
    PROSE = auto()  # a title or a note
    HEADER = auto()
    ROW = auto()


@dataclass(frozen=True)
class Line:
    role: Role
    sheet: str
    number: int  # of its row in the sheet
    columns: Sequence[int]  # in the sheet, one for each of its cells
    cells: Cells  # as displayed
    start: int
    end: int
    form: AnswerForm | None = None  # if it is a question with its answer


def lines_in(written: Written, rendered: Rendered) -> Iterator[Line]:
    for each in rendered.blocks:
        if not (origin := written.origins.get(id(each.block))):
            continue
        if isinstance(each.block, Table):
            rows = zip(origin.numbers, (each.block.header, *each.block.rows), each.rows, strict=True)
            for index, (number, row, place) in enumerate(rows):
                role = Role.ROW if index else Role.HEADER
                yield Line(
                    role, origin.sheet, number, origin.columns, list(row.cells), place.start, place.end
                )
        else:
            role = Role.ROW if origin.form else Role.PROSE
            [number] = origin.numbers
            yield Line(
                role, origin.sheet, number, origin.columns, origin.cells, each.start, each.end, origin.form
            )
