"""Tables from every format become Markdown, so that one rule can repeat their headers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from citewell_retrieval.parsing.blocks import Answer, Block, Paragraph, Table

TABLE = re.compile(r"^(?P<header>\|.*\n\|[ :|-]*-[ :|-]*\n)(?:\|.*(?:\n|\Z))*+", re.MULTILINE)

_ROWS_TO_FIND_HEADER = 20
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header. Empty rows and columns are left out."""
    filled = [row for row in rows if _width(row)]
    columns = _filled_columns(filled)
    return "\n".join(_line(row, columns, is_header=not index) for index, row in enumerate(filled))


def cell_text(text: str) -> str:
    return " ".join(text.split())


def cells_in(line: str) -> list[str]:
    """Read a row of a Markdown table."""
    cells = _CELL_BORDER.split(line.strip().removeprefix("|"))
    return [cell.strip().replace(r"\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def sheet_blocks(rows: Iterable[Sequence[str]]) -> list[Block]:
    """For a sheet as people lay one out, which may have a title above its header."""
    filled = [row for row in rows if _width(row)]
    form = SheetForm.of(filled)
    texts = [form.write(index, row) for index, row in enumerate(filled)]
    if form.question_and_answer:
        asks, _ = form.question_and_answer
        pairs = list(zip(filled, texts, strict=True))[form.header + 1 :]
        return [Answer(text, _cell_at(row, asks)) for row, text in pairs]
    return [*map(Paragraph, texts[: form.header]), Table.from_cells(filled[form.header :])]


@dataclass
class ReadRows:
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    other: list[str] = field(default_factory=list)  # lines that are no rows


@dataclass(frozen=True)
class SheetForm:
    """How a sheet's rows are written as text, and how an edit of that text is read as rows again."""

    header: int  # its index. The rows above it are titles.
    names: list[str]
    columns: list[int]  # those that hold anything
    question_and_answer: tuple[int, int] | None  # if it has those columns, each row is a section

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> "SheetForm":
        """None of the rows may be blank."""
        widest = max(map(_width, rows[:_ROWS_TO_FIND_HEADER]), default=0)
        header = next((index for index, row in enumerate(rows) if _width(row) > widest / 2), 0)
        names = [cell.strip() for cell in rows[header]] if rows else []
        pair = _question_and_answer(names) if len(rows) > header + 1 else None
        return cls(header, names, _filled_columns(rows[header:]), pair)

    def write(self, index: int, row: Sequence[str]) -> str:
        if self.question_and_answer:
            return self._write_answer(row, self.question_and_answer) if index > self.header else ""
        if index < self.header:
            return cell_text(" ".join(row))
        return _line(row, self.columns, is_header=index == self.header)

    def read(self, text: str, old_rows: Sequence[Sequence[str]]) -> ReadRows:
        """Read the text that has taken the place of some rows."""
        if self.question_and_answer:
            return ReadRows(rows=[self._read_answer(text, old_rows[0], self.question_and_answer)])
        read = ReadRows()
        for line in filter(None, map(str.strip, text.split("\n"))):
            cells = _CELL_BORDER.split(line.removeprefix("|").removesuffix("|"))
            if "|" in line and len(cells) == len(self.columns):
                values = (cell.strip().replace(r"\|", "|") for cell in cells)
                read.rows.append(self._row(dict(zip(self.columns, values, strict=True))))
            else:
                read.other.append(line)
        if self._starts_with_header(read.rows, old_rows):
            read.header, _, *read.rows = read.rows
        return read

    def _starts_with_header(self, rows: Sequence[Sequence[str]], old_rows: Sequence[Sequence[str]]) -> bool:
        """A row of dashes is the rule below a header, unless the sheet had such a row of its own there."""

        def is_rule(row: Sequence[str]) -> bool:
            return all(_RULE.fullmatch(_cell_at(row, place).strip()) for place in self.columns)

        return len(rows) > 1 and is_rule(rows[1]) and sum(map(is_rule, rows)) > sum(map(is_rule, old_rows))

    def _write_answer(self, row: Sequence[str], pair: tuple[int, int]) -> str:
        """Any other columns, such as a topic, go below the answer."""
        others = (
            self._label(place) + cell.strip()
            for place, cell in enumerate(row)
            if cell.strip() and place not in pair
        )
        return "\n".join([*(_cell_at(row, place).strip() for place in pair), *others])

    def _read_answer(self, text: str, old_row: Sequence[str], pair: tuple[int, int]) -> list[str]:
        asks, answers = pair
        cells = {}
        for place in reversed(self.columns):
            label = f"\n{self._label(place)}"
            if place not in pair and _cell_at(old_row, place).strip() and label in text:
                text, _, cells[place] = text.rpartition(label)
        question = _cell_at(old_row, asks).strip()
        if question and not text.startswith(f"{question}\n"):
            question = text.partition("\n")[0] if "\n" in text else ""
        return self._row({**cells, asks: question, answers: text.removeprefix(question).strip()})

    def _label(self, place: int) -> str:
        return f"{self.names[place]}: " if place < len(self.names) else ""

    def _row(self, cells: dict[int, str]) -> list[str]:
        return [cells.get(place, "") for place in range(self.columns[-1] + 1)]


def _question_and_answer(header: Sequence[str]) -> tuple[int, int] | None:
    short = {"q": "question", "a": "answer"}
    names = [short.get(name.lower(), name.lower().removesuffix("s")) for name in header]
    if "question" in names and "answer" in names:
        return names.index("question"), names.index("answer")
    return None


def _line(row: Sequence[str], columns: Sequence[int], *, is_header: bool) -> str:
    cells = [cell_text(_cell_at(row, place)).replace("|", r"\|") for place in columns]
    lines = [cells, ["-"] * len(columns)] if is_header else [cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell_at(row: Sequence[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    return sorted({place for row in rows for place, cell in enumerate(row) if cell.strip()})


def _width(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
