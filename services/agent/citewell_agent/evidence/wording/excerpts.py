"""Splits a source into the sentences and table rows that a claim is compared with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from citewell.v1.sources_pb2 import SOURCE_KIND_QUERY, Source
from citewell_agent.evidence.blanking import without_struck_text_and_marks
from citewell_agent.evidence.splitting import Segment, SegmentKind, split_markdown
from citewell_agent.evidence.wording.words import Reader, Word

# A tool's JSON or a badly scanned page may have no sentences.
_PIECE = re.compile(r"\S.{0,499}(?:$|(?<=[,;}\]]))|\S.{0,499}(?=\s)|\S.{0,499}", re.DOTALL)
_MARKUP = re.compile(r"(?<=\])\([^()\s]{1,2000}\)|[\0\1*_`\[\]]|\\(?=\W)")
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[.,;!?](?: |$))")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")  # to the model, 1,850 is not 1850
_CELLS_THAT_NEGATE = ("no", "none", "false", "✗", "❌")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True, eq=False)
class Excerpt:
    source: Source
    start: int  # in the source's text
    end: int
    text: str  # as a sentence, so with its lead-in or its columns' names
    words: list[Word]  # of `text`
    terms: frozenset[str]
    context_terms: frozenset[str]  # of its document's title, its headings and its lead-in
    is_prose: bool
    row: int | None = None  # of a query's result

    @property
    def is_labels(self) -> bool:
        return not self.end


def excerpts_of(source: Source, reader: Reader) -> list[Excerpt]:
    """The first one is the source's labels, which have no place in its text."""
    labels = ". ".join(labels_of(source))
    label_terms = _terms(reader.read(f"{labels} {source.query.sql} {source.formula}"))
    excerpts = [Excerpt(source, 0, 0, labels, reader.read(labels), label_terms, frozenset(), is_prose=False)]
    text = without_struck_text_and_marks(source.text)
    context_terms: dict[str, frozenset[str]] = {}
    rows = 0
    for segment in split_markdown(text):
        if segment.context not in context_terms:
            context_terms[segment.context] = label_terms | _terms(reader.read(segment.context))
        is_row = segment.kind == SegmentKind.ROW
        for start, end, sentence in _as_sentences(text, segment):
            words = reader.read(sentence)
            excerpt = Excerpt(
                source,
                start,
                end,
                sentence,
                words,
                _terms(words),
                context_terms[segment.context],
                is_prose=not is_row and segment.kind != SegmentKind.HEADER_ROW and text[0] not in "{[",
                row=rows if is_row and source.kind == SOURCE_KIND_QUERY else None,
            )
            excerpts.append(excerpt)
        if is_row:
            rows += 1
    return excerpts


def labels_of(source: Source) -> list[str]:
    """Return what the model was told about a source besides its text."""
    labels = [source.title, source.document, *source.headings]
    labels += (f"{key}: {value}" for key, value in source.metadata.items())
    if source.HasField("modified_time"):
        labels.append(f"Modified: {source.modified_time.ToDatetime():%Y-%m-%d %H:%M} UTC")
    return list(dict.fromkeys(filter(None, labels)))


def row_as_sentence(row: str, header: str) -> str:
    """Write `| Oslo | 5 |` under `| City | Days |` as `City: Oslo, Days: 5`."""
    names = _cells(header)
    cells = _cells(row)
    names += [""] * (len(cells) - len(names))
    return ", ".join(_named(cell, name) for name, cell in zip(names, cells, strict=False) if cell)


def _named(cell: str, name: str) -> str:
    if cell.casefold() in _CELLS_THAT_NEGATE:
        return f"no {name}"
    return f"{name}: {cell}" if name else cell


def as_plain_text(text: str) -> str:
    words = _MARKUP.sub(" ", _THOUSANDS_SEPARATOR.sub("", text)).split()
    return _SPACE_BEFORE_PUNCTUATION.sub("", " ".join(words))


def _cells(row: str) -> list[str]:
    return [as_plain_text(cell) for cell in _CELL_BORDER.split(row.strip("\0\1 ").strip("|"))]


def _as_sentences(text: str, segment: Segment) -> Iterator[tuple[int, int, str]]:
    content = text[segment.start : segment.end]
    if segment.kind == SegmentKind.ROW:
        yield segment.start, segment.end, row_as_sentence(content, segment.header)
        return
    lead_in = segment.lead_in if segment.is_fragment(content) else ""
    for piece in _PIECE.finditer(text, segment.start, segment.end):
        yield piece.start(), piece.end(), as_plain_text(f"{lead_in} {piece[0]}")


def _terms(words: list[Word]) -> frozenset[str]:
    return frozenset(word.term for word in words)
