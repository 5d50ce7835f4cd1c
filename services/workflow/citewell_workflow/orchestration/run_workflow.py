"""A run's Temporal workflow, which is open from the run's start until the run is sealed.

It has each step attempted when that is due. The journal says which steps there are, so the history holds only
their numbers, and a new workflow can take over a run at any point.
"""

import asyncio
import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from citewell_common.temporal import HEARTBEAT_TIMEOUT, UNTIL_DONE
from citewell_workflow.engine.core.attempt import WORK_SECONDS
from citewell_workflow.journal.due import ROOT_STEP, Due

RUN_QUEUE = "runs"

_ATTEMPT_TIMEOUT = timedelta(seconds=WORK_SECONDS + 60)  # so that the step itself reports running out of time
# Citewell's own services come back by themselves, so a step waits about 15 minutes for them.
_ATTEMPT_RETRIES = RetryPolicy(
    initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=5), maximum_attempts=180
)
# A run that was erased while Temporal was down sends no signal, and its workflow must still end.
_LONGEST_WAIT_SECONDS = timedelta(days=1).total_seconds()


@dataclass(frozen=True)
class StepRef:
    run_id: str
    step: int


@dataclass(frozen=True)
class Report:
    due: list[Due]
    has_sessions_to_close: bool = False


@workflow.defn
class ExecuteRun:
    @workflow.init
    def __init__(self, run_id: str, due: list[Due] | None = None) -> None:
        self._run_id = run_id
        self._due_times: dict[int, float] = {}
        self._attempts: dict[int, asyncio.Task[None]] = {}
        self._has_ended = False
        self._must_read_journal = False
        self._has_news = False
        self.wake(due)

    @workflow.run
    async def run(self, run_id: str, due: list[Due] | None = None) -> None:
        try:
            await self._drive()
            await self._do_briefly("finish_run")
        except (asyncio.CancelledError, ActivityError) as error:
            if not is_cancelled_exception(error):
                raise  # the run has been set aside
            self._call_off(ROOT_STEP)
            await self._do_briefly("cancel_run")
            await self._do_briefly("finish_run")
            raise

    @workflow.signal
    def wake(self, due: list[Due] | None) -> None:
        """Take in a change to the run, such as a decision. With no list, the journal is read to find out."""
        self._has_news = True
        self._must_read_journal |= due is None
        for each in due or []:
            if each.in_seconds is None:
                self._call_off(each.step)
            else:
                # Reports may arrive out of order. The earlier time is safe: an early attempt does nothing.
                time = workflow.time() + each.in_seconds
                self._due_times[each.step] = min(time, self._due_times.get(each.step, time))

    async def _drive(self) -> None:
        while not self._has_ended:
            self._has_news = False
            self._collect_ended_attempts()
            if self._must_read_journal:
                self._must_read_journal = False
                await self._follow(await self._do_briefly("read_journal", Report))
            elif not workflow.info().is_continue_as_new_suggested():
                await self._wait(self._start_due_attempts())
            elif self._attempts:
                # The attempts must end first. Older steps go on, since a timeout of theirs may end one.
                await self._wait(self._start_due_attempts(last_step=max(self._attempts)))
            else:
                workflow.continue_as_new(self._run_id)

    def _start_due_attempts(self, last_step: float = math.inf) -> float | None:
        """Return the seconds until the next step is due."""
        now = workflow.time()
        for step, time in list(self._due_times.items()):
            if time <= now and step <= last_step and step not in self._attempts:
                del self._due_times[step]
                self._attempts[step] = asyncio.create_task(self._attempt(StepRef(self._run_id, step)))
                self._attempts[step].add_done_callback(lambda _: self.wake([]))
        return min((time - now for time in self._due_times.values() if time > now), default=None)

    async def _wait(self, seconds: float | None) -> None:
        is_idle = not (seconds or self._attempts)
        try:
            timeout = _LONGEST_WAIT_SECONDS if is_idle else seconds
            await workflow.wait_condition(lambda: self._has_news, timeout=timeout)
        except TimeoutError:
            self._must_read_journal |= is_idle

    async def _attempt(self, step: StepRef) -> None:
        try:
            report = await workflow.execute_activity(
                "attempt_step",
                step,
                result_type=Report,
                start_to_close_timeout=_ATTEMPT_TIMEOUT,
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=_ATTEMPT_RETRIES,
            )
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            cause = error.cause.message if isinstance(error.cause, ApplicationError) else "it kept timing out"
            report = await workflow.execute_activity(
                "give_up", args=[step, cause], result_type=Report, **UNTIL_DONE
            )
        await self._follow(report)

    def _collect_ended_attempts(self) -> None:
        for step in [step for step, attempt in self._attempts.items() if attempt.done()]:
            try:
                self._attempts.pop(step).result()
            except (asyncio.CancelledError, ActivityError) as error:
                if not is_cancelled_exception(error):
                    raise
                self._must_read_journal = True  # its report is lost

    async def _follow(self, report: Report) -> None:
        self.wake(report.due)
        if report.has_sessions_to_close and not self._has_ended:
            await workflow.execute_activity("close_sessions", self._run_id, **UNTIL_DONE)

    def _call_off(self, step: int) -> None:
        self._due_times.pop(step, None)
        self._has_ended |= step == ROOT_STEP
        for number, attempt in self._attempts.items():
            if (number == step or self._has_ended) and attempt is not asyncio.current_task():
                attempt.cancel()

    async def _do_briefly(self, activity: str, result_type: type | None = None) -> Any:
        """A local activity costs a tenth of an ordinary one, but holds up signals while it runs."""
        return await workflow.execute_local_activity(
            activity,
            self._run_id,
            result_type=result_type,
            local_retry_threshold=timedelta(seconds=1),
            **UNTIL_DONE,
        )
