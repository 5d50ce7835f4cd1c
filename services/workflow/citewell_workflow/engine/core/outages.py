"""Decides, for every kind of step, whether and how long to wait for a system that is away.

A waiting step has an alarm, for which the run's Temporal workflow sets a timer. So it holds no worker.
A `subject` names what a step waits for, such as a model or a tool.
"""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from citewell.v1.runs_pb2 import RunEvent, StepFailed
from citewell.values import timestamp
from citewell_common.internal.v1.calls_pb2 import TransientFailure
from citewell_common.text import EVENT_CHARACTERS, cut, printable
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import DELEGATED, READY

SEARCH = "search"  # the subject for embedders and rerankers
BRIEF_SECONDS = 4  # long enough for four tries

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_LONGEST_PAUSE_WHEN_WATCHED_SECONDS = 4
_JITTER = 0.25  # so that runs that failed together don't all come back together
_SHARE_OF_A_TIMEOUT = 0.75  # the rest is left for the last try


@dataclass(frozen=True)
class Outages:
    seconds: float
    watched_seconds: float

    def wait_out(self, change: Change, step: Step, subject: str, failure: TransientFailure) -> bool:
        """Have the step tried again later. Return False if it has waited long enough."""
        if retry_time := self.next_try(change, step, subject, failure.retry_after_seconds):
            wait_until(change, step, retry_time, failure.cause)
        return retry_time is not None

    def next_try(self, change: Change, step: Step, subject: str, retry_after: float) -> datetime | None:
        """Count a failure, and return when to try again, if at all."""
        now = datetime.now(UTC)
        outage = step.record.outage
        if not outage.failures:
            outage.start_time.FromDatetime(now)
            outage.end_time.FromDatetime(now + timedelta(seconds=self._patience(change, step, subject)))
        outage.failures += 1
        seconds_left = (outage.end_time.ToDatetime(UTC) - now).total_seconds()
        if seconds_left <= 0:
            if _seconds_waited(step) >= self._usual_patience(change) or self._gave_up_lately(change, subject):
                change.state.given_up[subject].FromDatetime(now)
            return None
        if retry_after > seconds_left:
            return None
        pause = max(_backoff(change, outage.failures), retry_after)
        return now + timedelta(seconds=min(pause, seconds_left))

    def _usual_patience(self, change: Change) -> float:
        return self.watched_seconds if is_watched(change) else self.seconds

    def _patience(self, change: Change, step: Step, subject: str) -> float:
        limits = [self._usual_patience(change)]
        # Otherwise each retry of a node, item of a map or call of a model would wait all over again.
        if self._gave_up_lately(change, subject):
            limits.append(BRIEF_SECONDS)
        for each in (step, *change.steps.ancestors(step)):
            if each.record.node.HasField("deadline"):
                time_left = each.record.node.deadline.ToDatetime(UTC) - datetime.now(UTC)
                limits.append(_SHARE_OF_A_TIMEOUT * time_left.total_seconds())
        return min(limits)

    def _gave_up_lately(self, change: Change, subject: str) -> bool:
        if subject not in change.state.given_up:
            return False
        since = datetime.now(UTC) - change.state.given_up[subject].ToDatetime(UTC)
        return since.total_seconds() < self.seconds


def is_watched(change: Change) -> bool:
    """Say whether the run is a question that a person is waiting to have answered."""
    run = change.run
    is_question = bool(run.agent or not run.workflow)
    return is_question and not (run.trigger or run.evaluation_id or change.state.HasField("unattended"))


def wait_until(change: Change, step: Step, retry_time: datetime, cause: str) -> None:
    step.record.outage.is_waiting = True
    shown_cause = cut(printable(cause), EVENT_CHARACTERS)
    failed = StepFailed(error=shown_cause, will_retry=True, retry_time=timestamp(retry_time))
    change.emit(step, RunEvent(step_failed=failed))
    change.move(step, DELEGATED, retry_time)


def try_again(change: Change, step: Step) -> None:
    """End a wait. Its time counts against no budget, and only once if several steps wait side by side."""
    state = change.state
    now = datetime.now(UTC)
    since = max(step.record.outage.start_time.ToDatetime(UTC), state.outages_counted_until.ToDatetime(UTC))
    state.seconds_waited += max((now - since).total_seconds(), 0)
    state.outages_counted_until.FromDatetime(now)
    step.record.outage.is_waiting = False
    change.move(step, READY)


def end_outage(step: Step) -> None:
    """Forget the failures so far, so that a later outage gets a whole wait of its own."""
    step.record.ClearField("outage")


def reason_for_giving_up(step: Step, failure: TransientFailure) -> str:
    if step.record.outage.end_time.ToDatetime(UTC) > datetime.now(UTC) and failure.retry_after_seconds:
        asked = _duration(failure.retry_after_seconds)
        return f"{failure.cause}; it asks for a wait of {asked}, which is longer than this step may wait"
    return f"{failure.cause}; gave up after waiting {_duration(_seconds_waited(step))} for it"


def _backoff(change: Change, failures: int) -> float:
    longest = _LONGEST_PAUSE_WHEN_WATCHED_SECONDS if is_watched(change) else _LONGEST_PAUSE_SECONDS
    pause = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 10), longest)
    return pause * random.uniform(1, 1 + _JITTER)


def _seconds_waited(step: Step) -> float:
    return (datetime.now(UTC) - step.record.outage.start_time.ToDatetime(UTC)).total_seconds()


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
