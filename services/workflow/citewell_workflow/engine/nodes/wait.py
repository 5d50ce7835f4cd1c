from datetime import UTC, datetime
from typing import Any

from citewell.errors import InvalidArgument
from citewell.v1.nodes_pb2 import WaitNode
from citewell_workflow.engine.visits.types import Effect
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.journal.step import from_now
from citewell_workflow.tables import DELEGATED

_LONGEST_SECONDS = 366 * 24 * 3600


class Wait(Effect[WaitNode]):
    works = False

    async def request(self, visit: Visit, spec: WaitNode) -> Any:
        return await visit.value(spec.until) if spec.HasField("until") else spec.seconds

    async def begin(self, visit: Visit, spec: WaitNode) -> None:
        if (seconds := _seconds_until(visit.request)) > _LONGEST_SECONDS:
            raise InvalidArgument("it would wait for more than a year")
        if seconds <= 0:
            return await visit.finish()
        visit.change.move(visit.step, DELEGATED, min(filter(None, [from_now(seconds), visit.deadline])))

    async def rehearse(self, visit: Visit, spec: WaitNode) -> None:
        await visit.finish()

    async def alarm(self, visit: Visit, spec: WaitNode) -> None:
        await visit.finish()


def _seconds_until(end: Any) -> float:
    if isinstance(end, int | float):
        return end
    try:
        time = datetime.fromisoformat(end)
    except (TypeError, ValueError):
        raise InvalidArgument(
            f"until must be a time such as 2030-01-31T09:00:00Z, not {str(end)[:80]!r}"
        ) from None
    return (time.replace(tzinfo=time.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
