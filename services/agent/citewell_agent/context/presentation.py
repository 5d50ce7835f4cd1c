"""Writes sources into a prompt: document by document, each in its own order, with neighbours joined."""

import json
import re
from collections.abc import Hashable, Iterable, Sequence

from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.answering.prompt import joined, quoted
from citewell_agent.citing.metadata import ADDRESS_KEY

_GAP = "[…]"
_INNER_HEADINGS = 2  # these are always shown
_UP_TO_TABLE_ROWS = re.compile(r".*?^\|[ :|]*-[ :|-]*\n", re.DOTALL | re.MULTILINE)
_LOOKS_LIKE_A_SOURCE = re.compile(r"^(?=\[\d+\]\s)", re.MULTILINE)


def present_sources(sources: Iterable[Source]) -> str:
    """Return the text for a prompt. Documents come in the order of their first sources."""
    by_document: dict[Hashable, list[Source]] = {}
    for source in sources:
        by_document.setdefault(_document_of(source), []).append(source)
    return joined(map(_present_document, by_document.values()))


def _document_of(source: Source) -> Hashable:
    """Return what the passages of one document share. A result of a query or a tool stands alone."""
    if source.kind == SOURCE_KIND_PASSAGE:
        return source.collection, source.document
    return id(source)


def _present_document(sources: Sequence[Source]) -> str:
    return quoted("source", "\n".join([*_header_lines(sources[0]), present_passages(sources)]))


def present_passages(sources: Sequence[Source]) -> str:
    """Return the passages of one file in their order, each below a line with its number and place."""
    lines: list[str] = []
    previous: Source | None = None
    for source in sorted(sources, key=lambda source: source.position):
        if previous and _follows(source, previous):
            place = "" if _place_of(source) == _place_of(previous) else _place_of(source, previous)
            text = _without_repeated_header(source.text, previous.text)
        else:
            lines.extend([_GAP] if previous else [])
            place = _place_of(source, previous)
            text = source.text
        if previous:  # or its number reads as the citation of the sentence above
            lines.append("")
        # Sources are measured before they are numbered, so an unnumbered one gets room for two digits.
        lines.append(f"[{source.number or 99}] {place}")
        lines.append(_LOOKS_LIKE_A_SOURCE.sub(r"\\", text))
        previous = source
    return "\n".join(lines)


def _header_lines(source: Source) -> list[str]:
    lines = [f"From: {source.document}"]
    if source.HasField("modified_time"):
        lines.append(f"Modified: {source.modified_time.ToDatetime():%Y-%m-%d %H:%M} UTC{_recency_of(source)}")
    metadata = dict(source.metadata)
    if address := metadata.pop(ADDRESS_KEY, ""):
        lines.append(f"Address: {address}")
    if metadata:
        lines.append(f"Metadata: {json.dumps(metadata, ensure_ascii=False, sort_keys=True)}")
    return list(map(_single_line, lines))


def _recency_of(source: Source) -> str:
    if source.recency_rank == 1:
        return " (no document was modified later)"
    return " (among the documents that were modified last)" if source.recency_rank else ""


def _place_of(source: Source, previous: Source | None = None) -> str:
    """Return the title too, since a passage may stand far below its document's header."""
    own = _without_shared_headings(source.headings, previous.headings if previous else ())
    headings = " > ".join(dict.fromkeys(filter(None, [source.title, *own])))
    page = f"page {source.page}" if source.HasField("page") else ""
    return _single_line(", ".join(filter(None, [headings, page])))


def _without_shared_headings(headings: Sequence[str], above: Sequence[str]) -> list[str]:
    """Shorten a deep outline, whose outer headings would else take a tenth of the prompt."""
    outer = list(headings[:-_INNER_HEADINGS])
    if len(outer) > 1 and outer == list(above[: len(outer)]):
        return ["…", *headings[-_INNER_HEADINGS:]]
    return list(headings)


def _follows(source: Source, previous: Source) -> bool:
    return previous.HasField("position") and source.position == previous.position + 1


def _without_repeated_header(text: str, previous_text: str) -> str:
    """Return only the rows of a passage that continues a table, since its caption and header stand above."""
    header = _UP_TO_TABLE_ROWS.match(text)
    if header and header[0] in previous_text and header.end() < len(text):
        return text[header.end() :]
    return text


def _single_line(text: str) -> str:
    return " ".join(text.split())
