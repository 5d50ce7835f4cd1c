"""A turn is one activity of `ProcessQueue`."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from temporalio import activity
from temporalio.service import RPCError

from citewell_common.temporal import CALL_TIMEOUT
from citewell_retrieval.ingestion.workflow import ProcessQueue

TURN_SECONDS = 10  # for reading, and again for models: what a crash loses, and others wait for a busy worker
_WORK_PER_READING = 4

# Takes the id of a collection or a workspace. Returns the seconds until more is due, or None if nothing is.
Work = Callable[[UUID], Awaitable[float | None]]


@dataclass(frozen=True)
class TurnActivity:
    work: Work

    @activity.defn
    async def take_turn(self, row_id: str) -> float | None:
        return await self.work(UUID(row_id))


@dataclass(frozen=True)
class Claim:
    """Marks the documents that one attempt at a turn works on."""

    run_id: str
    turn_id: str
    attempt: int

    @classmethod
    def of_this_turn(cls) -> "Claim":
        info = activity.info()
        return cls(str(info.workflow_run_id), info.activity_id, info.attempt)

    @property
    def turn_prefix(self) -> str:
        return f"{self.run_id}/{self.turn_id}/"

    def __str__(self) -> str:
        return f"{self.turn_prefix}{self.attempt}"


async def report_turn_started(*, work_remains: bool) -> None:
    """Let the workflow schedule another turn beside this one. If this fails, it waits for this one's end."""
    info = activity.info()
    handle = activity.client().get_workflow_handle(str(info.workflow_id), run_id=info.workflow_run_id)
    with suppress(RPCError):
        arguments = [info.activity_id, work_remains]
        await handle.signal(ProcessQueue.turn_started, args=arguments, rpc_timeout=CALL_TIMEOUT)


def deadline_for_models(reading_start: float) -> float:
    """Return when to stop calling models. The next turn reads the files again, so slow ones get longer."""
    now = time.monotonic()
    return now + max(TURN_SECONDS, _WORK_PER_READING * (now - reading_start))
