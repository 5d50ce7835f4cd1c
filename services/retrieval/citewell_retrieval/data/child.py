"""Work on tables, each piece in a child process with limits. Only children import DuckDB and the drivers."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter

from citewell.errors import OutOfRange
from citewell.v1.data_sources_pb2 import DataSource
from citewell.v1.metrics_pb2 import Metric
from citewell.v1.tables_pb2 import Catalog, Table
from citewell_retrieval.data.databases.address import Address
from citewell_retrieval.data.rows import SECONDS, Rows, Statement
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.child import Limits, in_child
from citewell_retrieval.parsing.content import File, UnreadableFile

# DuckDB keeps its own limit, which is lower. Queries have lanes of their own, so none waits for ingestion.
_FOR_QUERIES = Limits(SECONDS + 2, 2048, "the query", CapacityLimiter(4))


async def load_sheets(
    limits: Limits, ending: str, file: File, settled: Mapping[str, Any], text: EditedText
) -> tuple[list[tuple[Table, bytes]], list[str]]:
    """Each table with its Parquet file, and warnings. Raises `UnreadableFile`."""
    return await in_child(limits, _call, "sheets.loading.load", ending, file, settled, text)


async def plan(
    sql: str, parameters: Mapping[str, Any], tables: Sequence[Table], given: Sequence[str]
) -> tuple[Statement, list[int]]:
    return await _query("engine.plan", sql, parameters, tables, given)


async def run_on_sheets(
    statement: Statement, files: Mapping[int, Path], given: Mapping[str, Rows], limit: int
) -> Rows:
    return await _query("engine.run", statement, files, given, limit)


async def calculate(formula: str, rows: Rows) -> Rows:
    return await _query("engine.calculate", formula, rows)


async def run_on_database(
    address: Address, tables: Sequence[Table], sql: str, parameters: Mapping[str, Any], limit: int
) -> Rows:
    return await _query("databases.querying.run", address, tables, sql, parameters, limit)


async def read_catalog(address: Address, source: DataSource) -> Catalog:
    return await _query("databases.catalog.read_catalog", address, source)


async def check_metric(metric: Metric) -> None:
    await _query("engine.check_metric", metric)


async def _query(name: str, *arguments: object) -> Any:
    try:
        return await in_child(_FOR_QUERIES, _call, name, *arguments)
    except UnreadableFile as error:
        raise OutOfRange(str(error)) from None


def _call(name: str, *arguments: object) -> Any:
    module, _, function = name.rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)
