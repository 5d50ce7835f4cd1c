"""Works out what a spreadsheet's hidden and edited passages do to its rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.sheets import rows_for_passages, sheets_in, without_marks
from citewell_retrieval.parsing.tables import SheetForm, cell_text

Cells = list[str]


@dataclass
class RowChanges:
    """Rows go by their numbers in the sheet."""

    removed: list[int] = field(default_factory=list)
    changed: dict[int, Cells] = field(default_factory=dict)
    added: list[Cells] = field(default_factory=list)
    has_unreadable_edit: bool = False  # a row was replaced by text that is no row


@dataclass(frozen=True)
class _PlacedRow:
    number: int
    cells: Cells
    start: int  # in the text as it was read
    end: int
    is_title: bool
    is_header: bool


@dataclass
class _Stretch:
    """Whole rows, and the edits within them. A row that is longer than a passage can have several."""

    first: int
    stop: int
    start: int
    end: int
    is_hidden: bool


def row_changes(ending: str, file: File, text: EditedText) -> dict[str, RowChanges]:
    """Return the changes by the name of their sheet."""
    changes = {}
    position = 0
    for sheet in sheets_in(ending, file) if text.overrides else ():
        numbered, _ = rows_for_passages(sheet)
        form = SheetForm.of([without_marks(cells) for _, cells in numbered])
        rows = list(_placed(numbered, form, text.as_read, position))
        position = rows[-1].end if rows else position
        found = RowChanges()
        for stretch in _stretches(rows, text):
            touched = rows[stretch.first : stretch.stop]
            if stretch.is_hidden:
                found.removed += (row.number for row in touched)
            else:
                _compare(touched, text.between(stretch.start, stretch.end), form, found)
        if found != RowChanges():
            changes[sheet.name] = found
    return changes


def _placed(
    numbered: Sequence[tuple[int, Cells]], form: SheetForm, text: str, position: int
) -> Iterator[_PlacedRow]:
    for index, (number, cells) in enumerate(numbered):
        written = form.write(index, without_marks(cells)).strip()
        if written and (start := text.find(written, position)) >= 0:
            position = start + len(written)
            yield _PlacedRow(number, cells, start, position, index < form.header, index == form.header)


def _stretches(rows: Sequence[_PlacedRow], text: EditedText) -> list[_Stretch]:
    stretches: list[_Stretch] = []
    for passage in (edit.passage for edit in text.overrides):
        first = bisect_right(rows, passage.start, key=lambda row: row.end)
        stop = bisect_left(rows, passage.end, key=lambda row: row.start)
        if first >= stop:
            continue  # it is of another sheet
        start = min(rows[first].start, passage.start)
        end = max(rows[stop - 1].end, passage.end)
        stretch = _Stretch(first, stop, start, end, passage.disabled)
        if stretches and stretches[-1].stop > first:
            earlier = stretches.pop()
            stretch = _Stretch(earlier.first, stop, earlier.start, end, earlier.is_hidden or passage.disabled)
        stretches.append(stretch)
    return stretches


def _compare(touched: Sequence[_PlacedRow], wording: str, form: SheetForm, changes: RowChanges) -> None:
    """Pair each edited row with the old row that it is most like, so that a total stays a total."""
    read = form.read(wording, [without_marks(row.cells) for row in touched])
    titles = [row for row in touched if row.is_title]
    changes.removed += (
        row.number for row in titles if form.write(0, without_marks(row.cells)) not in read.other
    )
    unpaired = [row for row in touched if not row.is_title]
    if read.header and unpaired and unpaired[0].is_header:
        _replace(unpaired.pop(0), read.header, changes)
    left = list(read.rows)
    while left and unpaired:
        pairs = ((row, cells) for row in unpaired for cells in left)
        row, cells = max(pairs, key=lambda pair: _likeness(*pair))
        if not _likeness(row, cells) and len(left) != len(unpaired):
            break  # with as many rows as before, each was rewritten in its place
        _replace(row, cells, changes)
        unpaired.remove(row)
        left.remove(cells)
    changes.removed += (row.number for row in unpaired)
    changes.added += left
    has_stray_row = any("|" in line for line in read.other)
    changes.has_unreadable_edit |= has_stray_row or bool(unpaired and len(read.other) > len(titles))


def _kept_cells(row: _PlacedRow, cells: Cells) -> dict[int, str]:
    """Return the old cells that the edit leaves as they were, by their place."""
    shown = without_marks(row.cells)
    return {
        place: row.cells[place]
        for place, (old, new) in enumerate(zip(shown, cells, strict=False))
        if cell_text(old) == cell_text(new)
    }


def _likeness(row: _PlacedRow, cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in _kept_cells(row, cells).values())


def _replace(row: _PlacedRow, cells: Cells, changes: RowChanges) -> None:
    kept = _kept_cells(row, cells)
    if any(place not in kept and (cell or place < len(row.cells)) for place, cell in enumerate(cells)):
        changes.changed[row.number] = [kept.get(place, cell) for place, cell in enumerate(cells)]
