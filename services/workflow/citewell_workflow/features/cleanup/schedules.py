"""Citewell's own Temporal Schedules. Those of users have ids that begin with `schedule-`, and these don't."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import client
from temporalio.service import RPCError, RPCStatusCode

from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal


@dataclass(frozen=True)
class SystemSchedule:
    temporal: client.Client
    id: str
    workflow: type[Any]
    interval: timedelta
    task_queue: str

    async def ensure(self, *, paused: bool = False) -> None:
        """Create the Schedule if Temporal lacks it, and pause or resume it. Replicas may do so at once."""
        handle = self.temporal.get_schedule_handle(self.id)
        with reaching_temporal():
            try:
                described = await handle.describe(rpc_timeout=CALL_TIMEOUT)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
                return await self._create(paused)
            if paused and not described.schedule.state.paused:
                await handle.pause(note="It has nothing to do.", rpc_timeout=CALL_TIMEOUT)
            elif described.schedule.state.paused and not paused:
                await handle.unpause(note="It has work to do.", rpc_timeout=CALL_TIMEOUT)
                await handle.trigger(rpc_timeout=CALL_TIMEOUT)

    async def _create(self, paused: bool) -> None:
        schedule = client.Schedule(
            client.ScheduleActionStartWorkflow(self.workflow.run, id=self.id, task_queue=self.task_queue),
            client.ScheduleSpec(intervals=[client.ScheduleIntervalSpec(self.interval)]),
            # One workflow makes up for all the times that were missed.
            client.SchedulePolicy(overlap=client.ScheduleOverlapPolicy.SKIP, catchup_window=self.interval),
            client.ScheduleState(paused=paused),
        )
        with suppress(client.ScheduleAlreadyRunningError):
            await self.temporal.create_schedule(
                self.id, schedule, trigger_immediately=not paused, rpc_timeout=CALL_TIMEOUT
            )
