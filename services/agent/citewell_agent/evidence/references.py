"""In a report the model writes references, and their values are filled in here."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from citewell.v1.evidence_pb2 import CHECK_METHOD_MATCH, STATEMENT_STATUS_SUPPORTED, Evidence
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell.values import unpacked
from citewell_agent.citing.quotes import sentences
from citewell_agent.evidence.merging import blanked
from citewell_common.text import markdown_text

NOT_AVAILABLE = "(not available)"
ROWS_IN_A_REPORT = 50

_REFERENCE = re.compile(r"\{\{\s*(\w*)\s*:?([^{}\n]*)\}\}")


class _UnknownReference(Exception):
    pass


@dataclass
class Report:
    """A report as it is put together. Its three texts have the same length."""

    sources: Mapping[int, Source]
    missing: list[str]
    text: str = ""
    typed: str = ""  # only what the model wrote
    prose: str = ""  # that, with the values that stand in its sentences
    # Each value, quotation and row of a table is a supported statement.
    evidence: Evidence = field(default_factory=Evidence)

    def add_typed(self, text: str) -> None:
        self.text += text
        self.typed += text
        self.prose += text

    def add_fixed(self, text: str, *, is_prose: bool = False) -> None:
        self.text += text
        self.typed += blanked(text)
        self.prose += text if is_prose else blanked(text)

    def add_fault(self, text: str, code: str, message: str) -> None:
        start = len(self.text)
        self.add_fixed(text)
        self.evidence.findings.add(code=code, message=message, start=start, end=len(self.text), text=text)

    def add_metric(self, name: str) -> Source | None:
        for source in self.sources.values():
            if source.kind == SOURCE_KIND_METRIC and source.document.casefold() == name.casefold():
                text = source.text.removeprefix(f"{source.document}: ")
                self._add_stated_value(source, text if source.HasField("value") else None)
                return source
        if name.casefold() not in map(str.casefold, self.missing):
            raise _UnknownReference
        self.add_fixed(NOT_AVAILABLE)
        return None

    def add_cell(self, number: str, row_number: str, column_name: str) -> Source:
        source = self._source(number, is_query=True)
        column = [name.casefold() for name in source.result.columns].index(column_name.casefold())
        row = range(len(source.result.rows)).index(int(row_number) - 1)
        text = written(unpacked(source.result.rows[row])[column], source.result.columns[column])
        self._add_stated_value(source, text, row=row, column=column)
        return source

    def add_table(self, number: str) -> Source:
        source = self._source(number, is_query=True)
        names = source.result.columns
        rows = len(source.result.rows)
        self.add_fixed(f"\n\n| {' | '.join(map(markdown_text, names))} |\n|{' - |' * len(names)}\n")
        for row in range(min(rows, ROWS_IN_A_REPORT)):
            self._add_row(source, row)
        is_cut = rows > ROWS_IN_A_REPORT
        self.add_fixed(f"\nThe first {ROWS_IN_A_REPORT} of {rows:,} rows of" if is_cut else "\nFrom")
        return source

    def add_quote(self, number: str, sentence: str) -> Source:
        source = self._source(number, is_query=False)
        first, last = dict(enumerate(sentences(source.text), 1))[int(sentence)]
        start = len(self.text)
        self.add_fixed("“")
        self._add_value(source, source.text[first:last], source_start=first, source_end=last)
        self.add_fixed("”")
        self._note_statement(start, source, source_start=first, source_end=last)
        return source

    def _add_row(self, source: Source, row: int) -> None:
        start = len(self.text)
        for column, cell in enumerate(unpacked(source.result.rows[row])):
            self.add_fixed("| ")
            if (text := written(cell, source.result.columns[column])) is not None:
                self._add_value(source, text, row=row, column=column)
            self.add_fixed(" ")
        self.add_fixed("|")
        self._note_statement(start, source, row=row, column=0)
        self.add_fixed("\n")

    def _add_stated_value(self, source: Source, text: str | None, **place: Any) -> None:
        if text is None:
            self.add_fault(NOT_AVAILABLE, "missing_value", f"{source.document} has no value here.")
            return
        start = len(self.text)
        self._add_value(source, text, is_prose=True, **place)
        self._note_statement(start, source, **place)

    def _add_value(self, source: Source, text: str, *, is_prose: bool = False, **place: Any) -> None:
        start = len(self.text)
        self.add_fixed(markdown_text(text), is_prose=is_prose)
        self.evidence.supports.add(
            start=start, end=len(self.text), source=source.number, source_hash=source.source_hash, **place
        )

    def _note_statement(self, start: int, source: Source, **place: Any) -> None:
        self.evidence.statements.add(
            start=start,
            end=len(self.text),
            status=STATEMENT_STATUS_SUPPORTED,
            method=CHECK_METHOD_MATCH,
            source=source.number,
            source_hash=source.source_hash,
            **place,
        )

    def _source(self, number: str, *, is_query: bool) -> Source:
        source = self.sources[int(number.strip("[]"))]
        if source.kind == SOURCE_KIND_METRIC or (source.kind == SOURCE_KIND_QUERY) != is_query:
            raise _UnknownReference
        return source


_KINDS: dict[str, Callable[..., Source | None]] = {
    "metric": Report.add_metric,
    "cell": Report.add_cell,
    "table": Report.add_table,
    "quote": Report.add_quote,
}


def fill_in(draft: str, sources: Mapping[int, Source], missing: list[str]) -> Report:
    report = Report(sources, missing)
    position = 0
    for match in _REFERENCE.finditer(draft):
        report.add_typed(draft[position : match.start()])
        position = match.end()
        try:
            source = _KINDS[match[1].lower()](report, *(part.strip() for part in match[2].split(":", 2)))
        except (_UnknownReference, KeyError, TypeError, ValueError):
            report.add_fault(match[0], "unknown_reference", f"{match[0][:100]} refers to nothing.")
            continue
        if source and not re.match(rf"[*_]* ?\[{source.number}\]", draft[position : position + 12]):
            report.add_typed(f" [{source.number}]")
    report.add_typed(draft[position:])
    return report


def written(value: object, column: str) -> str | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None if value is None else str(value)
    if isinstance(value, int):
        is_name = re.search(
            r"(?i)(^|_)(year|id|code|number|no|nr|zip|order|invoice|account|ticket|sku)$", column
        )
        return str(value) if is_name else f"{value:,}"
    return (
        f"{value:,.{4 if abs(value) < 10 and value == round(value, 4) != round(value, 2) else 2}f}"
        if abs(value) >= 1
        else f"{Decimal(f'{value:.3g}'):f}"
    )
