"""`describe_tables` and `query`. A query's result comes back as a source, and not in the call's text."""

from dataclasses import dataclass
from typing import Any

from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.tables_pb2 import Column, Query, Table
from citewell_agent.citing.calculations import Calculations
from citewell_agent.tools.builtin.definition import Builtin, saying, text
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import CallContext, MakeCallResponse
from citewell_common.internal.v1.data_pb2 import CalculateRequest, DescribeReadableRequest
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.resources.table import name_key
from citewell_common.rpc.validation import validate

_ROWS = 100
_TABLES_IN_FULL = 12

_SUBQUERY = {
    "type": "object",
    "properties": {
        "name": text("The table that it becomes."),
        "data_source": text("Where it runs."),
        "sql": text("A SELECT."),
    },
    "required": ["name", "data_source", "sql"],
}


@dataclass(frozen=True)
class TableTools:
    calculations: Calculations

    def builtins(self) -> list[Builtin]:
        return [
            Builtin(
                "describe_tables",
                "List the tables of the spreadsheets and databases, with their columns and typical values.",
                {},
                {
                    "tables": {
                        "type": "array",
                        "items": {"type": "string"},
                        "description": "Only these, in full.",
                    }
                },
                self._describe,
            ),
            Builtin(
                "query",
                "Run one SELECT, and get a numbered result to cite. Use it for every sum, count, share and "
                "comparison; never work those out from passages. It is DuckDB's SQL on the spreadsheets, or "
                "with data_source that database's own.",
                {"sql": text("A SELECT.", minLength=1)},
                {
                    "data_source": text("The database to run it on."),
                    "subqueries": {
                        "type": "array",
                        "items": _SUBQUERY,
                        "description": "For joins. Each is a table for sql, with no data_source.",
                    },
                },
                self._query,
            ),
        ]

    async def have_tables(self, caller: Caller, task: Task) -> bool:
        agent = task.agent
        return bool(agent.data_sources or (agent.collections and await self._tables(caller, agent)))

    async def _tables(self, caller: Caller, within: Any) -> list[Table]:
        request = DescribeReadableRequest(collections=within.collections, data_sources=within.data_sources)
        return list(
            (await self.calculations.data.DescribeReadable(request, metadata=caller.credentials)).tables
        )

    async def _describe(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        tables = await self._tables(caller, context)
        wanted = {name.rpartition(".")[2].lower() for name in arguments.get("tables", ())}
        chosen = [table for table in tables if table.name.lower() in wanted] or tables
        origins = sorted({table.origin for table in chosen})
        if len(chosen) > _TABLES_IN_FULL and chosen is tables:
            lines = (
                f"{_heading(table)}\n  {', '.join(each.name for each in table.columns[:30])}"
                for table in tables
            )
            return saying(
                "\n".join(["Name some of these tables to see them in full.", *lines]), origins=origins
            )
        described = (
            "\n".join(
                [
                    _heading(each),
                    *map(_line, each.columns),
                    *each.notes,
                    *(doubt.message for doubt in each.doubts),
                ]
            )
            for each in chosen
        )
        return saying(
            "\n\n".join(described) or "There are no tables that the user may read.", origins=origins
        )

    async def _query(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        query = from_json(
            Query,
            {key: arguments.get(key) for key in ("sql", "data_source", "subqueries")} | {"limit": _ROWS},
        )
        validate(query)
        for name in filter(None, (each.data_source for each in (query, *query.subqueries))):  # type: ignore[attr-defined]
            if name_key(name) not in map(name_key, context.data_sources):
                raise InvalidArgument(
                    f"data_source must be one of: {', '.join(context.data_sources) or 'none'}"
                )
        query.collections.extend(() if query.data_source else context.collections)
        source = await self.calculations.calculate(caller, CalculateRequest(query=query))
        return saying(f"Rows: {len(source.result.rows)}.", sources=[source])


def _heading(table: Table) -> str:
    if table.data_source:
        place = f"{table.schema}.{table.name}, in the data_source {table.data_source} ({table.dialect})"
    else:
        place = f"{table.name}, from {table.document} in {table.collection}"
    size = f", with {table.row_count:,} rows" * table.HasField("row_count")
    return f"{place}{size}. {table.description}".strip()


def _line(column: Column) -> str:
    facts = [
        column.description,
        "masked" * column.masked,
        f"{column.empty_share:.0%} empty" * (column.empty_share >= 0.005),
        column.least and f"about {column.distinct_values:,} values from {column.least} to {column.greatest}",
        column.examples and f"such as {' | '.join(column.examples)}",
    ]
    return f"- {column.name} {column.type}: {'; '.join(map(str, filter(None, facts)))}"
