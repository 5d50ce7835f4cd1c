"""Describes tables to a model, and says when its sources show only a part of one."""

import re
from collections.abc import Sequence

from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell.v1.tables_pb2 import Column, Table
from citewell_agent.answering.prompt import joined, quoted
from citewell_agent.answering.tokens import cut_to, tokens_in

_TABLE_ROWS = re.compile(r"^(?P<rule>\|(?: - \|)+)(?P<rows>(?:\n\|.*)*)", re.MULTILINE)
_NOTABLE_EMPTY_SHARE = 0.005


def shows_table(source: Source) -> bool:
    return source.kind == SOURCE_KIND_PASSAGE and bool(_TABLE_ROWS.search(source.text))


def sources_of(table: Table, sources: Sequence[Source]) -> list[Source]:
    """Return the sources that show rows of the table's sheet."""
    return [
        source
        for source in sources
        if shows_table(source)
        and table.origin in source.origins
        and (not table.sheet or any(heading.startswith(table.sheet) for heading in source.headings))
    ]


def is_shown_in_part(table: Table, texts: Sequence[str]) -> bool:
    """Say whether some rows are missing from the texts. A row that is cut between columns doesn't count."""
    # SQL has a further column for the currency of amounts that are in several.
    narrowest = sum(1 for column in table.columns if not column.name.endswith("_currency"))
    whole_rows = sum(
        match["rows"].count("\n")
        for text in texts
        for match in _TABLE_ROWS.finditer(text)
        if narrowest <= match["rule"].count("-") <= len(table.columns)
    )
    return whole_rows < table.row_count


def partly_shown(tables: Sequence[Table], sources: Sequence[Source]) -> list[Table]:
    """Return the tables of which the sources show some rows, but not all."""
    texts = ([source.text for source in sources_of(table, sources)] for table in tables)
    return [table for table, own in zip(tables, texts, strict=True) if own and is_shown_in_part(table, own)]


def present_tables(tables: Sequence[Table], room: int, *, with_collections: bool) -> str:
    """Describe the first tables in full, and the others by their columns' names, as far as they fit."""
    descriptions = [outline_table(table, with_collection=with_collections) for table in tables]
    for index, table in enumerate(tables):
        fuller = [*descriptions]
        fuller[index] = describe_table(table, with_collection=with_collections)
        if tokens_in(joined(fuller)) > room:
            break
        descriptions = fuller
    return quoted("tables", cut_to(joined(descriptions), room))


def describe_table(table: Table, *, with_collection: bool = False) -> str:
    columns = map(_describe_column, table.columns)
    doubts = (doubt.message for doubt in table.doubts)
    return "\n".join([_heading(table, with_collection), *columns, *table.notes, *doubts])


def outline_table(table: Table, *, with_collection: bool = False, max_columns: int | None = None) -> str:
    names = ", ".join(column.name for column in table.columns[:max_columns])
    return f"{_heading(table, with_collection)}\n  {names}"


def _heading(table: Table, with_collection: bool) -> str:
    if table.data_source:
        place = f"{table.schema}.{table.name}, in the data_source {table.data_source} ({table.dialect})"
    else:
        schema = f'"{table.collection}".' if with_collection else ""
        place = f"{schema}{table.name}, from {table.document} in {table.collection}"
    size = f", with {table.row_count:,} rows" if table.HasField("row_count") else ""
    return f"{place}{size}. {table.description}".strip()


def _describe_column(column: Column) -> str:
    facts = [column.description] if column.description else []
    if column.masked:
        facts.append("masked")
    if column.empty_share >= _NOTABLE_EMPTY_SHARE:
        facts.append(f"{column.empty_share:.0%} empty")
    if column.least:
        facts.append(f"about {column.distinct_values:,} values from {column.least} to {column.greatest}")
    if column.examples:
        facts.append(f"such as {' | '.join(column.examples)}")
    return f"- {column.name} {column.type}: {'; '.join(facts)}"
