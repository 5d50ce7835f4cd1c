"""The durable loop that drives every run: it has each step attempted when it is due.

Its history holds numbers, and nothing that anyone said. It ends when nothing is due, so a run that waits for
a person with no timeout has no workflow until the decision starts one.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from citewell_common.temporal import HEARTBEAT_TIMEOUT
from citewell_workflow.engine.core.attempt import WORK_SECONDS
from citewell_workflow.journal.due import Due

_TIME_LIMIT = timedelta(seconds=WORK_SECONDS + 60)  # so that the step itself reports running out of time

# Citewell's own parts come back by themselves, so a step waits out ten minutes or so without them.
_WHILE_SERVICES_RESTART = RetryPolicy(
    initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=5), maximum_attempts=50
)


@dataclass(frozen=True)
class Order:
    run_id: str
    step: int


@dataclass(frozen=True)
class Report:
    due: list[Due] = field(default_factory=list)
    run_ended: bool = False


@workflow.defn
class DriveRun:
    def __init__(self) -> None:
        self._due: dict[int, float] = {}  # when, by step
        self._under_way: dict[int, asyncio.Task[None]] = {}
        self._has_news = self._run_ended = False

    @workflow.signal
    def wake(self, due: list[Due]) -> None:
        for each in due:
            if each.in_seconds is None:
                self._due.pop(each.step, None)
            else:
                self._due[each.step] = workflow.time() + each.in_seconds
        self._has_news = True

    @workflow.run
    async def run(self, run_id: str, due: list[Due]) -> None:
        self.wake(due)
        while (self._due or self._under_way) and not self._run_ended:
            now, pause = workflow.time(), None
            if not workflow.info().is_continue_as_new_suggested():
                pause = self._start_those_due(run_id, now)
            elif not self._under_way:
                workflow.continue_as_new(
                    args=[run_id, [Due(step, time - now) for step, time in self._due.items()]]
                )
            self._has_news = False
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._has_news, timeout=pause)

    def _start_those_due(self, run_id: str, now: float) -> float | None:
        """How long it is until the next."""
        for step in [step for step, time in self._due.items() if time <= now and step not in self._under_way]:
            del self._due[step]
            self._under_way[step] = asyncio.create_task(self._attempt(Order(run_id, step)))
        return min((time - now for time in self._due.values() if time > now), default=None)

    async def _attempt(self, order: Order) -> None:
        try:
            report: Report = await workflow.execute_activity(
                "attempt_step",
                order,
                result_type=Report,
                start_to_close_timeout=_TIME_LIMIT,
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=_WHILE_SERVICES_RESTART,
            )
        except ActivityError as error:
            cause = error.cause.message if isinstance(error.cause, ApplicationError) else "it kept timing out"
            report = await workflow.execute_activity(
                "give_up",
                args=[order, cause],
                result_type=Report,
                start_to_close_timeout=timedelta(seconds=30),
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
            )
        del self._under_way[order.step]
        self._run_ended |= report.run_ended
        self.wake(report.due)
