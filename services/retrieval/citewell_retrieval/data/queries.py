"""Runs a query on what the caller may read."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from citewell.errors import Aborted, InvalidArgument, OutOfRange
from citewell.v1.search_pb2 import DocumentFilter
from citewell.v1.tables_pb2 import Query, QueryResult
from citewell.values import unpacked
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database
from citewell_retrieval.data import child
from citewell_retrieval.data.databases.sources import DataSources
from citewell_retrieval.data.rows import DEFAULT_ROWS, MAX_ROWS, Rows, Statement
from citewell_retrieval.data.sheets.store import Sheets, StoredTable
from citewell_retrieval.search.scope import Scope, readable_collections


@dataclass(frozen=True)
class Answered:
    rows: Rows
    origins: dict[str, str]  # the name of each document and data source that was read, by its id
    warnings: list[str]

    def result(self) -> QueryResult:
        result = self.rows.as_result()
        result.warnings.extend(self.warnings)
        return result


@dataclass(frozen=True)
class Queries:
    database: Database
    blobs: Blobs
    sheets: Sheets
    sources: DataSources

    async def run(
        self,
        caller: Caller,
        query: Query,
        filters: Sequence[DocumentFilter] = (),
        *,
        skip_unreadable: bool = False,
    ) -> Answered:
        parameters, limit = parameters_in(query), query.limit or DEFAULT_ROWS
        if query.data_source:
            if query.collections or query.subqueries:
                raise InvalidArgument(
                    "to join a data source with something else, put its SELECT in subqueries"
                )
            return await self._on_database(caller, query.data_source, query.sql, parameters, limit)
        stored = await self.tables_of(caller, query.collections, filters, skip_unreadable=skip_unreadable)
        names = [each.name for each in query.subqueries]
        if len(set(map(str.lower, names))) < len(names):
            raise InvalidArgument("two subqueries have the same name")
        statement, places = await child.plan(query.sql, parameters, [each.table for each in stored], names)
        used, given = {place: stored[place] for place in places}, {}
        origins = {str(each.document.id): each.document.path for each in used.values()}
        for each in query.subqueries:
            part = await self._on_database(caller, each.data_source, each.sql, parameters, MAX_ROWS)
            if part.rows.truncated:
                raise OutOfRange(
                    f"subquery {each.name} gives more than {MAX_ROWS:,} rows; filter or sum them there"
                )
            given[each.name], origins = part.rows, origins | part.origins
        doubts = [doubt.message for each in used.values() for doubt in each.table.doubts]
        try:
            return Answered(await self._on_sheets(statement, used, given, limit), origins, doubts)
        except InvalidArgument as error:
            raise InvalidArgument(" ".join([str(error), *doubts])) from None

    async def tables_of(
        self,
        caller: Caller,
        collections: Sequence[str],
        filters: Sequence[DocumentFilter] = (),
        *,
        skip_unreadable: bool = False,
    ) -> list[StoredTable]:
        found = await readable_collections(
            self.database, caller, collections, skip_unreadable=skip_unreadable
        )
        return await self.sheets.readable(Scope(caller, found, filters))

    async def _on_database(
        self, caller: Caller, name: str, sql: str, parameters: dict[str, Any], limit: int
    ) -> Answered:
        row = await self.sources.readable(caller, name)
        rows = await child.run_on_database(
            await self.sources.address_of(row), list(row.catalog.tables), sql, parameters, limit
        )
        return Answered(rows, {str(row.id): row.name}, [])

    async def _on_sheets(
        self, statement: Statement, used: dict[int, StoredTable], given: dict[str, Rows], limit: int
    ) -> Rows:
        with TemporaryDirectory() as scratch:
            files = {place: Path(scratch, f"{place}.parquet") for place in used}
            for place, file in files.items():
                try:
                    await asyncio.to_thread(file.write_bytes, await self.blobs.get(used[place].key))
                except FileNotFoundError:
                    raise Aborted(f"{used[place].table.document} has just been changed; try again") from None
            return await child.run_on_sheets(statement, files, given, limit)


def parameters_in(query: Query) -> dict[str, Any]:
    parameters = unpacked(query.parameters, "parameters")
    if not isinstance(parameters, dict | None):
        raise InvalidArgument('parameters must be an object, as in {"region": "north"}')
    return parameters or {}
