"""Metrics of the work that waits in a service's tables."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from opentelemetry import metrics
from opentelemetry.metrics import Observation
from sqlalchemy import Select, func, select

from citewell_common.database.connection import Database
from citewell_common.reconciler import Reconciler
from citewell_common.telemetry import is_exported

_SECONDS = 10


def report_queues(reconciler: Reconciler, database: Database, **queues: Select[datetime]) -> None:
    """A query gives, for each item, since when it has waited. All replicas report the same figures."""
    if not is_exported("METRICS"):
        return
    depths: dict[str, float] = {}
    ages: dict[str, float] = {}

    async def measure() -> None:
        for name, query in queues.items():
            [since] = query.subquery().c
            age: Any = func.coalesce(func.extract("epoch", func.now() - func.min(since)), 0)
            [row] = await database.all(select(func.count(), age))
            depths[name], ages[name] = map(float, row)

    meter = metrics.get_meter(__name__)
    meter.create_observable_gauge("citewell.queue.depth", [lambda _: _observations(depths)], "{item}")
    meter.create_observable_gauge("citewell.queue.age", [lambda _: _observations(ages)], "s")
    reconciler.add("measure queues", measure, _SECONDS)


def _observations(by_queue: Mapping[str, float]) -> list[Observation]:
    return [Observation(value, {"queue": name}) for name, value in list(by_queue.items())]
