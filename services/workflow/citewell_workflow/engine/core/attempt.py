"""One attempt at a step. Once a later one has begun, or the step has ended, it can't write."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from citewell.v1.runs_pb2 import RunEvent
from citewell_common.auth.caller import Caller
from citewell_common.events import LiveEvents
from citewell_common.internal.v1.events_pb2 import LoggedEvent
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import Due
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.store import Journal
from citewell_workflow.tables import RUNNING

T = TypeVar("T")

WORK_SECONDS = 59 * 60  # the longest that an attempt waits for another service


class Superseded(Exception):
    pass


@dataclass
class Attempt:
    journal: Journal
    live: LiveEvents
    seen: Change  # the run as the attempt last found it
    step: Step
    owner: Callable[[], Awaitable[Caller]]  # of the run, with their present rights
    due: list[Due] = field(default_factory=list)  # because of it

    async def change(self, make: Callable[[Change, Step], Awaitable[T]]) -> T:
        async def if_current(change: Change) -> T:
            step = change.steps[self.step.number]
            if (step.status, step.attempt) != (RUNNING, self.step.attempt):
                raise Superseded
            return await make(change, step)

        self.seen, result = await self.journal.change(self.seen.run_id, if_current, step=self.step.number)
        self.step = self.seen.steps[self.step.number]
        self.due += self.seen.due
        return result

    async def record(self, event: RunEvent) -> None:
        async def emit(change: Change, step: Step) -> None:
            change.emit(step, event)

        await self.change(emit)

    async def publish(self, delta: RunEvent) -> None:
        delta.step, delta.attempt = self.step.number, self.step.attempt
        await self.live.publish(self.seen.run_id, self.seen.owner, LoggedEvent(event=delta))
