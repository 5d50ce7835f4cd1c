"""The durable loop that drives an agent. Its history holds ids and counts, and nothing that anyone said."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import count

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from citewell_common.temporal import HEARTBEAT_TIMEOUT

STEP_TIME_LIMIT = timedelta(hours=1)

_MODEL_TRIES = 4
_LONGEST_PAUSE_SECONDS = 60
# Citewell's own parts come back by themselves, so a step waits out ten minutes or so without them.
_WHILE_SERVICES_RESTART = RetryPolicy(
    initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=5), maximum_attempts=50
)


@dataclass(frozen=True)
class RunRef:
    id: str
    owner_id: str


@dataclass(frozen=True)
class StepOrder:
    run: RunRef
    step: int
    last_try: bool


@dataclass(frozen=True)
class StepOutcome:
    run_ended: bool = False
    model_failed: bool = False
    retry_after_seconds: float | None = None


@workflow.defn
class DriveAgent:
    @workflow.run
    async def run(self, run: RunRef) -> None:
        try:
            for step in count(1):
                if (await _take_step(run, step)).run_ended:
                    return
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            reason = (
                error.cause.message
                if isinstance(error.cause, ApplicationError)
                else "its step kept timing out"
            )
            await workflow.execute_activity(
                "give_up",
                args=[run, reason],
                start_to_close_timeout=timedelta(seconds=30),
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
            )


async def _take_step(run: RunRef, step: int) -> StepOutcome:
    for tries in count(1):
        outcome: StepOutcome = await workflow.execute_activity(
            "take_step",
            StepOrder(run, step, last_try=tries == _MODEL_TRIES),
            result_type=StepOutcome,
            start_to_close_timeout=STEP_TIME_LIMIT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=_WHILE_SERVICES_RESTART,
        )
        if not outcome.model_failed:
            break
        pause = 2 ** (tries - 2) if outcome.retry_after_seconds is None else outcome.retry_after_seconds
        await workflow.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
    return outcome
