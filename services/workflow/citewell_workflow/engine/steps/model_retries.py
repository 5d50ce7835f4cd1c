"""What a model step tries next after a failure: the same model, the other one, or nothing more.

Of an agent's own model and its fallback, the one that is not in use is the standby.
"""

from datetime import UTC, datetime, timedelta

from citewell.errors import CitewellError, FailedPrecondition, Unavailable
from citewell.v1.runs_pb2 import Notice, RunEvent, StepFailed
from citewell_common.internal.v1.calls_pb2 import TransientFailure
from citewell_common.internal.v1.steps_pb2 import (
    HELPER_JUDGE,
    HELPER_REWRITER,
    HELPER_SEARCH_MODELS,
    HELPER_TOOL_SERVERS,
    Helper,
    StepFailure,
)
from citewell_workflow.engine.core.outages import (
    BRIEF_SECONDS,
    SEARCH,
    Outages,
    is_watched,
    reason_for_giving_up,
    wait_until,
)
from citewell_workflow.engine.steps.agent import lead_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import READY

_TRIES_FOR_A_GOOD_REPLY = 4
_SUBJECTS = {HELPER_JUDGE: "judge", HELPER_SEARCH_MODELS: SEARCH, HELPER_TOOL_SERVERS: "tool servers"}


def optional_helpers(change: Change, step: Step) -> list[Helper.ValueType]:
    """Return the helpers whose outages the step doesn't wait out."""
    if step.record.model.is_degraded:
        return [HELPER_REWRITER, *_SUBJECTS]
    # A person is better served by an answer now, with a notice of what it lacks.
    return [HELPER_SEARCH_MODELS, HELPER_TOOL_SERVERS] if is_watched(change) else []


def retry(
    outages: Outages, change: Change, step: Step, failure: StepFailure, *, was_on_fallback: bool
) -> CitewellError | None:
    """Arrange the step's next try, or return the error that ends it."""
    retry_time = _next_try(outages, change, step, failure)
    can_switch = failure.helper not in _SUBJECTS and (was_on_fallback or failure.fallback)
    if can_switch and (standby_time := _switch_if_sooner(step, retry_time)):
        _use_model(change, step, failure, on_fallback=not was_on_fallback)
        retry_time = standby_time
    if retry_time and step.record.HasField("outage"):
        wait_until(change, step, retry_time, failure.error)
    elif retry_time or failure.helper:
        step.record.model.is_degraded |= not retry_time
        change.emit(step, RunEvent(step_failed=StepFailed(error=failure.error, will_retry=True)))
        change.move(step, READY)
    elif failure.is_outage:
        cause = TransientFailure(cause=failure.error, retry_after_seconds=failure.retry_after_seconds)
        return Unavailable(reason_for_giving_up(step, cause))
    else:
        return (Unavailable if failure.retryable else FailedPrecondition)(failure.error)
    return None


def announce_recovery(change: Change, step: Step) -> None:
    """Correct the notice that the fallback has taken over, if the agent's own model was back first."""
    if step.record.model.announced_fallback and not change.steps[step.parent].record.agent.task.on_fallback:
        notice = Notice(code="model_recovered", message="The first model is back, and is used again.")
        change.emit(step, RunEvent(notice=notice))


def _next_try(outages: Outages, change: Change, step: Step, failure: StepFailure) -> datetime | None:
    """Return when what has just failed is worth another try, if ever."""
    if failure.is_outage:
        agent = change.steps[step.parent].record.agent.task.agent
        subject = _SUBJECTS.get(failure.helper, f"model {agent.model}")
        return outages.next_try(change, step, subject, failure.retry_after_seconds)
    step.record.model.failures += 1
    has_tries_left = step.record.model.failures < _TRIES_FOR_A_GOOD_REPLY
    return datetime.now(UTC) if failure.retryable and has_tries_left else None


def _switch_if_sooner(step: Step, retry_time: datetime | None) -> datetime | None:
    """If the standby can be tried before `retry_time`, exchange the two models, and return its time."""
    model = step.record.model
    if model.has_no_standby:
        return None
    if model.HasField("standby_time"):
        standby_time = model.standby_time.ToDatetime(UTC)
    elif retry_time:  # the model in use gets a few seconds to recover
        outage = step.record.outage
        since = outage.start_time.ToDatetime(UTC) if outage.failures else datetime.now(UTC)
        standby_time = since + timedelta(seconds=BRIEF_SECONDS)
    else:
        standby_time = datetime.now(UTC)
    if retry_time and retry_time <= standby_time:
        return None
    if retry_time:
        model.standby_time.FromDatetime(retry_time)
    else:
        model.has_no_standby = True
        model.failures = 0
    return max(standby_time, datetime.now(UTC))


def _use_model(change: Change, step: Step, failure: StepFailure, *, on_fallback: bool) -> None:
    """Switch models for the rest of the agent's work, with all its sub-tasks."""
    agent = change.steps[step.parent]
    lead = lead_of(change, agent).task
    if on_fallback and failure.fallback and not (lead.on_fallback or step.record.model.announced_fallback):
        step.record.model.announced_fallback = True
        notice = Notice(code="model_fallback", message=f"The model {failure.fallback!r} has taken over.")
        change.emit(step, RunEvent(notice=notice))
    agent.record.agent.task.on_fallback = lead.on_fallback = on_fallback
    lead.ClearField("small_window")
