"""Moves an evaluation on each time that one of its runs ends."""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from citewell_common.temporal import HEARTBEAT_TIMEOUT

_LONGEST_WAIT = timedelta(minutes=10)  # a run that is erased sends no signal


@workflow.defn
class RunEvaluation:
    def __init__(self) -> None:
        self._has_run_ended = False

    @workflow.signal
    def wake(self) -> None:
        self._has_run_ended = True

    @workflow.run
    async def run(self, evaluation_id: str) -> None:
        while not workflow.info().is_continue_as_new_suggested():
            self._has_run_ended = False
            is_over = await workflow.execute_activity(
                "advance_evaluation",
                evaluation_id,
                start_to_close_timeout=timedelta(hours=1),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
            )
            if is_over:
                return
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._has_run_ended, timeout=_LONGEST_WAIT)
        workflow.continue_as_new(evaluation_id)
