"""`describe_tables` and `query`. A query's result comes back as a source, and not in the call's text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.sources_pb2 import Source
from citewell.v1.tables_pb2 import Query, Table
from citewell_agent.citing.calculations import Calculations
from citewell_agent.context.tables import describe_table, outline_table, shows_table, sources_of
from citewell_agent.tools.builtin.definition import Builtin, saying, text
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import CallContext, Function, MakeCallResponse
from citewell_common.internal.v1.data_pb2 import CalculateRequest, DescribeReadableRequest
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.resources.table import name_key
from citewell_common.rpc.validation import validate

_ROWS = 100
_TABLES_IN_FULL = 12
_COLUMNS_IN_OUTLINE = 30

_QUERY = """\
Run one SELECT, and get a numbered result to cite. Use it for every sum, count, share and comparison; \
never work those out from passages."""
_SQL = {"sql": text("A SELECT.", minLength=1)}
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
                f"{_QUERY} It is DuckDB's SQL on the spreadsheets, or with data_source that database's own.",
                _SQL,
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

    def spreadsheet_query(self) -> Function:
        """Return `query` without its arguments for databases."""
        return Builtin("query", f"{_QUERY} It is DuckDB's SQL.", _SQL, {}, self._query).function

    async def have_tables(self, caller: Caller, task: Task) -> bool:
        agent = task.agent
        request = DescribeReadableRequest(collections=agent.collections, filters=task.filters)
        return bool(agent.data_sources or (agent.collections and await self._tables(caller, request)))

    async def tables_among(self, caller: Caller, task: Task, sources: Sequence[Source]) -> list[Table]:
        """Return the tables of the spreadsheets whose rows are among the sources, the sheets shown first."""
        if not (with_rows := list(filter(shows_table, sources))):
            return []
        document_ids = list(dict.fromkeys(source.origins[0] for source in with_rows))
        collections = {source.collection for source in with_rows}
        request = DescribeReadableRequest(
            collections=collections, filters=task.filters, document_ids=document_ids
        )
        return sorted(
            await self._tables(caller, request),
            key=lambda table: (not sources_of(table, sources), document_ids.index(table.origin)),
        )

    async def _tables(self, caller: Caller, request: DescribeReadableRequest) -> list[Table]:
        catalog = await self.calculations.data.DescribeReadable(request, metadata=caller.credentials)
        return list(catalog.tables)

    async def _describe(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        request = DescribeReadableRequest(
            collections=context.collections, data_sources=context.data_sources, filters=context.filters
        )
        tables = await self._tables(caller, request)
        wanted = {name.rpartition(".")[2].lower() for name in arguments.get("tables", ())}
        chosen = [table for table in tables if table.name.lower() in wanted] or tables
        origins = sorted({table.origin for table in chosen})
        if len(chosen) > _TABLES_IN_FULL and chosen is tables:
            lines = (outline_table(table, max_columns=_COLUMNS_IN_OUTLINE) for table in tables)
            return saying(
                "\n".join(["Name some of these tables to see them in full.", *lines]), origins=origins
            )
        described = map(describe_table, chosen)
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
        source = await self.calculations.calculate(
            caller, CalculateRequest(query=query, filters=context.filters)
        )
        return saying(f"Rows: {len(source.result.rows)}.", sources=[source])
