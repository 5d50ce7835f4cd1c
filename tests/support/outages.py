"""Helpers for tests in which another system is away for a while."""

from tests.support.graphs import status_of
from tests.support.runs import payloads, until


def next_wait(events):
    """Read up to the next failure, which must be one that the run waits out, and return it."""
    failure = until(events, "step_failed")[-1].step_failed
    assert failure.will_retry, failure.error
    assert failure.HasField("retry_time")
    return failure


def waits_in(events):
    return [failure for failure in payloads(events, "step_failed") if failure.HasField("retry_time")]


def success_of(events):
    """Read the rest of the events, and return the run, which must have succeeded."""
    run = list(events)[-1].run_finished
    assert status_of(run) == "succeeded", run.error
    return run
