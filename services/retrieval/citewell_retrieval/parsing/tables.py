"""Tables from every format become Markdown, so that one rule can repeat their headers."""

from collections.abc import Iterable, Sequence

from citewell_retrieval.parsing.content import Section

_ROWS_TO_FIND_HEADER = 20


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header. Empty rows and columns are left out."""
    filled = [cells for row in rows if any(cells := [_cell(text) for text in row])]
    columns = sorted({index for row in filled for index, cell in enumerate(row) if cell})
    lines = [[row[index] if index < len(row) else "" for index in columns] for row in filled]
    lines[1:1] = [["-"] * len(columns)] if lines else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def sheet_sections(rows: Iterable[Sequence[str]], headings: tuple[str, ...] = ()) -> list[Section]:
    """For a sheet as people lay one out, which may have a title above its header."""
    filled = [row for row in rows if _width(row)]
    widest = max(map(_width, filled[:_ROWS_TO_FIND_HEADER]), default=0)
    header = next((index for index, row in enumerate(filled) if _width(row) > widest / 2), 0)
    titles = [" ".join(" ".join(row).split()) for row in filled[:header]]
    if pairs := _questions_and_answers(filled[header:]):
        return [
            Section(f"{question}\n{answer}", headings, questions=(question,)) for question, answer in pairs
        ]
    text = "\n\n".join([*titles, markdown_table(filled[header:])])
    return [Section(text, (*headings, *(title[:200] for title in titles[:1])))]


def _width(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _questions_and_answers(rows: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """If the header has those two columns. Any others, such as a topic, go below the answer."""
    header = [cell.strip() for cell in rows[0]] if rows else []
    names = [
        {"q": "question", "a": "answer"}.get(name.lower(), name.lower().removesuffix("s")) for name in header
    ]
    if not {"question", "answer"} <= set(names):
        return []
    asks, answers = names.index("question"), names.index("answer")
    pairs = []
    for row in rows[1:]:
        cells = [*map(str.strip, row), *[""] * len(header)]
        labels = [*(f"{name}: " for name in header), *[""] * len(cells)]
        others = (
            labels[index] + cell for index, cell in enumerate(cells) if cell and index not in (asks, answers)
        )
        pairs.append((cells[asks], "\n".join([cells[answers], *others])))
    return pairs
