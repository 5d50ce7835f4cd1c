"""A table with the columns `question` and `answer` is written as one text for each row."""

from dataclasses import dataclass

from citewell_retrieval.parsing.spreadsheets.cells import Cells, cell_at

_SHORT_NAMES = {"q": "question", "a": "answer"}


@dataclass(frozen=True)
class AnswerForm:
    names: Cells
    question: int  # its column
    answer: int

    @classmethod
    def of(cls, header: Cells) -> "AnswerForm | None":
        names = [name.strip() for name in header]
        plain = [_SHORT_NAMES.get(name.lower(), name.lower().removesuffix("s")) for name in names]
        if "question" in plain and "answer" in plain:
            return cls(names, plain.index("question"), plain.index("answer"))
        return None

    def write(self, row: Cells) -> str:
        """Any other columns, such as a topic, go below the answer."""
        others = (self._label(column) + row[column].strip() for column in self._other_columns(row))
        return "\n".join([cell_at(row, self.question).strip(), cell_at(row, self.answer).strip(), *others])

    def read(self, text: str, old_row: Cells) -> Cells:
        """Read the edited text of a row into as many cells as the row had."""
        cells = {}
        for column in reversed(self._other_columns(old_row)):
            label = f"\n{self._label(column)}"
            if label in text:
                text, _, cells[column] = text.rpartition(label)
        question = cell_at(old_row, self.question).strip()
        if question and not text.startswith(f"{question}\n"):
            question = text.partition("\n")[0] if "\n" in text else ""
        cells[self.question] = question
        cells[self.answer] = text.removeprefix(question).strip()
        return [cells.get(column, "") for column in range(len(old_row))]

    def _other_columns(self, row: Cells) -> list[int]:
        pair = (self.question, self.answer)
        return [column for column, cell in enumerate(row) if cell.strip() and column not in pair]

    def _label(self, column: int) -> str:
        return f"{self.names[column]}: " if column < len(self.names) else ""
