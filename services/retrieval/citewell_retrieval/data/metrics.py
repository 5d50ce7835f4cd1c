"""Metrics as resources, with their versions and their values."""

from collections.abc import Sequence
from copy import deepcopy
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any
from unicodedata import category
from uuid import UUID

from sqlalchemy import Select, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition, NotFound, OutOfRange
from citewell.kinds import Kind
from citewell.v1.json_pb2 import Json
from citewell.v1.metrics_pb2 import (
    ComputeMetricRequest,
    ListMetricsResponse,
    ListMetricVersionsRequest,
    Metric,
    MetricValue,
)
from citewell.v1.search_pb2 import DocumentFilter
from citewell.v1.tables_pb2 import Query
from citewell.values import packed
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import any_of
from citewell_common.identity import Identity
from citewell_common.resources.changes import only
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import granted_to, named
from citewell_retrieval.data import child
from citewell_retrieval.data.queries import Answered, Queries, parameters_in
from citewell_retrieval.data.rows import MAX_ROWS, as_json
from citewell_retrieval.tables import metric_versions

_DEFINING = ["query", "formula", "percent", "decimals", "unit"]


class Metrics(ResourceStore[Metric]):
    kind = Kind(Metric)

    def __init__(self, database: Database, identity: Identity, queries: Queries) -> None:
        super().__init__(database, identity)
        self._identity = identity
        self._queries = queries

    async def prepare(self, caller: Caller, resource: Metric, before: Metric | None) -> None:
        """Its tables may be yet to come."""
        await child.check_metric(resource)

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Metric) -> None:
        last = (await transaction.execute(_versions(row.id).limit(1))).first()
        if not last or only(last.metric, _DEFINING) != only(resource, _DEFINING):
            metric = only(resource, ["name", "description", *_DEFINING])
            metric.MergeFrom(Metric(version=last.number + 1 if last else 1, update_time=row.update_time))
            values = {"metric_id": row.id, "number": metric.version, "workspace_id": row.workspace_id}
            await transaction.execute(insert(metric_versions).values(**values, metric=metric))

    async def complete(self, by_id: dict[UUID, Metric]) -> None:
        numbers = select(*metric_versions.c["metric_id", "number"]).where(
            metric_versions.c.metric_id == any_of(by_id)
        )
        for row in await self._database.all(numbers.order_by(metric_versions.c.number)):
            by_id[row.metric_id].version = row.number

    async def list_metric_versions(
        self, caller: Caller, request: ListMetricVersionsRequest
    ) -> ListMetricsResponse:
        query = _versions((await self.find(caller, request.name)).id).order_by(None)
        rows, token = await fetch_page(
            self._database, query, request, [metric_versions.c.number], descending=True
        )
        return ListMetricsResponse(metrics=[row.metric for row in rows], next_page_token=token)

    async def compute_metric(self, caller: Caller, request: ComputeMetricRequest) -> MetricValue:
        metric = await self.borrow(caller, request.name, request.version)
        return (await self.compute(caller, metric, request.parameters))[0]

    async def borrow(self, caller: Caller, name: str, version: int, lender_id: str = "") -> Metric:
        theirs = granted_to(await self._identity.subjects_of(lender_id) if lender_id else [])
        lent = await self._database.first(named(self.kind, caller.workspace, [name]).where(theirs))
        query = _versions((lent or await self.find(caller, name)).id).limit(1)
        if not (
            row := await self._database.first(
                query.where(metric_versions.c.number == version) if version else query
            )
        ):
            raise NotFound(f"metric {name!r} has no version {version}")
        metric: Metric = row.metric
        return metric

    async def compute(
        self, caller: Caller, metric: Metric, parameters: Json, filters: Sequence[DocumentFilter] = ()
    ) -> tuple[MetricValue, Answered]:
        query = deepcopy(metric.query)
        if merged := parameters_in(query) | parameters_in(Query(parameters=parameters)):
            query.parameters.CopyFrom(packed(merged))
        query.limit = query.limit or MAX_ROWS
        answered = await self._queries.run(caller, query, filters)
        if answered.rows.truncated:
            raise OutOfRange(
                f"metric {metric.name!r} reads more than {query.limit:,} rows; sum them in the SQL"
            )
        rows = await child.calculate(metric.formula, answered.rows) if metric.formula else answered.rows
        if len(rows.values) > 1 or (rows.values and len(rows.columns) > 1):
            raise FailedPrecondition(
                f"metric {metric.name!r} gives several values; give it a formula such as sum(…)"
            )
        value = as_json(rows.values[0][0]) if rows.values else None
        computed = MetricValue(
            name=metric.name,
            version=metric.version,
            value=None if value is None else packed(value),
            text=_written(value, metric),
            query=query,
            result=answered.result(),
            formula=metric.formula,
        )
        return computed, answered


def _versions(metric_id: UUID) -> Select[*tuple[Any, ...]]:
    return (
        select(metric_versions)
        .where(metric_versions.c.metric_id == metric_id)
        .order_by(metric_versions.c.number.desc())
    )


def _written(value: object, metric: Metric) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    number = Decimal(str(value)) * (100 if metric.percent else 1)
    usual = 1 if metric.percent else 0 if isinstance(value, int) else 2
    with localcontext(rounding=ROUND_HALF_UP):
        digits = f"{abs(number):,.{metric.decimals if metric.HasField('decimals') else usual}f}"
    sign, digits = "-" * (number < 0 and digits.strip("0.") != ""), digits + "%" * metric.percent
    is_currency_sign = len(metric.unit) == 1 and category(metric.unit) == "Sc"
    return f"{sign}{metric.unit}{digits}" if is_currency_sign else f"{sign}{digits} {metric.unit}".strip()
