"""Works out what a spreadsheet's hidden and edited passages do to its rows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from citewell_retrieval.data.sheets.lines import Line, Role, lines_in
from citewell_retrieval.data.sheets.released_lines import released_lines_in
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.rendering import render
from citewell_retrieval.parsing.spreadsheets.cells import Cells
from citewell_retrieval.parsing.spreadsheets.files import sheets_in
from citewell_retrieval.parsing.spreadsheets.writing import write_sheets
from citewell_retrieval.parsing.tables import cells_in

_OPENING_HEADINGS = re.compile(r"\A(#{1,6} .*\n+)+")
_RULE = re.compile(r":?-+:?")


class Effect(Enum):
    REMOVED = auto()
    CHANGED = auto()
    ADDED = auto()  # to the table of the line
    UNREADABLE = auto()  # text that is no row has been put among the rows


@dataclass(frozen=True)
class RowEdit:
    effect: Effect
    line: Line
    cells: dict[int, str] = field(default_factory=dict)  # the new ones, by their column in the sheet


@dataclass
class _Stretch:
    """Whole lines, and the edits within them. A row that is longer than a passage can have several."""

    first: int
    stop: int
    start: int
    end: int
    is_hidden: bool


def row_edits(ending: str, file: File, text: EditedText) -> list[RowEdit]:
    """Raises `UnreadableFile` if the text is not the file's."""
    if not text.overrides:
        return []
    written = write_sheets(sheets_in(ending, file))
    rendered = render(written.blocks)
    is_current = text.as_read.startswith(rendered.text)  # the text of pictures may follow
    lines = list(lines_in(written, rendered) if is_current else released_lines_in(ending, file, text.as_read))
    edits: list[RowEdit] = []
    for stretch in _stretches(lines, text):
        touched = lines[stretch.first : stretch.stop]
        wording = text.between(stretch.start, stretch.end)
        if stretch.is_hidden:
            edits += (RowEdit(Effect.REMOVED, line) for line in touched)
            continue
        edits += _prose_removed(touched, text.as_read, wording)
        if form := touched[-1].form:
            answer = touched[-1]
            # The first answer's passage opens with the sheet's headings.
            own_wording = _OPENING_HEADINGS.sub("", wording) if stretch.start < answer.start else wording
            edits += _changes(answer, form.read(own_wording, answer.cells))
        else:
            edits += _compare(touched, text.as_read[stretch.start : stretch.end], wording)
    return edits


def _stretches(lines: Sequence[Line], text: EditedText) -> list[_Stretch]:
    stretches: list[_Stretch] = []
    for passage in (edit.passage for edit in text.overrides):
        first = bisect_right(lines, passage.start, key=lambda line: line.end)
        stop = bisect_left(lines, passage.end, key=lambda line: line.start)
        if first >= stop:
            continue  # it has no rows, but a chart, say
        start = min(lines[first].start, passage.start)
        end = max(lines[stop - 1].end, passage.end)
        stretch = _Stretch(first, stop, start, end, passage.disabled)
        if stretches and stretches[-1].stop > first:
            earlier = stretches.pop()
            stretch = _Stretch(earlier.first, stop, earlier.start, end, earlier.is_hidden or passage.disabled)
        stretches.append(stretch)
    return stretches


def _prose_removed(touched: Sequence[Line], as_read: str, wording: str) -> Iterator[RowEdit]:
    kept = wording.split("\n")
    for line in touched:
        if line.role is Role.PROSE and as_read[line.start : line.end] not in kept:
            yield RowEdit(Effect.REMOVED, line)


def _compare(touched: Sequence[Line], original: str, wording: str) -> Iterator[RowEdit]:
    """Pair each edited row with the old row that it is most like, so that a total stays a total."""
    in_tables = [line for line in touched if line.role is not Role.PROSE]
    unpaired = [line for line in in_tables if line.role is Role.ROW]
    if not in_tables:
        return
    rows, others = _read_rows(wording, original, in_tables)
    paired: dict[int, Line] = {}
    pairs = [(line, index) for line in unpaired for index in rows if len(rows[index]) == len(line.cells)]
    for line, index in sorted(pairs, key=lambda pair: -_likeness(pair[0], rows[pair[1]])):
        # With as many rows as before, each was rewritten in its place.
        is_match = _likeness(line, rows[index]) or len(rows) - len(paired) == len(unpaired)
        if index not in paired and line in unpaired and is_match:
            paired[index] = line
            unpaired.remove(line)
            yield from _changes(line, rows[index])
    yield from (RowEdit(Effect.REMOVED, line) for line in unpaired)

    for index in (each for each in rows if each not in paired):
        nearest = sorted(paired, key=lambda other: (other > index, abs(other - index)))
        neighbours = [*(paired[other] for other in nearest), *in_tables]
        line = next(each for each in neighbours if len(each.cells) == len(rows[index]))
        yield RowEdit(Effect.ADDED, line, dict(zip(line.columns, rows[index], strict=True)))
    if any("|" in each for each in others) or (unpaired and others):
        yield RowEdit(Effect.UNREADABLE, (unpaired or in_tables)[0])


def _read_rows(wording: str, original: str, lines: Sequence[Line]) -> tuple[dict[int, Cells], list[str]]:
    """Return the rows of an edited text by their place in it, and its new lines that are no rows."""
    texts = [each.strip() for each in wording.split("\n")]
    old_texts = {each.strip() for each in original.split("\n")}
    widths = {len(line.cells) for line in lines}
    rows = {index: cells_in(text) for index, text in enumerate(texts) if "|" in text}
    headers = _header_lines(rows, [line.cells for line in lines if line.role is Role.ROW])
    rows = {index: cells for index, cells in rows.items() if index not in headers and len(cells) in widths}
    others = [
        text
        for index, text in enumerate(texts)
        if text and index not in rows and index not in headers and text not in old_texts
    ]
    return rows, others


def _header_lines(rows: dict[int, Cells], old_rows: Sequence[Cells]) -> Collection[int]:
    """A table's second line is its rule if it has only dashes, unless the sheet had such a row of its own."""

    def is_rule(cells: Cells) -> bool:
        return all(_RULE.fullmatch(cell.strip()) for cell in cells)

    new_rules = sum(map(is_rule, rows.values())) - sum(map(is_rule, old_rows))
    rules = [index for index in rows if is_rule(rows[index]) and index - 1 in rows and index - 2 not in rows]
    return {each for index in rules[: max(new_rules, 0)] for each in (index - 1, index)}


def _likeness(line: Line, cells: Cells) -> int:
    return sum(bool(new) and _is_same(old, new) for old, new in zip(line.cells, cells, strict=True))


def _is_same(old: str, new: str) -> bool:
    return old.split() == new.split()


def _changes(line: Line, cells: Cells) -> Iterator[RowEdit]:
    """Name only the cells that differ, so that the others keep their unrounded values."""
    compared = zip(line.columns, line.cells, cells, strict=True)
    if changed := {column: new for column, old, new in compared if not _is_same(old, new)}:
        yield RowEdit(Effect.CHANGED, line, changed)
