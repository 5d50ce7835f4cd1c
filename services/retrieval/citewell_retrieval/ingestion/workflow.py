"""The workflow that works through one queue in Postgres, such as a collection's small files.

Its activities are turns: each takes some work from the queue, and does it for about `TURN_SECONDS`. The
workflow has at most one turn that waits for a worker, and schedules the next when that one has started. So
its turns spread over all the workers that are free, and busy workers serve the queues in rotation.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from citewell_common.temporal import HEARTBEAT_TIMEOUT

_MOST_TURNS_AT_ONCE = 64  # enough for 16 replicas
_LONGEST_TIMER_SECONDS = 30  # so that a lost signal delays nothing for long


@workflow.defn
class ProcessQueue:
    """Its task queue decides which kind of work `take_turn` does."""

    def __init__(self) -> None:
        self._delay: float | None = 0  # seconds until the next turn, if one is needed
        self._turns: dict[str, asyncio.Task[None]] = {}
        self._unstarted_turn = ""
        self._turn_count = 0

    @workflow.run
    async def run(self, row_id: str) -> None:
        while not workflow.info().is_continue_as_new_suggested():
            await workflow.wait_condition(lambda: self._may_schedule() or not self._turns)
            if self._delay is None:
                return
            await self._wait_out_delay(self._delay)
            self._schedule_turn(row_id)
        await workflow.wait_condition(lambda: not self._turns)
        workflow.continue_as_new(row_id)

    @workflow.signal
    def wake(self) -> None:
        """There is new work."""
        self._delay = 0

    @workflow.signal
    def turn_started(self, turn_id: str, work_remains: bool) -> None:
        """A turn has claimed its work, so another may run beside it."""
        if turn_id == self._unstarted_turn:
            self._unstarted_turn = ""
        if work_remains:
            self._delay = 0

    def _may_schedule(self) -> bool:
        has_room = not self._unstarted_turn and len(self._turns) < _MOST_TURNS_AT_ONCE
        return has_room and self._delay is not None

    async def _wait_out_delay(self, seconds: float) -> None:
        if seconds:
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._delay != seconds, timeout=seconds)

    def _schedule_turn(self, row_id: str) -> None:
        self._turn_count += 1
        turn_id = str(self._turn_count)
        self._delay = None
        self._unstarted_turn = turn_id
        self._turns[turn_id] = asyncio.create_task(self._take_turn(row_id, turn_id))

    async def _take_turn(self, row_id: str, turn_id: str) -> None:
        seconds_until_due = await workflow.execute_activity(
            "take_turn",
            row_id,
            activity_id=turn_id,
            start_to_close_timeout=timedelta(hours=12),
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
        )
        del self._turns[turn_id]
        self.turn_started(turn_id, work_remains=False)
        if seconds_until_due is not None:
            longest = _LONGEST_TIMER_SECONDS if self._delay is None else self._delay
            self._delay = min(seconds_until_due, longest)
