"""Tables for the API, and as sources for the agent service."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.v1.metrics_pb2 import Metric
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell.v1.tables_pb2 import (
    READING_DROP_TOTALS,
    READING_KEEP_TOTALS,
    Catalog,
    DescribeTablesRequest,
    DescribeTablesResponse,
    QueryResult,
    QueryTablesRequest,
    SettleTableRequest,
    Table,
)
from citewell.values import changed
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.evidence import NO_TABLE
from citewell_common.internal.v1.data_pb2 import (
    BorrowMetricRequest,
    CalculateRequest,
    DescribeReadableRequest,
    ReadRowsRequest,
    ReadRowsResponse,
    SheetRow,
)
from citewell_retrieval.collections import Collections
from citewell_retrieval.data.metrics import Metrics
from citewell_retrieval.data.names import sql_name
from citewell_retrieval.data.queries import Queries
from citewell_retrieval.data.sheets.store import StoredTable
from citewell_retrieval.parsing.child import in_child
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.formats import can_read, ending_of, has_tables
from citewell_retrieval.parsing.sheets import first_rows


@dataclass(frozen=True)
class TableService:
    queries: Queries
    metrics: Metrics
    collections: Collections

    async def describe_tables(self, caller: Caller, request: DescribeTablesRequest) -> DescribeTablesResponse:
        tables = _of_sheets(await self.queries.tables_of(caller, request.collections))
        for name in request.data_sources:
            tables += _of_data_source(await self.queries.sources.readable(caller, name))
        return DescribeTablesResponse(tables=tables)

    async def describe_readable(self, caller: Caller, request: DescribeReadableRequest) -> Catalog:
        stored = await self.queries.tables_of(
            caller, request.collections, request.filters, skip_unreadable=True
        )
        tables = _of_sheets(stored)
        if request.document_ids:
            tables = [table for table in tables if table.origin in request.document_ids]
        for name in request.data_sources:
            with suppress(NotFound, PermissionDenied):
                tables += _of_data_source(await self.queries.sources.readable(caller, name))
        return Catalog(tables=tables)

    async def query_tables(self, caller: Caller, request: QueryTablesRequest) -> QueryResult:
        return (await self.queries.run(caller, request.query)).result()

    async def borrow_metric(self, caller: Caller, request: BorrowMetricRequest) -> Metric:
        return await self.metrics.borrow(caller, request.name, request.version, request.lender_id)

    async def calculate(self, caller: Caller, request: CalculateRequest) -> Source:
        if request.HasField("query"):
            answered = await self.queries.run(caller, request.query, request.filters, skip_unreadable=True)
            name = ", ".join(sorted(set(answered.origins.values()))) or NO_TABLE
            source = Source(
                kind=SOURCE_KIND_QUERY, document=name, query=request.query, result=answered.result()
            )
        else:
            metric, answered = await self.metrics.compute(
                caller, request.metric, request.parameters, request.filters
            )
            source = Source(
                kind=SOURCE_KIND_METRIC,
                document=metric.name,
                title=request.metric.description,
                headings=[f"version {metric.version}"],
                text=metric.text,
                value=metric.value if metric.HasField("value") else None,
                query=metric.query,
                result=metric.result,
                formula=metric.formula,
            )
        source.origins.extend(sorted(answered.origins))
        return source

    async def read_rows(self, caller: Caller, request: ReadRowsRequest) -> ReadRowsResponse:
        if not (can_read(ending := ending_of(f"file{request.file_name}")) and has_tables(ending)):
            raise InvalidArgument("the file must be a CSV file or a workbook")
        try:
            rows = await in_child(
                self.queries.sheets.limits, first_rows, ending, File(request.content), request.most_rows
            )
        except UnreadableFile as error:
            raise InvalidArgument(f"the file can't be read: {error}") from None
        return ReadRowsResponse(rows=[SheetRow(number=number, cells=cells) for number, cells in rows])

    async def settle_table(self, caller: Caller, request: SettleTableRequest) -> Table:
        await self.collections.editable(caller, request.collection)
        stored = await self._find(caller, request)
        column = sql_name(request.column)
        if column and column not in (each.name for each in stored.table.columns):
            raise NotFound(f"table {stored.table.name} has no column {request.column[:100]!r}")
        if request.reading and bool(column) == (
            request.reading in (READING_KEEP_TOTALS, READING_DROP_TOTALS)
        ):
            raise InvalidArgument(
                "keep_totals and drop_totals go with no column, and other readings with one"
            )
        await self.queries.sheets.settle(caller, stored, column, request.reading)
        return (await self._find(caller, request)).table

    async def _find(self, caller: Caller, request: SettleTableRequest) -> StoredTable:
        for each in await self.queries.tables_of(caller, [request.collection]):
            if each.table.name == sql_name(request.table):
                return each
        raise NotFound(f"there is no table {request.table[:100]!r}")


def _of_sheets(stored: Iterable[StoredTable]) -> list[Table]:
    return [changed(each.table, origin=str(each.document.id)) for each in stored]


def _of_data_source(row: Row) -> list[Table]:
    return [changed(table, origin=str(row.id)) for table in row.catalog.tables]
