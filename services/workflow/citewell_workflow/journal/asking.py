"""A step's requests to people."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from uuid import UUID

from citewell.errors import Cancelled
from citewell.pauses import takes_a_message
from citewell.v1.approvals_pb2 import APPROVAL_STATUS_PENDING, Approval
from citewell.v1.runs_pb2 import RunEvent
from citewell_common.auth.caller import VISITOR
from citewell_common.internal.v1.journal_pb2 import Notification
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.involvement import note_involvement
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import WAITING


def ask(
    change: Change,
    step: Step,
    request: Approval,
    deciders: Sequence[UUID] = (),
    due: datetime | None = None,
    notify: Iterable[str] = (),
) -> None:
    """The step waits until someone decides: by default, the run's owner."""
    approval = step.record.approvals.add()
    approval.CopyFrom(request)
    approval.id = f"{step.number}.{len(step.record.approvals)}"
    approval.run_id, approval.step, approval.requester = change.run.id, step.number, change.run.owner
    approval.status = APPROVAL_STATUS_PENDING
    approval.fixed_arguments = approval.HasField("arguments") and has_fixed_arguments(change, step)
    approval.create_time.GetCurrentTime()
    step.deciders = list(deciders) or [change.owner]
    keep_waiting(change, step, datetime.now(UTC) if has_no_decider(change, step) else due)
    change.emit(step, RunEvent(approval_requested=approval))
    tell(change, step, "approval.requested", notify)


def has_fixed_arguments(change: Change, step: Step) -> bool:
    """Say whether the call's arguments are closed to edits. Only a model's own, free choice is open."""
    ancestors = change.steps.ancestors(step)
    return ancestors[0].kind != "agent" or any(each.record.node.follows_sign_off for each in ancestors)


def has_no_decider(change: Change, step: Step) -> bool:
    """Nobody attends an evaluation, and a widget's visitor can approve nothing. Such a request won't wait."""
    if change.run.evaluation_id:
        return True
    is_theirs = change.run.owner.startswith(VISITOR) and list(step.deciders) == [change.owner]
    return is_theirs and not takes_a_message(step.record.approvals[-1])


def keep_waiting(change: Change, step: Step, due: datetime | None) -> None:
    """With the step's request as it now stands."""
    approval = step.record.approvals[-1]
    approval.ClearField("due_time")
    if due:
        approval.due_time.FromDatetime(due)
    change.move(step, WAITING, due)
    change.run.approvals.append(approval)


def tell(change: Change, step: Step, what: str, others: Iterable[str]) -> None:
    approval = step.record.approvals[-1]
    recipients = [*approval.approvers, *approval.escalated_to, *others, *change.state.notify]
    notification = Notification(type=what, approval=approval)
    notification.approval.ClearField("calls")  # they are for the approvers, and a channel has other readers
    change.notify((each for each in recipients if each != "everyone"), notification)


def close(change: Change, step: Step) -> Approval:
    approval = step.record.approvals[-1]
    approval.decide_time.GetCurrentTime()
    approval.stranded = False
    note_involvement(change, step)
    change.emit(step, RunEvent(approval_decided=approval))
    return approval


def rejection_of(node: str) -> Cancelled:
    return Cancelled(f"node {node!r} was rejected")
