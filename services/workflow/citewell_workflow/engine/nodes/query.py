from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from citewell.errors import OutOfRange
from citewell.v1.nodes_pb2 import QueryNode
from citewell.v1.sources_pb2 import Source
from citewell.v1.tables_pb2 import Query as Select
from citewell.values import packed, unpacked
from citewell_common.internal.v1.data_pb2 import CalculateRequest
from citewell_common.internal.v1.steps_pb2 import CalculateSourceRequest
from citewell_workflow.engine.core.attempt import WORK_SECONDS
from citewell_workflow.engine.visits.types import Effect, Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.filters import filters_at
from citewell_workflow.journal.sources import announce_sources


class Query(Effect[QueryNode]):
    def problems(self, spec: QueryNode, body: Body) -> Iterator[str]:
        if "{{" in spec.sql:
            yield "sql is no template; write :name, and give its value in parameters"
        if spec.data_source and (spec.collections or spec.subqueries):
            yield "to join a data source with something else, put its SELECT in subqueries"

    async def request(self, visit: Visit, spec: QueryNode) -> dict[str, Any]:
        return {
            "sql": spec.sql,
            "parameters": await visit.value(spec.parameters, dict) if spec.parameters else {},
        }

    async def perform(self, work: Work, spec: QueryNode) -> Then:
        parameters = work.visit.request["parameters"]
        query = Select(
            sql=spec.sql,
            collections=spec.collections,
            data_source=spec.data_source,
            subqueries=spec.subqueries,
            parameters=packed(parameters) if parameters else None,
            limit=spec.limit or None,
        )
        found = await calculated(work, CalculateRequest(query=query))
        if found.result.truncated:
            raise OutOfRange(
                f"the query gives more than {len(found.result.rows):,} rows; narrow it, or raise limit"
            )

        async def finish(visit: Visit) -> None:
            source, columns = deepcopy(found), list(found.result.columns)
            await announce_sources(visit.change, visit.step, [source])
            rows = [dict(zip(columns, unpacked(row), strict=True)) for row in source.result.rows]
            result = {
                "number": source.number,
                "columns": columns,
                "rows": rows,
                "warnings": list(source.result.warnings),
            }
            await visit.finish(result, shown=f"Rows: {len(rows)}.")

        return finish


async def calculated(work: Work, request: CalculateRequest) -> Source:
    request.filters.extend(filters_at(work.visit.change, work.visit.step))
    credentials = (await work.attempt.owner()).credentials
    return await work.visit.peers.agent.CalculateSource(
        CalculateSourceRequest(calculation=request), metadata=credentials, timeout=WORK_SECONDS
    )
